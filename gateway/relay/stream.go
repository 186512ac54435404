package relay

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/surety-network/surety/gateway/mcp"
)

// A stream is the outlet of one POST, or a session's standalone stream. Whoever
// has a message writes it straight to the HTTP response, while the handler waits.
// A POST is answered in JSON unless something precedes the response.
type stream struct {
	session   *webSession
	sse, json bool // what the client accepts
	greets    bool // it answers a handshake, and so carries the session id

	mu      sync.Mutex
	turn    *turn // nil while no client is attached
	events  bool  // the server streams, so we do
	ended   bool
	patient bool     // it keeps events for a client that is away
	name    string   // set if its events have ids, by which a client can resume
	backlog [][]byte // the latest events
	bytes   int      // in backlog
	count   int      // of all events so far
}

// A turn is one HTTP response to which a stream is written.
type turn struct {
	w       http.ResponseWriter
	control *http.ResponseController
	begun   bool // as an event stream
	over    chan struct{}
}

func (s *stream) carries(c *Call) bool {
	if b, ok := c.from.out.(*batch); ok {
		return b.outlet == s
	}
	return c.from.out == s
}

// attach makes w the stream's response, in place of any other.
func (s *stream) attach(w http.ResponseWriter) *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endTurn()
	s.turn = &turn{w: w, control: http.NewResponseController(w), over: make(chan struct{})}
	return s.turn
}

func (s *stream) detach(t *turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn == t {
		s.endTurn()
	}
}

func (s *stream) endTurn() {
	if s.turn != nil {
		close(s.turn.over)
		s.turn = nil
	}
}

// wait keeps a turn alive until it is over or ctx ends, and reports whether the
// stream is complete. If not, the caller must detach the turn.
func (s *stream) wait(ctx context.Context, t *turn) bool {
	tick := time.NewTicker(keepAlive)
	defer tick.Stop()
	for {
		select {
		case <-t.over:
			return s.isEnded()
		case <-ctx.Done():
			_ = t.control.SetWriteDeadline(time.Now().Add(time.Second)) // frees a write that is stuck
			return false
		case <-tick.C:
			s.mu.Lock()
			if s.turn == t && s.sse && !s.greets {
				s.writeText(":\n\n")
			}
			s.mu.Unlock()
		}
	}
}

func (s *stream) isEnded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended
}

// write adds to the event stream and flushes it. If that fails, the turn is over.
func (s *stream) write(content func(io.Writer) error) bool {
	t := s.turn
	if t == nil {
		return false
	}
	if !t.begun {
		t.begun = true
		s.greet()
		h := t.w.Header()
		h.Set("Content-Type", mcp.TypeEvents)
		h.Set("Cache-Control", "no-cache, no-transform")
		h.Set("X-Accel-Buffering", "no")
	}
	_ = t.control.SetWriteDeadline(time.Now().Add(writeTimeout))
	if content(t.w) != nil || t.control.Flush() != nil {
		s.endTurn()
	}
	return s.turn != nil
}

func (s *stream) writeText(text string) {
	s.write(func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func (s *stream) greet() {
	if s.greets {
		s.turn.w.Header().Set(mcp.HeaderSession, s.session.id)
	}
}

// event sends a message, or keeps it for later, and reports whether it did either.
func (s *stream) event(m *mcp.Message) bool {
	s.count++
	sent := s.write(func(w io.Writer) error { return mcp.WriteEvent(w, s.eventID(s.count), m.Raw) })
	if s.name != "" || s.patient && !sent {
		s.backlog, s.bytes = append(s.backlog, m.Raw.Clone()), s.bytes+len(m.Raw)
		for len(s.backlog) > maxBacklog || s.bytes > maxBacklogBytes && len(s.backlog) > 1 {
			s.bytes -= len(s.backlog[0])
			s.backlog[0], s.backlog = nil, s.backlog[1:]
		}
	}
	return sent || s.patient
}

func (s *stream) eventID(n int) string {
	if s.name == "" {
		return ""
	}
	return s.name + "-" + strconv.Itoa(n)
}

// replay sends the kept events that follow number seen.
func (s *stream) replay(seen int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sent := s.write(func(w io.Writer) (err error) {
		for i, data := range s.backlog {
			if n := s.count - len(s.backlog) + i + 1; n > seen {
				err = mcp.WriteEvent(w, s.eventID(n), data)
			}
		}
		return err
	})
	if sent && s.name == "" {
		s.backlog, s.bytes = nil, 0
	}
	if s.ended {
		s.endTurn()
	}
}

func (s *stream) streams() bool { return s.sse }

func (s *stream) send(m *mcp.Message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sse && !s.ended && s.event(m)
}

// streaming makes the stream resumable where the server's is, with ids of our own.
func (s *stream) streaming(resumable bool, retry time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = true
	if !s.sse || s.ended || s.session.id == "" {
		return
	}
	var fields string
	if resumable && s.name == "" {
		s.name, s.patient = rand.Text(), true
		s.session.resumable.Add(s.name, s)
		fields = "id: " + s.eventID(s.count) + "\n"
	}
	if retry > 0 {
		fields += fmt.Sprintf("retry: %d\n", retry.Milliseconds())
	}
	if fields != "" {
		s.writeText(fields + "data: \n\n")
	}
}

func (s *stream) respond(a answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return
	}
	s.ended = true
	defer s.endTurn()
	plain := s.turn != nil && !s.turn.begun
	switch {
	case a.message == nil && plain && !s.sse:
		s.turn.w.WriteHeader(http.StatusNoContent)
	case a.message == nil:
		s.writeText("")
	case plain && (!s.sse || a.status > http.StatusOK || s.json && !s.events):
		if a.message.Error == nil {
			s.greet()
		}
		_ = s.turn.control.SetWriteDeadline(time.Now().Add(writeTimeout))
		writeJSON(s.turn.w, a)
		_ = s.turn.control.Flush()
	default:
		if s.event(a.message); s.turn != nil && s.bytes > maxBacklogBytes {
			s.session.resumable.Remove(s.name) // delivered, and too large to keep just in case
		}
	}
}

// interrupt ends a stream with an error, unless the client can resume it.
func (s *stream) interrupt(reason *mcp.Message) {
	s.mu.Lock()
	resumable := s.name != ""
	s.mu.Unlock()
	if !resumable {
		s.respond(answer{message: reason})
	}
}

func writeJSON(w http.ResponseWriter, a answer) {
	h := w.Header()
	h["Content-Type"], h["Content-Length"] = []string{mcp.TypeJSON}, []string{strconv.Itoa(len(a.message.Raw))}
	if a.retryAfter != "" {
		h.Set("Retry-After", a.retryAfter)
	}
	w.WriteHeader(max(a.status, http.StatusOK))
	_, _ = w.Write(a.message.Raw) // If the client has gone, there is nobody to tell.
}
