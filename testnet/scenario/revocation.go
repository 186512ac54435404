package scenario

import (
	"errors"
	"net/http"
	"slices"

	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust"
)

// cast is how many nodes the story needs: an issuer, a stranger and a gateway.
const cast = 3

func revocation(p *testnet.Play) { story(network{p, p.Processes()}, 5) }

// Tour is the scenario revocation on a network of any size, which it then hands over.
func Tour(size int, processes bool, then func(*testnet.Play, *testnet.Cluster)) testnet.Scenario {
	return testnet.Scenario{Script: func(p *testnet.Play) {
		cluster := p.Loopback
		if processes {
			cluster = p.Processes
		}
		net := network{p, cluster()}
		if size >= cast {
			story(net, size)
		} else {
			testnet.Must(net.Grow(p.Ctx, size))
		}
		then(p, net.Cluster)
	}}
}

// story leaves every node up.
func story(net network, size int) {
	net.Say("%d nodes start, each with its own folder and store. Each knows one peer.", size)
	nodes := testnet.Must(net.Grow(net.Ctx, size))
	a, b, c := nodes[0], nodes[1], nodes[2]
	took, held := net.Await(patience, net.listed)
	net.Claim("every node lists all signed cards", held, "%d each, after %s", size, took)

	net.Say("An owner registers an agent on A, proves its domain and has its MCP server scanned.")
	agent := net.certified(a, "support-agent")
	passport := testnet.Must(client.Get[api.Passport](net.Ctx, a.Client(""), client.AgentPath(string(agent.ID), "passport")))
	net.Claim("A serves its passport", len(passport.Credentials) >= 3, "%d credentials", len(passport.Credentials))
	v := testnet.Must(c.Verify(net.Ctx, agent.ID, testnet.Trusting(a)))
	net.Claim("C, trusting A, verifies it", v.Accepted && v.Level >= 1, "%s, at level %d", v.Status, v.Level)

	net.Say("C puts a shop behind its gateway, and admits A's agents to two of its tools.")
	gateway, stranger := net.openShop(c, a), net.agents(1, b)[0]
	gateway.serves("the agent's signed call passes", agent)
	entries := testnet.Must(client.Get[api.JournalPage](net.Ctx, c.Admin, "/v1/admin/journal")).Entries
	journalled := slices.IndexFunc(entries, func(e journal.Numbered) bool { return e.Tool == shop.Reply && e.Decision == journal.Allowed })
	net.Claim("it is journalled", journalled >= 0 && trust.Same(entries[journalled].Caller, agent.DID), "among %d entries", len(entries))
	gateway.refuses("a tool that was not granted is refused", agent, shop.Refund, "not granted")
	gateway.rejects("an unsigned call is refused", gateway.capture(nil), admit.Unsigned)
	overheard := gateway.capture(agent)
	if _, reason := gateway.send(overheard); reason != "" {
		testnet.Check(errors.New(reason))
	}
	gateway.rejects("a replayed call is refused", overheard, admit.Replayed)
	gateway.rejects("an agent of B, which C does not trust, is refused", gateway.capture(stranger), admit.NotTrusted)

	colleague := net.agents(1, a)[0]
	overheard = gateway.capture(colleague)
	gateway.send(overheard)
	net.Say("B goes down. The owner revokes the agent on A.")
	testnet.Check(b.Kill())
	changed := testnet.Must(client.Post[lifecycle.Changed](net.Ctx, a.Client(agent.OwnerToken),
		client.AgentPath(string(agent.ID), "status"), lifecycle.Change{Status: "revoked", Reason: "it went wrong"}))
	net.Claim("peers confirm that they hold the revocation", changed.Holding > 0, "%d of %d asked", changed.Holding, changed.Asked)
	net.agree("every running node says revoked", net.Up(), trust.Revoked, agent)
	gateway.rejects("the agent's next call at C is refused", gateway.capture(agent), admit.Cause(trust.Revoked))

	net.Say("A goes down, and B returns.")
	testnet.Check(a.Kill())
	testnet.Check(b.Start(net.Ctx))
	net.agree("B learns it from other peers", []*testnet.Node{b}, trust.Revoked, agent)

	net.Say("Every node goes down, a process by kill -9. Each then starts alone, with nobody to ask.")
	remembered := 0
	for _, n := range nodes {
		testnet.Check(n.Kill())
	}
	for _, n := range nodes {
		if testnet.Check(n.Start(net.Ctx)); net.status(n, agent) == trust.Revoked {
			remembered++
		}
		testnet.Check(n.Kill())
	}
	net.Claim("each still says revoked", remembered == size, "%d of %d", remembered, size)
	for _, n := range nodes {
		testnet.Check(n.Start(net.Ctx))
	}
	gateway.rejects("C still refuses the agent", gateway.capture(agent), admit.Cause(trust.Revoked))
	gateway.rejects("C still refuses a replay from before the crash", overheard, admit.Replayed)
	gateway.serves("A's other agents still get in", colleague)
}

// certified registers the demo agent, proves its domain and has it scanned.
func (net network) certified(home *testnet.Node, name string) *testnet.Agent {
	server := demo.New(demo.StandIn{Profile: demo.Profiles()[0], Seed: net.Seed})
	agent := testnet.Must(home.Register(net.Ctx, name, net.serve(server)+"/mcp"))
	server.Prove(agent.Challenge.Content)
	for _, check := range []string{"domain-check", "scan"} {
		testnet.Must(home.Client(agent.OwnerToken).Raw(net.Ctx, http.MethodPost, client.AgentPath(string(agent.ID), check), nil))
	}
	for _, n := range net.Up() {
		net.Until("its credentials are known everywhere", patience, func() bool {
			return len(testnet.Must(n.Verify(net.Ctx, agent.ID, nil)).Attestations) >= 3
		})
	}
	return agent
}
