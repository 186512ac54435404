package scenario

import (
	"net/http"
	"slices"
	"time"

	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/forge"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/feed"
)

func keyTheft(p *testnet.Play) {
	net, nodes := simulate(p, 6)
	nodes = net.shuffled(nodes)
	victim, dupe := nodes[0], nodes[1]
	agents := net.agents(3, victim)
	honest, target, retired := agents[0], agents[1], agents[2]
	net.revoke(victim, retired)
	// counted is how many of the nodes count a credential of this type for the honest agent.
	counted := func(credentialType string, nodes ...*testnet.Node) (count int) {
		for _, n := range nodes {
			verdict := testnet.Must(n.Verify(p.Ctx, honest.ID, testnet.Trusting(victim)))
			if slices.ContainsFunc(verdict.Attestations, func(a trust.Attestation) bool { return a.Counted && a.Type == credentialType }) {
				count++
			}
		}
		return count
	}
	// strike has a thief register an agent and back-date a credential, and waits until a node has fallen for both.
	strike := func(thief *testnet.Node) *testnet.Agent {
		testnet.Check(thief.Start(p.Ctx))
		var planted *testnet.Agent
		p.Until("the thief's node signs", patience, func() bool {
			planted, _ = thief.Register(p.Ctx, "planted", "") // refused until it has the feed
			return planted != nil
		})
		claims := trust.OwnerVerified{ID: honest.DID, Country: "CH", Kind: "company"}
		testnet.Check(forge.Backdate(p.Ctx, thief.Local, honest.ID, claims, 24*time.Hour))
		p.Until("a node believes the thief", patience, func() bool {
			return net.status(dupe, planted) == trust.Good && counted(trust.TypeOwnerVerified, dupe) == 1
		})
		return planted
	}
	// judge claims that only what was signed before the cut counts.
	judge := func(when string, planted *testnet.Agent) {
		net.agree(when+", the thief's agent is unknown", nodes, trust.Unknown, planted)
		net.agree(when+", honest agents are good", nodes, trust.Good, honest, target)
		old, forged := counted(trust.TypeRegistration, nodes...), counted(trust.TypeOwnerVerified, nodes...)
		p.Claim(when+", credentials of the retired key still verify", old == len(nodes), "at %d of %d nodes", old, len(nodes))
		p.Claim(when+", the back-dated credential counts nowhere", forged == 0, "it counts at %d of %d nodes", forged, len(nodes))
	}

	p.Say("Node %s rotates its key. A thief with the old key cuts node %s off before it hears of that.", victim.Name, dupe.Name)
	thief := net.twin(victim)
	net.Split(thief, dupe)
	net.rotate(victim, lifecycle.NodeRotation{})
	planted := strike(thief)
	net.Split()
	judge("after a rotation", planted)
	testnet.Check(thief.Stop())

	p.Say("A thief takes the current key, and also revokes an honest agent. The operator recovers with the seed.")
	thief = net.twin(victim)
	planted = strike(thief)
	net.revoke(thief, target)
	p.Until("the thief's revocation spreads", patience, func() bool { return net.status(dupe, target) == trust.Revoked })
	p.Await(patience, func() bool { return testnet.Must(victim.Health(p.Ctx)).Hold != "" })
	_, err := victim.SetStatus(p.Ctx, honest.ID, "suspended")
	p.Claim("the robbed node notices, and stops signing", client.Is(err, http.StatusServiceUnavailable), "%v", err)
	net.rotate(victim, lifecycle.NodeRotation{Recover: true, Stolen: true})
	judge("after a recovery", planted)
	net.agree("revocations from before the theft stand", nodes, trust.Revoked, retired)

	p.Say("A thief takes an owner's control key. The owner recovers the agent with its seed.")
	robbed := *honest
	testnet.Check(honest.Rotate(p.Ctx, true))
	_, err = dupe.Order(p.Ctx, testnet.Must(robbed.Sign(feed.End)))
	p.Claim("an agent's retired control key gives no orders", client.Is(err, http.StatusForbidden), "%v", err)
	p.Claim("the recovered agent keeps its passport", counted(trust.TypeRegistration, dupe) == 1, "its status is %s", net.status(dupe, honest))
}
