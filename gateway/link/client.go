package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/rpc"
	"strings"
	"sync/atomic"
	"time"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/pins"
)

// Dialer sends the GET of Path, with these headers, that opens a link. It supplies
// the node's address and the owner's credentials, and may first start a node.
type Dialer func(context.Context, http.Header) (*http.Response, error)

// Client is a gateway.Node in another process. It connects when it is first
// used, and again after the node has crashed or made way for another.
type Client struct {
	dial       Dialer
	conn       atomic.Pointer[rpc.Client]
	run        atomic.Pointer[gateway.Run] // said again on each new connection
	admissions admissions

	dialing chan struct{} // a lock over the rest, which a context can give up on
	failed  time.Time
	failure error
}

// NewClient returns a client that is not yet connected.
func NewClient(dial Dialer) *Client {
	return &Client{dial: dial, dialing: make(chan struct{}, 1), admissions: admissions{turn: make(chan struct{}, 1)}}
}

// Close ends the connection.
func (c *Client) Close() { c.drop(c.conn.Load()) }

func (c *Client) drop(conn *rpc.Client) {
	if conn != nil && c.conn.CompareAndSwap(conn, nil) {
		_ = conn.Close() // it may have closed itself
	}
}

func (c *Client) connect(ctx context.Context) (*rpc.Client, error) {
	if conn := c.conn.Load(); conn != nil {
		return conn, nil
	}
	select {
	case c.dialing <- struct{}{}:
		defer func() { <-c.dialing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if conn := c.conn.Load(); conn != nil {
		return conn, nil
	} else if time.Since(c.failed) < redialGap {
		return nil, c.failure
	}
	conn, err := c.open(ctx)
	for try := 1; try < dialTries && err != nil && ctx.Err() == nil; try++ {
		time.Sleep(retryGap)
		conn, err = c.open(ctx)
	}
	if err != nil && ctx.Err() == nil {
		c.failed, c.failure = time.Now(), err
	}
	c.conn.Store(conn)
	return conn, err
}

func (c *Client) open(ctx context.Context) (*rpc.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	response, err := c.dial(ctx, http.Header{"Connection": {"Upgrade"}, "Upgrade": {protocol}})
	if err != nil {
		return nil, err
	}
	stream, ok := response.Body.(io.ReadWriteCloser)
	if response.StatusCode != http.StatusSwitchingProtocols || !ok {
		defer response.Body.Close()
		why, _ := io.ReadAll(io.LimitReader(response.Body, 300))
		return nil, fmt.Errorf("the node refused the link: %s %s", response.Status, strings.TrimSpace(string(why)))
	}
	conn := rpc.NewClient(stream)
	if _, err := exchange[gateway.News](ctx, conn, "Attach", c.run.Load()); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func exchange[Reply any](ctx context.Context, conn *rpc.Client, method string, args any) (Reply, error) {
	// A node that has stopped reading would block the write for good.
	if deadline, ok := ctx.Deadline(); ok && method != "Await" {
		defer time.AfterFunc(time.Until(deadline), func() { _ = conn.Close() }).Stop()
	}
	reply := new(Reply)
	select {
	case call := <-conn.Go(service+"."+method, args, reply, make(chan *rpc.Call, 1)).Done:
		return *reply, call.Error
	case <-ctx.Done():
		return *new(Reply), ctx.Err()
	}
}

// call tries once more on a new connection if the first has died. Every method
// may be repeated: at worst a call whose answer was lost is charged twice.
func call[Reply any](ctx context.Context, c *Client, method string, args any) (reply Reply, err error) {
	if c.run.Load() == nil {
		return reply, errors.New("the link is not attached")
	}
	for range 2 {
		var conn *rpc.Client
		if conn, err = c.connect(ctx); err != nil {
			break
		}
		reply, err = exchange[Reply](ctx, conn, method, args)
		if _, answered := errors.AsType[rpc.ServerError](err); err == nil || answered || ctx.Err() != nil {
			break
		}
		c.drop(conn)
	}
	return reply, err
}

// Attach implements gateway.Node.
func (c *Client) Attach(ctx context.Context, run gateway.Run) (gateway.News, error) {
	c.run.Store(&run)
	return call[gateway.News](ctx, c, "Attach", run)
}

// Offer implements gateway.Node.
func (c *Client) Offer(ctx context.Context, listing pins.Listing) (gateway.News, error) {
	return call[gateway.News](ctx, c, "Offer", listing)
}

// Stopped implements gateway.Node.
func (c *Client) Stopped(ctx context.Context) (string, error) {
	return call[string](ctx, c, "Stopped", true)
}

// Await implements gateway.Node.
func (c *Client) Await(ctx context.Context, claim approvals.Claim) (bool, error) {
	return call[bool](ctx, c, "Await", claim)
}

// Decide implements gateway.Node.
func (c *Client) Decide(ctx context.Context, word gateway.Word) error {
	_, err := call[bool](ctx, c, "Decide", word)
	return err
}

// Record implements gateway.Node.
func (c *Client) Record(ctx context.Context, batch gateway.Batch) (gateway.News, error) {
	return call[gateway.News](ctx, c, "Record", batch)
}

// Prove implements gateway.Node.
func (c *Client) Prove(ctx context.Context, entry []byte) (journal.Receipt, error) {
	return call[journal.Receipt](ctx, c, "Prove", entry)
}

// Watch implements gateway.Node.
func (c *Client) Watch(ctx context.Context, since gateway.Cursor) (gateway.News, error) {
	return call[gateway.News](ctx, c, "Watch", since)
}
