package scenario

import (
	"net/http"
	"os"
	"time"

	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust"
)

func fork(p *testnet.Play) {
	net, nodes := simulate(p, 7)
	nodes = net.shuffled(nodes)
	issuer, fooled, witnesses := nodes[0], nodes[1:3], nodes[3:6]
	agents := net.agents(3, issuer)
	left, right, bystander := agents[0], agents[1], agents[2]
	wary := testnet.Trusting(issuer)
	wary.MaxAgeSeconds, wary.Witnesses.Required = 180, 2
	for _, witness := range witnesses {
		wary.Witnesses.Of = append(wary.Witnesses.Of, string(witness.ID))
	}
	witnessed := func(at *testnet.Node) trust.Standing {
		return testnet.Must(at.Verify(p.Ctx, bystander.ID, wary)).Standing
	}

	testnet.Check(witnesses[0].Stop())
	s := witnessed(fooled[0])
	p.Claim("a policy of 2 witnesses in 3 is met with one down", s.Status == trust.Good, "%s", s.Status)
	testnet.Check(witnesses[0].Start(p.Ctx))

	p.Say("Node %s runs twice, and shows two nodes another history than the rest.", issuer.Name)
	twin := net.twin(issuer)
	net.Split(twin, fooled[0], fooled[1])
	testnet.Check(twin.Start(p.Ctx))
	p.Until("the twin signs", patience, func() bool {
		_, err := twin.SetStatus(p.Ctx, right.ID, "revoked")
		return err == nil
	})
	net.revoke(issuer, left)
	p.Wait(wary.MaxAge() + time.Second)
	s = witnessed(fooled[0])
	p.Claim("a branch that the witnesses never saw fails that policy",
		s.Status == trust.Stale && net.status(fooled[0], bystander) == trust.Good, "%s: %s", s.Status, s.Reason)

	p.Say("The two sides meet.")
	net.Split()
	net.agree("the fork is proven to all, and the issuer's word stops counting", nodes, trust.Forked, bystander)
	net.agree("the revocations of both branches stand", nodes, trust.Revoked, left, right)
	testnet.Check(twin.Stop())
	nodes = append(nodes, testnet.Must(net.Add(p.Ctx)))
	net.agree("a node that joins later gets the proof", nodes[len(nodes)-1:], trust.Forked, bystander)

	p.Say("The operator recovers the node with its seed.")
	net.rotate(issuer, lifecycle.NodeRotation{Recover: true})
	net.agree("recovery repairs the fork", nodes, trust.Good, bystander)
	net.agree("the new epoch restates both revocations", nodes, trust.Revoked, left, right)
}

func restore(p *testnet.Play) {
	net, nodes := simulate(p, 5)
	n := nodes[p.Rand.IntN(len(nodes))]
	agents := net.agents(3, n)
	backup := net.backup(n)
	p.Say("After a backup, node %s registers one more agent and revokes another.", n.Name)
	later := net.agents(1, n)[0]
	net.revoke(n, agents[0])

	p.Say("Its disk is lost. It starts from the backup, at first with no peer in reach.")
	testnet.Check(n.Stop())
	testnet.Check(os.RemoveAll(n.Config.Dir))
	testnet.Check(os.Rename(backup, n.Config.Dir))
	net.Split(n)
	testnet.Check(n.Start(p.Ctx))
	p.Wait(2 * time.Minute)
	_, err := n.SetStatus(p.Ctx, agents[1].ID, "revoked")
	p.Claim("it signs nothing until it has its feed back", client.Is(err, http.StatusServiceUnavailable), "%v", err)

	net.Split()
	took, back := p.Await(patience, func() bool { return testnet.Must(n.Health(p.Ctx)).Hold == "" })
	p.Claim("it takes its feed back from peers", back, "after %s", took)
	net.revoke(n, agents[1])
	net.agree("revocations from before and after the restore hold", nodes, trust.Revoked, agents[0], agents[1])
	net.agree("it does not fork", nodes, trust.Good, agents[2], later)
	_, err = n.Register(p.Ctx, later.Name, "")
	p.Claim("a name bound after the backup stays bound", client.Is(err, http.StatusConflict), "%v", err)
}
