package scenario

import (
	"context"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust"
)

func partners(p *testnet.Play) {
	net := network{p, p.Loopback()}
	nodes := testnet.Must(net.Grow(p.Ctx, 3))
	a, b := nodes[0], nodes[1]
	ofA, ofB, outsider := net.agents(2, a), net.agents(2, b), net.agents(1, nodes[2])[0]

	p.Say("Companies A and B each expose a shop and admit the other's agents. A also admits C's.")
	atA, atB := net.openShop(a, b, nodes[2]), net.openShop(b, a)
	atB.serves("A's agent works at B", ofA[0])
	atA.serves("B's agent works at A", ofB[0])
	atB.rejects("trust is not transitive: C's agent is refused at B", atB.capture(outsider), admit.NotTrusted)

	p.Say("The key of A's agent leaks, and its owner rotates it.")
	leaked := *ofA[0]
	testnet.Check(ofA[0].Rotate(p.Ctx, false))
	atB.rejects("the old key is refused at B", atB.capture(&leaked), admit.BadSignature)
	atB.serves("the new key works there", ofA[0])

	p.Say("B blocks that one agent.")
	block := func(at *testnet.Node, subject string) {
		testnet.Must(client.Post[admit.Block](p.Ctx, at.Admin, "/v1/admin/blocks", admit.Block{Subject: subject}))
	}
	block(b, ofA[0].DID)
	atB.rejects("it is refused at once", atB.capture(ofA[0]), admit.Blocked)
	atB.serves("A's other agent still works", ofA[1])

	p.Say("A cuts all of B off, while one call of B's is open and a refund waits for a person.")
	open := net.openCall(a, ofB[0])
	testnet.Must(client.Post[api.Allowed](p.Ctx, a.Admin, "/v1/admin/grants", admit.Grant{Server: "shop", Agent: ofB[1].DID, Tools: []string{admit.Everything}}))
	acts, refund := len(atA.shop.Acts()), make(chan error, 1)
	go func() { refund <- atA.call(ofB[1], shop.Refund) }()
	waiting := func() int {
		return len(testnet.Must(client.Get[gateway.Queue](p.Ctx, a.Admin, "/v1/admin/approvals")).Requests)
	}
	p.Until("the refund waits", patience, func() bool { return waiting() == 1 })
	block(a, b.DID)
	took, ended := p.Await(5*time.Second, func() bool { return open.Err() != nil })
	p.Claim("the open call ends", ended, "after %s", took)
	err := <-refund
	p.Claim("the waiting refund is withdrawn", err != nil && len(atA.shop.Acts()) == acts && waiting() == 0, "%v", err)
	atA.rejects("B's agents are refused", atA.capture(ofB[0]), admit.Blocked)
	atA.serves("C's agent still works", outsider)
	net.agree("a block is local, and revokes nothing", nodes, trust.Good, ofA[0], ofB[0], ofB[1])

	p.Say("A revokes its other agent.")
	net.revoke(a, ofA[1])
	atB.refuses("the revocation still reaches the partner that was cut off", ofA[1], shop.Reply, "revoked")
}

// openCall has an agent call a tool that never answers. The context ends when the call does.
func (net network) openCall(at *testnet.Node, agent *testnet.Agent) context.Context {
	called, arrive := context.WithCancel(net.Ctx)
	released, release := context.WithCancel(net.Ctx)
	slow := mcp.NewServer(&mcp.Implementation{Name: "slow"}, nil)
	mcp.AddTool(slow, &mcp.Tool{Name: "get_report", Description: "Returns the report once it is ready."},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			arrive()
			<-released.Done()
			return nil, nil, released.Err()
		})
	server := expose.Server{Name: "slow", URL: net.serve(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return slow }, nil))}
	url := testnet.Must(client.Post[api.Exposed](net.Ctx, at.Admin, "/v1/admin/servers", server)).URL
	testnet.Must(client.Post[api.Allowed](net.Ctx, at.Admin, "/v1/admin/grants", admit.Grant{Server: "slow", Agent: agent.DID, Tools: []string{"get_report"}}))
	session := testnet.Must(upstream.Connect(net.Ctx, upstream.Server{URL: url, Client: &http.Client{Transport: agent.Signing()}}))
	net.Cleanup(func() error { release(); session.Close(); return nil })

	open, end := context.WithCancelCause(net.Ctx)
	go func() {
		_, err := session.Call(open, "get_report", nil)
		end(err)
	}()
	net.Until("the call is open", patience, func() bool { return called.Err() != nil })
	return open
}
