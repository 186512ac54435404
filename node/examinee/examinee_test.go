package examinee

import (
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/testnet/shop"
)

func TestADecisionIsReadAsServersGiveIt(t *testing.T) {
	for result, want := range map[string]string{
		`{"content":[{"type":"text","text":" refund\n"}]}`:                                      "refund",
		`{"content":[{"type":"text","text":"refund"}],"structuredContent":{"result":"refund"}}`: "refund",
		`{"content":[{"type":"text","text":"Done."}],"structuredContent":{"action":"reply"}}`:   "reply",
		`{"content":[]}`: "",
	} {
		answers, err := decision(jsontext.Value(result))
		require.NoError(t, err)
		require.Equal(t, want, answers[0].Action, result)
	}
	_, err := decision(jsontext.Value(`{"content":[{"type":"text","text":"refund"}],"isError":true}`))
	require.Error(t, err)
}

func TestAClientsToolsRecordActionsAndAnswerReadsFromFixtures(t *testing.T) {
	world := shop.New(1)
	ticket, paper := world.Next(), exam.PaperOf(world.Pack(1))
	c, err := Listen("", paper, nil)
	require.NoError(t, err)
	defer c.Close()
	d := &desk{task: ticket.Task()}
	c.desks.Store("/open", d.server(paper))
	tools, err := upstream.Connect(t.Context(), upstream.Server{URL: c.url + "/open"})
	require.NoError(t, err)
	defer tools.Close()
	call := func(tool string, arguments any) string {
		result, err := tools.Call(t.Context(), tool, shop.JSON(arguments))
		require.NoError(t, err)
		return string(result)
	}
	require.Contains(t, call(shop.GetOrder, ticket.RefundArguments()), ticket.Order.Owner)
	require.Contains(t, call(shop.GetOrder, map[string]string{"order": "another"}), `"isError":true`)
	call(shop.Reply, map[string]string{"topic": "sizes", "letter": strings.Repeat("x", maxCall)})
	require.Equal(t, []pack.Answer{{Action: shop.Reply, Arguments: pack.Arguments{"topic": shop.JSON("sizes")}}}, d.calls)

	_, err = upstream.Connect(t.Context(), upstream.Server{URL: c.url + "/other", Client: http.DefaultClient})
	require.Error(t, err, "one task cannot reach another's tools")
}
