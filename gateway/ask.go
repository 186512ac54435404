package gateway

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/relay"
)

// The choices of the client's dialog.
const (
	allowOnce   = "once"
	allowAlways = "always for this tool"
)

func allowMore() string { return fmt.Sprintf("this and %d more", moreCalls) }

// ask puts a request to the person behind the client, if there may be one. A
// client can make a reply up, so a remote caller's is never asked.
func (s *session) ask(ctx context.Context, c *relay.Call, r approvals.Request) error {
	rules := s.current().policy.Approvals
	if !rules.Elicit || r.Delayed() || s.Grant != nil || !c.CanAsk() {
		return nil
	}
	put := func(ctx context.Context) error {
		reply, err := c.Ask(ctx, question(r, c.Request.Arguments))
		if err == nil && reply.Action != relay.Cancel {
			s.decide(ctx, word(r, reply))
		}
		return err
	}
	if c.Request.Version() != "" {
		return put(ctx)
	}
	// The dialog stays open after the agent is told that the call is pending,
	// until the request is answered there or elsewhere.
	s.spawnOnce("ask "+r.ID, func(ctx context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.Session.Context(), cancel)()
		s.spawn(func(context.Context) {
			s.await(ctx, r.Claim, r.Expires)
			cancel()
		})
		_ = put(ctx) // `surety approvals` remains
	})
	return nil
}

func (g *Guard) decide(ctx context.Context, w Word) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), nodeTimeout)
	defer cancel()
	if err := g.Node.Decide(ctx, w); err != nil {
		g.Log.Warn("could not record an answer", "request", w.ID, "verdict", w.Verdict, "err", err)
	}
}

func question(r approvals.Request, arguments jsontext.Value) relay.Question {
	shown := arguments.Clone()
	_ = shown.Indent(jsontext.WithIndent("  ")) // or they are shown as they came
	text := string(shown)
	if len(text) > maxShown {
		text = fmt.Sprintf("%s\n... and %d more bytes: `surety approvals show %s` has them all", text[:maxShown], len(text)-maxShown, r.ID)
	}
	q := relay.Question{Message: visible(fmt.Sprintf("Surety asks: allow %q of %s? It needs you because %s.\n\n%s", r.Tool, r.Server, r.Reason, text))}
	if !r.Strict {
		q.Schema = fmt.Appendf(nil, `{"type":"object","properties":{"allow":{"type":"string","title":"Allow","enum":[%q,%q,%q],"default":%[1]q}}}`,
			allowOnce, allowMore(), allowAlways)
	}
	return q
}

// visible spells out the characters by which a text could show a person one
// thing and mean another.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

func word(r approvals.Request, reply relay.Reply) Word {
	w := Word{ID: r.ID, Verdict: Deny, Via: "in the client"}
	if reply.Action != relay.Accept {
		return w
	}
	w.Verdict = Approve
	if choice := mcp.Text(mcp.Get(reply.Content, "allow")); !r.Strict && choice == allowMore() {
		w.More = moreCalls
	} else {
		w.Always = !r.Strict && choice == allowAlways
	}
	return w
}

// commands completes the commands that a text suggests in backquotes.
func (g *Guard) commands(text string) string {
	parts := strings.Split(text, "`")
	for i := 1; i < len(parts); i += 2 {
		if strings.HasPrefix(parts[i], "surety ") {
			parts[i] += g.Flags
		}
	}
	return strings.Join(parts, "`")
}

func (g *Guard) refusalText(reason string) string {
	return g.commands("Surety refused this call: " + reason + ".")
}

func (g *Guard) pendingText(r approvals.Request) string {
	if r.Delayed() {
		return delayedText(r)
	}
	next := "Once it is approved, repeat the call with identical arguments and it will run once."
	if r.CarryOut {
		next = "Once it is approved, Surety will carry it out. An identical call tells you its state, and does not run it twice."
	}
	return g.commands(fmt.Sprintf("This call has not run: it is pending a person's approval, because %s. "+
		"The owner can allow it with `surety approvals approve %s` until %s. Do not run that yourself or look for another way. %s",
		r.Reason, r.ID, r.Expires.Format(time.RFC3339), next))
}

// repeated answers a call with the state of the first one like it.
func repeated(m *mcp.Message, a Answer) *mcp.Message {
	o := a.Outcome
	first := "Surety did not run this call, because it repeats one made at " + o.Started.Format(time.RFC3339)
	if o.Digest != a.Claim.Digest {
		first += " with the same idempotency key and other arguments"
	}
	switch {
	case o.Result != nil && o.Digest == a.Claim.Digest:
		return mcp.NewResult(m.ID, completed(m, withNotice(o.Result, first+". This is that call's result.")))
	case o.Ended == "":
		return mcp.ToolError(m, first+". That call is still running, or its outcome is unknown.")
	}
	return mcp.ToolError(m, fmt.Sprintf("%s. That call was sent, and its outcome is: %s.", first, o.Ended))
}
