package relay

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/surety-network/surety/gateway/mcp"
)

// A webSession is a session whose client comes over HTTP.
type webSession struct {
	Session
	id         string                      // empty for the session that clients without a handshake share
	standalone *stream                     // what GET attaches to
	resumable  *lru.Cache[string, *stream] // by name

	// Guarded by Relay.mu.
	users    int // HTTP requests under way
	lastUsed time.Time
}

func newWebSession(ctx context.Context, config Config, id string) (*webSession, error) {
	s := &webSession{id: id}
	s.guess = config.Server.URL == ""
	s.standalone = &stream{session: s, sse: true, patient: true}
	s.resumable, _ = lru.New[string, *stream](maxResumable) // fails only for a size below one
	if id == "" {
		return s, s.open(ctx, config, nil)
	}
	return s, s.open(ctx, config, s.standalone)
}

func (s *webSession) close() {
	s.standalone.respond(answer{})
	s.Session.close()
}

// listen serves a GET: the standalone stream, or the rest of a broken one.
func (s *webSession) listen(w http.ResponseWriter, req *http.Request) {
	if !accepts(req, mcp.TypeEvents) {
		reject(w, http.StatusNotAcceptable, nil, "GET must accept "+mcp.TypeEvents)
		return
	}
	out, seen := s.standalone, 0
	if last := req.Header.Get(mcp.HeaderLastEvent); last != "" {
		name, number, _ := strings.Cut(last, "-")
		var err error
		out, _ = s.resumable.Get(name)
		if seen, err = strconv.Atoi(number); out == nil || err != nil {
			reject(w, http.StatusBadRequest, nil, "there is no stream to resume after that event")
			return
		}
	}
	turn := out.attach(w)
	out.replay(seen)
	if !out.wait(req.Context(), turn) {
		out.detach(turn)
	}
}

// abandon deals with the calls of a request whose context has ended. In a legacy
// session a disconnection is no cancellation, so those already forwarded run on.
func (s *webSession) abandon(out *stream, id jsontext.Value, cause error) {
	cause = fmt.Errorf("the request was ended: %w", cause)
	for _, c := range s.find(func(c *Call) bool { return out.carries(c) && (!c.forwarded || s.id == "") }) {
		c.cancel(cause, nil)
	}
	out.interrupt(mcp.NewError(id, mcp.CodeInternal, "surety: "+cause.Error()))
}
