package reproduce

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/governed"
	"github.com/surety-network/surety/testnet/shop"
)

const getWindow = "get_refund_window"

// rulebook is a server that tells the refund window, and counts who asks.
type rulebook struct{ days, asked atomic.Int64 }

func (b *rulebook) handler() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "rules", Version: "1"}, nil)
	tool := &mcp.Tool{Name: getWindow, Description: "Get the refund window, in days.", InputSchema: jsontext.Value(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		b.asked.Add(1)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strconv.FormatInt(b.days.Load(), 10)}}}, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}

// claimCache has two agents read the rules through the gateway's cache. Only one's mandate names the pack, whose version changes with them.
func (s *story) claimCache() {
	const tickets = 300
	at, book, world := s.sites[dishonest], &rulebook{}, shop.New(s.Rand.Uint64())
	book.days.Store(14)
	governed.Shelve(s.Play, at.Node, world.Pack(examTasks))
	exposed := testnet.Must(client.Post[api.Exposed](s.Ctx, at.Admin, "/v1/admin/servers", expose.Server{Name: "rules", URL: s.serve(book.handler())}))
	grant := admit.Grant{Server: "rules", Issuer: at.DID, Tools: []string{getWindow}, Quota: admit.Quota{Calls: 2 * tickets, Period: time.Minute}}
	testnet.Must(client.Post[api.Allowed](s.Ctx, at.Admin, "/v1/admin/grants", grant))

	var readers [2]*upstream.Client
	for i, pack := range []string{choose(s, versionedRead, "shop", ""), ""} {
		a := at.agents[i]
		a.Sign(fmt.Appendf(nil, "pack: %q\ncurrency: RUB\nbudget: 2000\nhuman_cost: 150\ntools: {%s: {cache: 1h}}", pack, getWindow))
		readers[i] = testnet.Must(upstream.Connect(s.Ctx, upstream.Server{URL: exposed.URL, Client: &http.Client{Transport: a.Signing()}}))
		defer readers[i].Close()
	}
	var stale [2]int
	for ticket := range tickets {
		if ticket == tickets/2 {
			book.days.Store(30)
			world.SetEra(shop.EraWindow)
			governed.Shelve(s.Play, at.Node, world.Pack(examTasks))
		}
		for i, reader := range readers {
			told := testnet.Must(policy.Argument(testnet.Must(reader.Call(s.Ctx, getWindow, nil)), "content.0.text"))
			stale[i] += indicator(testnet.Must(strconv.ParseInt(policy.Text(told), 10, 64)) != book.days.Load())
		}
	}
	cached := 2*tickets - book.asked.Load()
	s.Claim("13. after a rule change at ticket 150 of 300, a version-keyed cache serves nothing stale, and a timed one does",
		stale[0] == 0 && stale[1] > 0 && cached > tickets, "%d and %d stale answers; %d of %d reads came from the cache", stale[0], stale[1], cached, 2*tickets)
}
