package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/internal/crew"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/upstream"
)

// A Session joins one client to one process or session of the server.
type Session struct {
	ctx    context.Context
	stop   context.CancelFunc
	log    *slog.Logger
	conn   *upstream.Conn
	hooks  Hooks
	ready  chan struct{} // closed once conn and hooks are set
	aside  outlet        // takes what belongs to no call; nil in a session that clients share
	guess  bool          // the server has one stream and the client several, so calls must be guessed
	memory *memory
	order  *order     // nil over HTTP
	crew   *crew.Crew // runs holds

	mu           sync.Mutex
	closed       bool
	calls        map[*Call]struct{}
	lastCall     uint64
	quiet        chan struct{}                // if not nil, closed when no call is open
	capabilities jsontext.Value               // the client's; not nil once it has shaken hands
	questions    map[string]chan *mcp.Message // by the id of our elicitation request
}

// open starts the server and makes the session's hooks.
func (s *Session) open(ctx context.Context, config Config, aside outlet) (err error) {
	s.log, s.aside, s.ready = config.Server.Log, aside, make(chan struct{})
	s.calls, s.questions, s.memory = map[*Call]struct{}{}, map[string]chan *mcp.Message{}, newMemory()
	if s.conn, err = upstream.Open(ctx, config.Server, (*listener)(s)); err != nil {
		return err
	}
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.crew = crew.New(s.ctx)
	s.hooks = config.Hooks(s)
	close(s.ready)
	return nil
}

// Context ends when the session does. It has the values of the context in which the session began.
func (s *Session) Context() context.Context { return s.ctx }

// Request makes a request of the checks' own, in the client's era, and waits
// for the response. No hook sees either. An error that does not wrap
// upstream.ErrNotSent leaves the outcome unknown.
func (s *Session) Request(ctx context.Context, method string, params jsontext.Value) (*mcp.Message, error) {
	return s.conn.Request(ctx, method, params)
}

// List returns the items on every page of one of the server's lists, as Request would get them.
func (s *Session) List(ctx context.Context, method string) ([]jsontext.Value, error) {
	return s.conn.List(ctx, method)
}

// An arrival is where a frame from the client came from.
type arrival struct {
	ctx    context.Context
	header http.Header // nil on stdio
	out    outlet
}

// owed returns how many answers a frame calls for.
func owed(f mcp.Frame) int {
	n := len(f.Faults)
	for _, m := range f.Messages {
		if m.IsRequest() {
			n++
		}
	}
	return n
}

// receive acts on a frame from the client. Each request and each fault gets one
// answer at from.out. The error is that of a message which has none.
func (s *Session) receive(f mcp.Frame, from arrival) (err error) {
	if f.Batch {
		from.out = &batch{outlet: from.out, waiting: owed(f)}
	}
	for _, fault := range f.Faults {
		from.out.respond(s.refuse(fault))
	}
	for _, m := range f.Messages {
		switch {
		case m.IsRequest():
			s.begin(m.Clone(), from)
		case m.Method == mcp.MethodCancelled:
			s.cancelByID(m)
		case m.IsResponse() && s.takeReply(m):
		case m.IsResponse() || strings.HasPrefix(m.Method, "notifications/"):
			err = errors.Join(err, s.conn.Post(from.ctx, m))
		default: // A server might run it, unchecked and unrecorded.
			err = errors.Join(err, fmt.Errorf("%.80q is not a notification: it needs an id", m.Method))
		}
	}
	return err
}

// refuse answers a bad message. If that was a response, the server's request fails in its stead.
func (s *Session) refuse(f *mcp.Fault) answer {
	s.log.Warn("refused a message from the client", "error", f.Err)
	response := f.Response()
	if f.IsResponse && f.ID != nil {
		if !s.takeReply(response) {
			s.conn.Reply(response)
		}
		response = response.WithID(jsontext.Value("null")) // The id was the server's, and may also be one of the client's.
	}
	return answer{message: response, status: faultStatus(f)}
}

func faultStatus(f *mcp.Fault) int {
	if errors.Is(f.Err, mcp.ErrTooLarge) {
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusBadRequest
}

// begin opens a call for a request.
func (s *Session) begin(request *mcp.Message, from arrival) {
	c := &Call{Request: request, Session: s, from: from, modern: request.Version() != ""}
	if c.modern {
		s.conn.Follow(request)
	}
	s.memory.recall(c)
	if err := s.admit(c); err != nil {
		from.out.respond(answer{message: failure(request, err), status: http.StatusServiceUnavailable})
		return
	}
	c.decide(s.order.enter(c, s.hooks.Request(c)))
}

func (s *Session) admit(c *Call) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return ErrEnded
	case len(s.calls) >= maxCalls:
		return fmt.Errorf("%d calls are open already", maxCalls)
	}
	s.lastCall++
	c.number, s.calls[c] = s.lastCall, struct{}{}
	return nil
}

func (s *Session) dismiss(c *Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.calls, c); len(s.calls) == 0 && s.quiet != nil {
		close(s.quiet)
		s.quiet = nil
	}
}

// idle returns a channel that closes when no call is open.
func (s *Session) idle() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.calls) == 0 {
		done := make(chan struct{})
		close(done)
		return done
	}
	if s.quiet == nil {
		s.quiet = make(chan struct{})
	}
	return s.quiet
}

// find returns the open calls that match, which is called with s.mu held.
func (s *Session) find(match func(*Call) bool) (found []*Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.calls {
		if match(c) {
			found = append(found, c)
		}
	}
	return found
}

func (s *Session) cancelByID(notification *mcp.Message) {
	id := mcp.Key(mcp.Get(notification.Params, "requestId"))
	for _, c := range s.find(func(c *Call) bool { return mcp.Key(c.Request.ID) == id }) {
		c.cancel(errCancelled, notification)
	}
}

// close ends every call and the server, and waits until each call's Done has returned.
func (s *Session) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	for _, c := range s.find(func(*Call) bool { return true }) {
		c.cancel(ErrEnded, nil)
	}
	s.stop()
	s.conn.Close()
	<-s.idle()
}
