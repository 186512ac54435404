package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/trust/scan"
)

// Notice is what the owner is told, and the body of a webhook. It holds no
// arguments, and a tool's name only with its unsafe characters replaced.
type Notice struct {
	Event   string    `json:"event"` // approval, delay or review
	Text    string    `json:"text"`  // for chat services, which show this member
	Server  string    `json:"server"`
	Tool    string    `json:"tool,omitzero"`
	Caller  string    `json:"caller,omitzero"`
	ID      string    `json:"id,omitzero"`
	Reason  string    `json:"reason"`
	Expires time.Time `json:"expires,omitzero"`
}

func (g *Guard) announceRequest(r approvals.Request) {
	tool := pins.Label(r.Tool)
	if r.Delayed() {
		g.announce(Notice{Event: "delay", Tool: tool, ID: r.ID, Reason: r.Reason, Expires: r.Release,
			Text: fmt.Sprintf("%s of %s goes out at %s. To cancel it, run `surety approvals deny %s`", tool, g.Server, r.Release.Format(time.TimeOnly), r.ID)})
		return
	}
	g.announce(Notice{Event: "approval", Tool: tool, ID: r.ID, Reason: r.Reason, Expires: r.Expires,
		Text: fmt.Sprintf("%s of %s needs your approval, because %s. Run `surety approvals show %s`", tool, g.Server, r.Reason, r.ID)})
}

// announceNotes tells of the gravest thing that the keeper made of a listing or a result.
func (g *Guard) announceNotes(notes []pins.Note) {
	for _, n := range slices.Backward(notes) {
		if n.Urgent {
			tool := pins.Label(n.Tool)
			g.announce(Notice{Event: "review", Tool: tool, Reason: n.What,
				Text: fmt.Sprintf("%s: %s. Run `surety tools show %s`", strings.TrimSuffix(g.Server+", "+tool, ", "), n.What, g.Server)})
			return
		}
	}
}

func (g *Guard) announceHidden(name string, findings []scan.Finding) {
	for _, f := range findings {
		if f.Verdict == scan.Block {
			g.Log.Warn("hid a poisoned definition", "name", name, "finding", f.String(),
				"see", "surety tools show "+g.Server+g.Flags)
		}
	}
}

func (g *Guard) announcePolicy(p *policy.Policy, changed bool) {
	if changed {
		g.Log.Info("the policy has changed", "file", g.Policy.Path())
	}
	if p.Observe {
		g.Log.Warn("observing: calls are recorded, and nothing is blocked")
	}
}

func (g *Guard) announce(n Notice) {
	n.Server, n.Caller = g.Server, g.Caller.DID
	plain := n.Text
	n.Text = g.commands(n.Text)
	g.Log.Warn(n.Text)
	rules := g.current().policy.Approvals
	if rules.Desktop && g.Desktop != nil {
		// A burst of requests makes one notification.
		g.spawnOnce("desktop", func(ctx context.Context) {
			if err := g.Desktop("Surety", plain); err != nil {
				g.Log.Debug("no desktop notification", "err", err)
			}
			pause(ctx, noticeGap)
		})
	}
	if rules.Webhook != "" {
		g.spawn(func(ctx context.Context) { g.deliver(ctx, rules.Webhook, n) })
	}
}

// deliver tries a webhook a few times. A try under way outlasts the guard.
func (g *Guard) deliver(ctx context.Context, address string, n Notice) {
	err := post(context.WithoutCancel(ctx), address, n)
	for wait := time.Second; err != nil && wait <= lastRetry; wait *= 4 {
		if pause(ctx, wait); ctx.Err() != nil {
			break
		}
		err = post(ctx, address, n)
	}
	if err != nil {
		g.Log.Error("the webhook failed", "err", err)
	}
}

// post calls a webhook. The address is the owner's own, so it may be a private one.
func post(ctx context.Context, address string, n Notice) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(mcp.Encode(n)))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{Timeout: nodeTimeout / 2, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the address, which is often a secret
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	return nil
}
