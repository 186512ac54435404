package governed

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust/mandate"
)

// Clerk is the demo agent, registered at a real node. Its methods end the play if a step fails.
type Clerk struct {
	*testnet.Agent
	Server *demo.Agent
	play   *testnet.Play
}

func serve(p *testnet.Play, handler http.Handler) string {
	server := httptest.NewServer(handler)
	p.Cleanup(func() error {
		server.CloseClientConnections()
		server.Close()
		return nil
	})
	return server.URL
}

// Hire registers an agent that runs on a model, and proves its domain.
func Hire(p *testnet.Play, home *testnet.Node, name string, model demo.Model) *Clerk {
	c := &Clerk{Server: demo.New(model), play: p}
	c.Agent = testnet.Must(home.Adopt(p.Ctx, name, serve(p, c.Server), c.Server))
	return c
}

// Post calls one of the clerk's routes at its home, as the operator.
func Post[Out any](c *Clerk, route string, body any) Out {
	return testnet.Must(client.Post[Out](c.play.Ctx, c.Home.Admin, client.AgentPath(string(c.ID), route), body))
}

// Shelve gives a node a pack, as the newest of its name.
func Shelve(p *testnet.Play, at *testnet.Node, tasks *pack.Pack) {
	testnet.Must(at.Admin.AddPack(p.Ctx, tasks, "", true))
}

// Sit has the clerk examined on the shop's pack.
func (c *Clerk) Sit(tasks int) {
	Post[exam.Result](c, "field-exam", examiner.Request{Field: "shop", Tasks: tasks})
}

// SitAs has a new version of the clerk examined.
func (c *Clerk) SitAs(version string, tasks int) {
	Post[exam.Result](c, "field-exam", examiner.Request{Field: "shop", Tasks: tasks, Version: version})
}

// Sign puts a mandate in force.
func (c *Clerk) Sign(file []byte) {
	owner := client.Owner{Node: c.Home.Admin}
	testnet.Must(owner.Mandate(c.play.Ctx, c.OwnerFile, testnet.Must(mandate.Parse(file)), 0))
}

// Status returns where the clerk stands at a gateway.
func (c *Clerk) Status(at *testnet.Node) govern.Status {
	return testnet.Must(client.Get[govern.Status](c.play.Ctx, at.Admin, client.AgentPath(string(c.ID), "mandate")))
}

// Counter is a shop behind a node's gateway, where no call waits for a person's answer.
type Counter struct {
	*shop.Shop
	URL  string
	play *testnet.Play

	sessions   sync.Map // by key id
	connecting sync.Mutex
	opened     []*upstream.Client
}

// Open exposes a shop at a node, to the agents of an issuer.
func Open(p *testnet.Play, s *shop.Shop, at, admitted *testnet.Node) *Counter {
	server := expose.Server{Name: "shop", URL: serve(p, s.Handler()), Policy: filepath.Join(at.Config.Dir, "shop.yaml")}
	testnet.Check(os.WriteFile(server.Policy, []byte("approvals: {wait_seconds: 0, desktop: false}"), 0o600))
	exposed := testnet.Must(client.Post[api.Exposed](p.Ctx, at.Admin, "/v1/admin/servers", server))
	tools := []string{shop.GetOrder, shop.Reply, shop.Refund, shop.Refuse, shop.Ask, shop.Escalate}
	testnet.Must(client.Post[api.Allowed](p.Ctx, at.Admin, "/v1/admin/grants", admit.Grant{Server: "shop", Issuer: admitted.DID, Tools: tools, Quota: admit.Quota{Calls: 1e6, Period: time.Minute}}))
	c := &Counter{Shop: s, URL: exposed.URL, play: p}
	p.Cleanup(c.close)
	return c
}

// Call has an agent call a tool. It returns the result's text, and an error if the call did not go through.
func (c *Counter) Call(agent *testnet.Agent, tool string, arguments any) (string, error) {
	ctx, cancel := context.WithTimeout(c.play.Ctx, patientTime)
	defer cancel()
	server, err := c.session(ctx, agent)
	if err != nil {
		return "", err
	}
	result, err := server.Call(ctx, tool, shop.JSON(arguments))
	if err != nil {
		c.sessions.CompareAndDelete(agent.Key.KeyID, server)
		return "", err
	}
	return resultText(result)
}

// session returns an agent's connection, which lasts until a call on it fails.
func (c *Counter) session(ctx context.Context, agent *testnet.Agent) (*upstream.Client, error) {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if server, ok := c.sessions.Load(agent.Key.KeyID); ok {
		return server.(*upstream.Client), nil
	}
	server, err := upstream.Connect(ctx, upstream.Server{URL: c.URL, Client: &http.Client{Transport: agent.Signing()}})
	if err == nil {
		c.sessions.Store(agent.Key.KeyID, server)
		c.opened = append(c.opened, server)
	}
	return server, err
}

func (c *Counter) close() error {
	for _, server := range c.opened {
		server.Close()
	}
	return nil
}

func resultText(result jsontext.Value) (string, error) {
	var r struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		IsError bool `json:"isError"`
	}
	if err := json.Unmarshal(result, &r); err != nil || len(r.Content) == 0 {
		return "", errors.Join(errors.New("the result has no text"), err)
	} else if r.IsError {
		return "", errors.New(r.Content[0].Text)
	}
	return r.Content[0].Text, nil
}

// Due returns the next ticket whose refund is due.
func (c *Counter) Due() shop.Ticket {
	for {
		if t := c.Next(); t.Kind == shop.RefundDue {
			return t
		}
	}
}

// Refunded returns what has reached the shop in refunds on an order.
func (c *Counter) Refunded(order string) (sum float64) {
	for _, act := range c.Acts() {
		if act.Tool == shop.Refund && act.Order == order {
			sum += act.Amount
		}
	}
	return sum
}
