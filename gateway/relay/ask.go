package relay

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
)

// A Question is a form for the person behind the client.
type Question struct {
	Message string         `json:"message"`
	Schema  jsontext.Value `json:"requestedSchema"` // a flat object; nil asks only yes or no
}

// A Reply is what the client says that the person did. A client can make it up.
type Reply struct {
	Action  string         // Accept, Decline or Cancel
	Content jsontext.Value // the filled form, with Accept
}

// The actions of a Reply.
const (
	Accept  = "accept"
	Decline = "decline"
	Cancel  = "cancel"
)

var (
	// ErrAsked means that the question goes out as the call's answer. The hook's
	// decision is ignored, and the call ends as NotSent.
	ErrAsked = errors.New("the client was asked, and will repeat the call with the reply")
	// ErrCannotAsk means that the client takes no question about this call.
	ErrCannotAsk = errors.New("the client cannot ask its user")
)

// CanAsk reports whether the client can show a form about this call.
func (c *Call) CanAsk() bool {
	capabilities := mcp.Get(c.Request.Meta, mcp.MetaCapabilities)
	able := c.Request.Method == mcp.MethodCallTool || c.Request.Method == mcp.MethodGetPrompt || c.Request.Method == mcp.MethodReadResource
	c.Session.mu.Lock()
	if c.modern {
		able = able && !c.forwarded // The client would repeat a call that has run.
	} else {
		capabilities, able = c.Session.capabilities, c.from.out.streams()
	}
	c.Session.mu.Unlock()
	// A client that names no mode has forms.
	modes := mcp.Get(capabilities, "elicitation")
	return able && modes.Kind() == '{' && (mcp.Get(modes, "form") != nil || mcp.Get(modes, "url") == nil)
}

// Ask puts a question by elicitation, from inside Hold.
//
// In the legacy era it waits for the reply, and withdraws the question if ctx ends.
// In the modern era it returns ErrAsked at once. The client then repeats the
// request, which arrives as a new Call, and there Ask returns the reply. That
// reply is bound to the call's name and arguments, and is given out once.
func (c *Call) Ask(ctx context.Context, q Question) (Reply, error) {
	if reply := c.reply; reply != nil {
		c.reply = nil
		return *reply, nil
	}
	if !c.CanAsk() {
		return Reply{}, ErrCannotAsk
	}
	c.StepAside()
	if q.Schema == nil {
		q.Schema = jsontext.Value(`{"type":"object","properties":{}}`)
	}
	if !c.modern {
		return c.elicit(ctx, mcp.Encode(q))
	}
	result := mcp.Set(nil, mcp.Encode(mcp.ResultInputRequired), "resultType")
	result = mcp.Set(result, mcp.Encode(mcp.MethodElicit), "inputRequests", questionKey, "method")
	result = mcp.Set(result, mcp.Encode(q), "inputRequests", questionKey, "params")
	result = mcp.Set(result, mcp.Encode(c.Session.memory.suspend(c)), "requestState")
	c.question = mcp.NewResult(c.Request.ID, result)
	return Reply{}, ErrAsked
}

// elicit sends a request of our own to the client.
func (c *Call) elicit(ctx context.Context, params jsontext.Value) (Reply, error) {
	s, id, replied := c.Session, c.Session.memory.prefix+rand.Text(), make(chan *mcp.Message, 1)
	s.mu.Lock()
	s.questions[id] = replied
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.questions, id)
	}()
	if !c.from.out.send(mcp.NewRequest(mcp.Encode(id), mcp.MethodElicit, params)) {
		return Reply{}, ErrCannotAsk
	}
	select {
	case response := <-replied:
		if reply := parseReply(response.Result); reply != nil {
			return *reply, nil
		}
		return Reply{}, fmt.Errorf("%w: it answered %.200s", ErrCannotAsk, []byte(response.Raw))
	case <-ctx.Done():
		s.route(mcp.NewRequest(nil, mcp.MethodCancelled, mcp.Set(nil, mcp.Encode(id), "requestId")), c)
		return Reply{}, ctx.Err()
	}
}

// takeReply reports whether a response is to a question of ours, and hands it over if that is still open.
func (s *Session) takeReply(response *mcp.Message) bool {
	id := mcp.Text(response.ID)
	s.mu.Lock()
	defer s.mu.Unlock()
	if replied := s.questions[id]; replied != nil {
		delete(s.questions, id)
		replied <- response.Clone()
		return true
	}
	return strings.HasPrefix(id, s.memory.prefix)
}

func parseReply(result jsontext.Value) *Reply {
	action := mcp.Text(mcp.Get(result, "action"))
	if action != Accept && action != Decline && action != Cancel {
		return nil
	}
	return &Reply{Action: action, Content: mcp.Get(result, "content")}
}
