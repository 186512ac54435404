package scenario

import (
	"fmt"
	"os"
	"time"

	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust"
)

const (
	linkDelay = 25 * time.Millisecond
	// patience bounds each wait. It is far above what any step takes, so that a
	// busy machine fails no claim; the time taken is reported beside each.
	patience = 3 * time.Minute
)

// network is a cluster in a play, with the steps that the scripts share.
type network struct {
	*testnet.Play
	*testnet.Cluster
}

// simulate returns nodes with default settings on a simulated network, once all list each other.
func simulate(p *testnet.Play, size int) (network, []*testnet.Node) {
	net := network{p, p.Simulated(linkDelay)}
	nodes := testnet.Must(net.Grow(p.Ctx, size))
	p.Until("all nodes list each other", patience, net.listed)
	return net, nodes
}

// listed reports whether every node that is up lists all of them.
func (net network) listed() bool {
	for _, n := range net.Up() {
		if len(testnet.Must(client.Get[api.Orchestrators](net.Ctx, n.Client(""), "/v1/orchestrators")).Orchestrators) < len(net.Up()) {
			return false
		}
	}
	return true
}

// agents registers some agents at each home, and waits until every node says that they are good.
func (net network) agents(each int, homes ...*testnet.Node) (agents []*testnet.Agent) {
	for _, home := range homes {
		for range each {
			name := fmt.Sprintf("agent-%08x", net.Rand.Uint32())
			agents = append(agents, testnet.Must(home.Register(net.Ctx, name, "")))
		}
	}
	net.Until("the new agents are known everywhere", patience, func() bool { return net.dissent(net.Up(), trust.Good, agents) == 0 })
	return agents
}

func (net network) status(at *testnet.Node, agent *testnet.Agent) trust.Status {
	return testnet.Must(at.Verify(net.Ctx, agent.ID, nil)).Status
}

// dissent counts the answers of nodes about agents that give another status.
func (net network) dissent(nodes []*testnet.Node, status trust.Status, agents []*testnet.Agent) (count int) {
	for _, n := range nodes {
		for _, agent := range agents {
			if net.status(n, agent) != status {
				count++
			}
		}
	}
	return count
}

// agree claims that the nodes come to give the agents this status.
func (net network) agree(claim string, nodes []*testnet.Node, status trust.Status, agents ...*testnet.Agent) {
	var wrong int
	took, held := net.Await(patience, func() bool {
		wrong = net.dissent(nodes, status, agents)
		return wrong == 0
	})
	answers := len(nodes) * len(agents)
	net.Claim(claim, held && answers > 0, "%d of %d answers say %s, after %s", answers-wrong, answers, status, took)
}

func (net network) revoke(at *testnet.Node, agent *testnet.Agent) {
	testnet.Must(at.SetStatus(net.Ctx, agent.ID, "revoked"))
}

// rotate is `surety key rotate` or `surety key recover` at a node.
func (net network) rotate(n *testnet.Node, how lifecycle.NodeRotation) {
	how.Seed = testnet.Must(keys.Read(keys.RecoveryPath(n.Config.Dir)))
	testnet.Must(client.Post[lifecycle.Rotated](net.Ctx, n.Admin, "/v1/admin/rotate", how))
}

// backup copies a node's folder while the node is stopped, and returns the copy.
func (net network) backup(n *testnet.Node) string {
	dir := testnet.Must(os.MkdirTemp(net.Cluster.Dir, n.Name+"-copy"))
	testnet.Check(n.Stop())
	testnet.Check(os.CopyFS(dir, os.DirFS(n.Config.Dir)))
	testnet.Check(n.Start(net.Ctx))
	return dir
}

// twin prepares a second node with the store and signing key of n, as a thief
// or a careless operator would. It has no recovery seed, and it is left down.
func (net network) twin(n *testnet.Node) *testnet.Node {
	dir := net.backup(n)
	testnet.Check(os.Remove(keys.RecoveryPath(dir)))
	testnet.Check(os.Remove(keys.PeerPath(dir)))
	twin := net.Plan()
	twin.Config.Dir = dir
	return twin
}

func (net network) shuffled(nodes []*testnet.Node) []*testnet.Node {
	shuffled := make([]*testnet.Node, len(nodes))
	for i, j := range net.Rand.Perm(len(nodes)) {
		shuffled[i] = nodes[j]
	}
	return shuffled
}
