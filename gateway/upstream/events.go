package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/surety-network/surety/gateway/mcp"
)

// A cursor is how far an event stream has been read, across its connections.
type cursor struct {
	id       string
	retry    time.Duration // as the server asks
	failures int           // connections in a row that brought nothing
}

// errNoStream means that the server will not open this stream, however often it is asked.
var errNoStream = errors.New("the server refuses to open the event stream")

// follow reads the stream that answers x. If the stream breaks and its events
// have ids, follow resumes it: the request itself is never sent again.
func (r *remote) follow(ctx context.Context, x *Exchange, body io.Reader) error {
	x.Receiver.Streaming(false, 0)
	var at cursor
	err := r.readEvents(body, &at, x)
	for r.conn.isOpen(x) {
		if at.id == "" || x.version != "" || at.failures == maxResumes || errors.Is(err, errNoStream) || !at.pause(ctx) {
			return unreachable(fmt.Errorf("its stream ended before the response: %w", err))
		}
		err = r.resume(ctx, &at, x)
	}
	return nil
}

// standalone keeps open the stream on which a legacy server speaks of its own accord.
func (r *remote) standalone() {
	var at cursor
	for {
		err := r.resume(r.ctx, &at, nil)
		if errors.Is(err, errNoStream) && at.id != "" {
			at.id = "" // It cannot replay, but may start afresh.
		} else if errors.Is(err, errNoStream) {
			return
		}
		if !at.pause(r.ctx) {
			return
		}
	}
}

func (at *cursor) pause(ctx context.Context) bool {
	wait := min(max(cmp.Or(at.retry, firstRetry), firstRetry<<min(at.failures, 10)-firstRetry), lastRetry)
	at.failures++
	return !closesWithin(ctx.Done(), wait)
}

// resume opens a stream by GET, after the cursor if it has an id, and reads it.
func (r *remote) resume(ctx context.Context, at *cursor, x *Exchange) error {
	req := r.request(ctx, http.MethodGet, nil)
	req.Header.Set("Accept", mcp.TypeEvents)
	if at.id != "" {
		req.Header.Set(mcp.HeaderLastEvent, at.id)
	}
	resp, err := r.do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch status := resp.StatusCode; {
	case status == http.StatusOK && isStream(resp):
		if x != nil {
			at.failures = 0 // A server may poll for as long as the call takes.
		}
		return r.readEvents(resp.Body, at, x)
	case status == http.StatusConflict || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return errors.New(resp.Status)
	}
	return errNoStream
}

func isMessage(event string) bool { return event == "" || event == "message" }

// readEvents hands out events until the stream ends or x, if not nil, has its response.
func (r *remote) readEvents(body io.Reader, at *cursor, x *Exchange) error {
	events := mcp.NewReader(body)
	defer events.Release()
	events.EventID, events.Retry = at.id, at.retry
	for x == nil || r.conn.isOpen(x) {
		name, f, err := events.Event()
		if x != nil && x.version == "" && (at.id == "" && events.EventID != "" || at.retry != events.Retry) {
			x.Receiver.Streaming(events.EventID != "", events.Retry)
		}
		if at.id, at.retry = events.EventID, events.Retry; err != nil {
			return err
		}
		at.failures = 0
		if isMessage(name) {
			r.conn.receive(r, f, x)
		}
	}
	// Reading to the end lets the connection be reused, but a server need not end the stream.
	defer time.AfterFunc(farewellTimeout, x.hangUp).Stop()
	_, err := io.Copy(io.Discard, body)
	return err
}
