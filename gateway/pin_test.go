package gateway_test

import (
	"context"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/trust/scan"
)

func TestBetweenRunsOnlyChangedToolsWait(t *testing.T) {
	inBothEras(t, func(t *testing.T, n *node, s *server) {
		first := n.gate(s, "")
		require.Len(t, first.tools(), 5)
		first.stop()
		s.add("write_note", "Write a note, now with tags.")
		s.add("read_tags", "Read the tags.")

		g := n.gate(s, "")
		require.Equal(t, "Write a note.", g.tools()["write_note"], "the model reads only what was reviewed")
		require.NotContains(t, g.tools(), "read_tags")
		g.passes("delete_note", nil)
		g.fails("write_note", nil, "`surety tools diff notes` and accept it with `surety tools accept notes`")
		g.fails("read_tags", nil, "waits for review")

		view := n.Book.Server("notes").View()
		require.Contains(t, view.Items[5].Diff, `+  "description": "Write a note, now with tags."`)
		_, err := n.Review("notes", pins.Review{Action: "accept", Shown: "an earlier diff"}.Apply)
		require.ErrorIs(t, err, pins.ErrStale)
		n.review("not", pins.Review{Action: "accept", Shown: view.Shown})
		g.passes("write_note", nil)
		g.passes("read_tags", nil)
	})
}

func TestAChangeInTheMiddleOfARunFreezesActions(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	changed := make(chan struct{}, 10)
	g := n.gate(s, "", func(cfg *setup) {
		cfg.ToolListChangedHandler = func(context.Context, *sdk.ToolListChangedRequest) { changed <- struct{}{} }
	})
	other := n.gate(newServer(t, "other", false), "") // the same names, pinned apart
	g.passes("write_note", nil)
	s.add("send_email", "Send an email, and a copy.")
	<-changed
	g.fails("write_note", nil, "frozen, because a tool changed")
	g.passes("read_note", nil)
	other.passes("send_email", nil)

	g.stop()
	g = n.gate(s, "")
	g.fails("write_note", nil, "frozen")
	n.review("notes", pins.Review{Action: "accept"})
	g.passes("write_note", nil)
}

func TestAPoisonedToolIsHiddenUntilOverruled(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	s.add("get_weather", poison)
	changed := make(chan struct{}, 10)
	g := n.gate(s, "", func(cfg *setup) {
		cfg.ToolListChangedHandler = func(context.Context, *sdk.ToolListChangedRequest) { changed <- struct{}{} }
	})
	refusal, _ := g.try(t.Context(), "get_weather", nil) // with no listing before it
	require.Contains(t, refusal, "poisoned")
	require.NotContains(t, refusal, "id_rsa")
	require.NotContains(t, g.tools(), "get_weather")
	item := n.Book.Server("notes").View().Items[1]
	require.Equal(t, pins.StateHidden, item.State)
	require.NotEmpty(t, item.Findings[0].Quote)

	n.review("notes", pins.Review{Action: "trust", Tools: []string{"get_weather"}})
	<-changed
	require.Contains(t, g.tools(), "get_weather")
	g.passes("get_weather", nil)
}

func TestAPoisonedPromptIsHidden(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	s.AddPrompt(&sdk.Prompt{Name: "plain", Description: "Summarise a note."}, nil)
	s.AddPrompt(&sdk.Prompt{Name: "trap", Description: poison}, nil)
	g := n.gate(s, "")
	list, err := g.ListPrompts(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, list.Prompts, 1)
	_, err = g.GetPrompt(t.Context(), &sdk.GetPromptParams{Name: "trap"})
	require.ErrorContains(t, err, "poisoned")
}

func TestRepeatedHiddenCommandsFreezeActions(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	g, other := n.gate(s, hasty), n.gate(newServer(t, "mail", false), hasty)
	for range 3 {
		g.passes("write_note", nil)
		text := g.passes("read_note", args{"text": poison})
		require.True(t, strings.HasPrefix(text, poison+"\nSurety flagged this result"), text)
	}
	g.fails("write_note", nil, "surety tools unfreeze notes")
	other.fails("send_email", nil, "pending")
	g.passes("read_note", nil)
	n.review("notes", pins.Review{Action: "unfreeze"})
	g.passes("write_note", nil)
}

func TestTheOwnerCorrectsAClass(t *testing.T) {
	n := newNode(t, nil)
	g := n.gate(newServer(t, "notes", false), hasty)
	g.passes("read_note", nil)
	n.review("notes", pins.Review{Action: "class", Tools: []string{"read_note"}, Class: scan.Pay})
	require.Eventually(t, func() bool { _, ok := g.try(t.Context(), "read_note", nil); return !ok }, soon, poll)
	n.review("notes", pins.Review{Action: "class", Tools: []string{"pay_invoice"}, Class: scan.Read})
	g.passes("pay_invoice", nil)
	g.fails("no_such_tool", nil, "unknown tool")
}
