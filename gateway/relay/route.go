package relay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/upstream"
)

// listener is a Session as package upstream sees it.
type listener Session

func (l *listener) Reconnected() { l.hooks.Reconnected() }

func (l *listener) FromServer(m *mcp.Message, about upstream.Receiver) {
	s := (*Session)(l)
	<-s.ready
	call, _ := about.(*receiver)
	switch m = s.hooks.FromServer(m); {
	case m == nil:
	case m.IsResponse():
		s.conn.Reply(m.Clone())
	case !s.route(m, (*Call)(call)) && m.IsRequest():
		s.conn.Reply(mcp.NewError(m.ID, mcp.CodeInternal, "surety: the client has no stream open to take this request"))
	}
}

// route sends a notification or request of the server on the stream of its
// call or, failing that, aside from any call.
func (s *Session) route(m *mcp.Message, about *Call) bool {
	if about == nil && s.guess {
		about = s.likelyCall(m)
	}
	if about != nil && m.Method == mcp.MethodSubscribed {
		defer s.noteTopics(about, m)
	}
	if about != nil && about.from.out.send(m) {
		return true
	}
	return s.aside != nil && s.aside.send(m)
}

// likelyCall picks the call on whose stream a message from a stdio server goes
// out: the newest, so that log lines and questions precede its result. Where
// clients share the session, a wrong guess would reach another client, so it
// picks only a call that is alone.
func (s *Session) likelyCall(m *mcp.Message) *Call {
	if strings.HasSuffix(m.Method, "/list_changed") || strings.HasSuffix(m.Method, "/updated") {
		return nil
	}
	calls := s.find(func(c *Call) bool { return c.forwarded && c.Request.Method != mcp.MethodListen })
	if len(calls) == 0 || s.aside == nil && len(calls) > 1 {
		return nil
	}
	return slices.MaxFunc(calls, func(a, b *Call) int { return cmp.Compare(a.number, b.number) })
}

func (s *Session) noteTopics(listen *Call, acknowledgement *mcp.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	listen.topics = mcp.Get(acknowledgement.Params, "notifications").Clone()
}

// Notify sends the client a notification of the checks' own. In the modern era
// only a change to a list can be announced, and only to clients that listen for it.
func (s *Session) Notify(method string, params jsontext.Value) {
	m := mcp.NewRequest(nil, method, params)
	if s.shookHands() && s.aside != nil {
		s.aside.send(m)
	}
	list, ok := strings.CutSuffix(strings.TrimPrefix(method, "notifications/"), "/list_changed")
	for _, c := range s.find(func(c *Call) bool { return ok && string(mcp.Get(c.topics, list+"ListChanged")) == "true" }) {
		c.from.out.send(m.With(c.Request.ID, "params", "_meta", mcp.MetaSubscription))
	}
}

func (s *Session) shookHands() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.capabilities != nil
}

// learn notes what a response on its way to the client sets up for later calls.
func (s *Session) learn(c *Call, response *mcp.Message) {
	if c.Request.Method != mcp.MethodInitialize || response.Result == nil {
		s.memory.note(c, response)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.capabilities = mcp.Get(c.Request.Params, "capabilities"); s.capabilities == nil {
		s.capabilities = jsontext.Value("{}")
	}
}
