package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/relay"
)

// MetaReceipt is the key in _meta by which a request asks for a receipt, with
// true, and under which the result then has it.
const MetaReceipt = "surety/receipt"

// finish journals how a call ended, and settles it.
func (g *Guard) finish(t *ticket, o relay.Outcome) {
	g.leave(t)
	note := g.noteOf(t.lastEntry(o))
	if note.End = t.end(o); t.proved {
		note.Entry = nil
	}
	g.outbox.add(note)
}

// lastEntry is an action's outcome, or all there is of a read.
func (t *ticket) lastEntry(o relay.Outcome) *journal.Entry {
	e := journal.Entry{Time: time.Now(), Event: journal.Outcome, Call: t.ID, Tool: t.Tool.Name}
	if t.admitted == nil || t.admitted.Unrecorded {
		e = t.callEntry()
		e.Decision = journal.Allowed
	}
	if t.lookup {
		e.Reason = "the gateway's own lookup"
	}
	if e.Outcome = outcome(o); o.Fate == relay.Responded {
		e.Took = time.Since(t.now).Milliseconds()
		e.Result = journal.NewSalt(t.Secret, t.ID).Hash(either(o.Response))
	}
	return &e
}

func outcome(o relay.Outcome) string {
	switch {
	case o.Fate == relay.NotSent:
		return journal.NotSent
	case o.Fate != relay.Responded:
		return journal.Unknown
	case o.Response.IsError || o.Response.Error != nil:
		return journal.Failed
	}
	return journal.OK
}

// either returns a response's result or error.
func either(response *mcp.Message) []byte {
	if response.Result != nil {
		return response.Result
	}
	return response.Error
}

func needsInput(response *mcp.Message) bool { return response.ResultType == mcp.ResultInputRequired }

// end returns what the keeper has to settle, or nil.
func (t *ticket) end(o relay.Outcome) *End {
	a := t.admitted
	if a == nil || o.Fate != relay.NotSent && !a.Kept && a.Follows == nil || o.Fate == relay.Responded && needsInput(o.Response) {
		return nil
	}
	end := &End{Call: t.ID, Tool: t.Tool.Name, Outcome: outcome(o), Follows: a.Follows, Reservation: a.Reservation}
	if a.Kept {
		end.Key = a.Claim.Key
	}
	wanted := a.Kept || slices.ContainsFunc(a.Follows, func(f Follow) bool { return f.WithResult })
	if o.Fate == relay.NotSent && a.Request != nil {
		end.Request = new(*a.Request)
		end.Request.Arguments = t.Arguments
	} else if o.Fate == relay.Responded && wanted && len(o.Response.Result) <= approvals.MaxResult {
		end.Result = o.Response.Result.Clone()
	}
	return end
}

func wantsReceipt(request *mcp.Message) bool {
	return request.Meta != nil && mcp.Get(request.Meta, MetaReceipt).Kind() == 't'
}

// withReceipt journals the server's response now, and returns reply with the
// proof. The call has run, so without a proof the reply still goes out.
func (g *Guard) withReceipt(ctx context.Context, t *ticket, response, reply *mcp.Message) *mcp.Message {
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	salt := journal.NewSalt(t.Secret, t.ID)
	e := t.lastEntry(relay.Outcome{Fate: relay.Responded, Response: response})
	e.Arguments = salt.Hash(t.Arguments)
	receipt, err := g.Node.Prove(ctx, g.noteOf(e).Entry)
	if err != nil {
		g.Log.Warn("a call goes without its receipt", "tool", t.Tool.Name, "err", err)
		return reply
	}
	t.proved, receipt.Salt = true, salt[:]
	return reply.With(mcp.Encode(receipt), "result", "_meta", MetaReceipt)
}
