package upstream

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/surety-network/surety/gateway/mcp"
)

// Revision 2024-11-05 has two endpoints. A GET of the server's URL opens one
// stream for all that it says, whose first event names the URL to post to. The
// session lasts as long as that stream.

// mayHaveTwoEndpoints reports whether x was refused as such a server refuses a POST to its stream's URL.
func (r *remote) mayHaveTwoEndpoints(x *Exchange, status int) bool {
	refused := status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
	return refused && x.Request.Method == mcp.MethodInitialize && r.postURL() == ""
}

// postURL returns the second endpoint, or "" if the server has only one.
func (r *remote) postURL() string {
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	return r.endpoint
}

// openSoleStream reports whether the server has named a second endpoint, and then keeps reading.
func (r *remote) openSoleStream() bool {
	ctx, hangUp := context.WithCancel(r.ctx)
	defer time.AfterFunc(endpointTimeout, hangUp).Stop()
	opened := make(chan bool, 1)
	return r.conn.spawn(func() {
		defer hangUp()
		defer close(opened)
		r.readSoleStream(ctx, opened)
	}) && <-opened
}

func (r *remote) readSoleStream(ctx context.Context, opened chan<- bool) {
	req := r.request(ctx, http.MethodGet, nil)
	req.Header.Set("Accept", mcp.TypeEvents)
	resp, err := r.do(req)
	if err != nil {
		return
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK || !isStream(resp) {
		return
	}
	events := mcp.NewReader(resp.Body)
	defer events.Release()
	name, _, err := events.Event()
	for err == nil && len(events.Data()) == 0 {
		name, _, err = events.Event()
	}
	if name != "endpoint" || !r.setEndpoint(req.URL, string(events.Data())) {
		return
	}
	opened <- true
	for err == nil {
		var f mcp.Frame
		if name, f, err = events.Event(); isMessage(name) {
			r.conn.receive(r, f, nil)
		}
	}
	r.expire()
	r.conn.failAll(r, unreachable(fmt.Errorf("its stream ended: %w", err)))
}

// setEndpoint takes only a URL at the server's own origin, since our credentials go with each message.
func (r *remote) setEndpoint(base *url.URL, reference string) bool {
	u, err := base.Parse(strings.TrimSpace(reference))
	if err != nil || !sameOrigin(u, base) {
		r.conn.server.Log.Warn("the server wants its messages posted to another origin, which is refused")
		return false
	}
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	r.endpoint = u.String()
	return true
}
