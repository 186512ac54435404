package scenario

import (
	"net/http"
	"time"

	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/feed"
)

func killSwitch(p *testnet.Play) {
	net, nodes := simulate(p, 6)
	nodes = net.shuffled(nodes)
	home, absent, first, second := nodes[0], nodes[1], nodes[2], nodes[3]
	agent := net.agents(1, home)[0]
	order := func(at *testnet.Node, action feed.Action) (string, error) {
		p.Wait(time.Millisecond) // orders are numbered by the clock
		text := testnet.Must(agent.Sign(action))
		_, err := at.Order(p.Ctx, text)
		return text, err
	}

	p.Say("The agent's home, node %s, is gone, and node %s is down.", home.Name, absent.Name)
	testnet.Check(home.Stop())
	testnet.Check(absent.Stop())
	testnet.Must(order(first, feed.Suspend))
	net.agree("the owner suspends the agent through another node", net.Up(), trust.Suspended, agent)
	resume := testnet.Must(order(second, feed.Resume))
	net.agree("the owner resumes it through a third", net.Up(), trust.Good, agent)

	testnet.Must(order(first, feed.Suspend))
	net.Until("the suspension has spread", patience, func() bool { return net.status(second, agent) == trust.Suspended })
	_, err := second.Order(p.Ctx, resume)
	p.Claim("an old order, replayed, lifts nothing", client.Is(err, http.StatusConflict) && net.status(second, agent) == trust.Suspended, "%v", err)

	rogue := *agent
	rogue.Owner.Control = agent.Key.Key
	_, err = second.Order(p.Ctx, testnet.Must(rogue.Sign(feed.Resume)))
	p.Claim("the agent's own key gives no orders", client.Is(err, http.StatusForbidden), "%v", err)

	testnet.Must(order(second, feed.End))
	net.agree("the owner ends it everywhere", net.Up(), trust.Revoked, agent)
	_, err = order(first, feed.Resume)
	p.Claim("an ending is final", client.Is(err, http.StatusConflict), "%v", err)

	p.Say("Node %s, which took the order, goes down. Node %s returns, and a new node joins.", second.Name, absent.Name)
	testnet.Check(second.Stop())
	testnet.Check(absent.Start(p.Ctx))
	newcomer := testnet.Must(net.Add(p.Ctx))
	net.agree("nodes that missed the order get it from any peer", []*testnet.Node{absent, newcomer}, trust.Revoked, agent)

	testnet.Check(home.Start(p.Ctx))
	took, copied := p.Await(patience, func() bool {
		for _, e := range testnet.Must(client.Get[api.FeedPage](p.Ctx, home.Admin, "/v1/admin/feed")).Entries {
			if order, _ := feed.VerifyOrder(e.Order); order.Action == feed.End { // other entries give a zero order
				return true
			}
		}
		return false
	})
	p.Claim("the home node copies the order into its feed on its return", copied, "after %s", took)
}
