package upstream

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/internal/crew"
	"github.com/surety-network/surety/gateway/mcp"
)

// A Listener takes what a server sends of its own accord.
type Listener interface {
	// FromServer gets each notification and request, and the receiver of the
	// request that it belongs to, if that is known.
	FromServer(m *mcp.Message, about Receiver)
	// Reconnected says that Reconnect has replaced the server's process or session.
	Reconnected()
}

// A link is one life of a server: a process, or an HTTP session.
type link interface {
	// send delivers x.wire or finishes x. It does not wait for the response.
	send(x *Exchange)
	// post delivers a notification or a response.
	post(ctx context.Context, m *mcp.Message) error
	// cancel withdraws a request that was sent, by this notification where the transport needs one.
	cancel(x *Exchange, notification *mcp.Message)
	// alive reports whether the process or session can still take requests.
	alive() bool
	// close ends the process or session.
	close()
}

// A Conn is a session with one server. It is safe for concurrent use.
type Conn struct {
	server       Server
	listener     Listener
	ctx          context.Context // ends at Close
	stop         context.CancelFunc
	crew         *crew.Crew
	tasks        sync.WaitGroup
	prefix       string     // of the ids that we make up
	reconnecting sync.Mutex // held while the link is replaced or closed

	broken chan error

	mu        sync.Mutex
	answered  bool // the server has sent a response
	link      link
	closed    bool
	lastID    uint64
	pending   map[string]*Exchange  // by the id on the wire
	progress  map[string]*Exchange  // by the progress token on the wire
	abandoned map[string]bool       // ids that a late response may still name
	handshake jsontext.Value        // the params of the initialize request that succeeded
	version   string                // the revision that it settled on
	meta      jsontext.Value        // the _meta of the client's latest modern request
	marks     map[string][]mcp.Mark // by tool, from modern listings
}

// Open starts the server's program, or prepares to reach its URL. It sends
// nothing. Requests to the server carry the values of ctx, but only Close ends the Conn.
func Open(ctx context.Context, server Server, listener Listener) (*Conn, error) {
	c := &Conn{
		server:    server.WithDefaults(),
		listener:  listener,
		prefix:    "surety-" + rand.Text()[:8] + "-",
		broken:    make(chan error, 1),
		pending:   map[string]*Exchange{},
		progress:  map[string]*Exchange{},
		abandoned: map[string]bool{},
		marks:     map[string][]mcp.Mark{},
	}
	c.ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.crew = crew.New(c.ctx)
	var err error
	if c.link, err = c.dial(); err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

func (c *Conn) dial() (link, error) {
	switch {
	case (len(c.server.Command) == 0) == (c.server.URL == ""):
		return nil, errors.New("a server needs either a command or a URL")
	case c.server.URL != "":
		return newRemote(c)
	}
	return startProcess(c)
}

func (c *Conn) current() link {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link
}

// spawn runs f on a goroutine that Close waits for, unless Close has begun.
func (c *Conn) spawn(f func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.tasks.Add(1)
		c.crew.Go(func() { defer c.tasks.Done(); f() })
	}
	return !c.closed
}

// Broken yields the cause if the server's program ends without ever having
// answered, when starting it again is unlikely to help.
func (c *Conn) Broken() <-chan error { return c.broken }

// lost fails the requests of a program that has ended.
func (c *Conn) lost(l link, err error) {
	c.mu.Lock()
	closed, answered := c.closed, c.answered
	c.mu.Unlock()
	if !closed && !answered {
		select {
		case c.broken <- err:
		default:
		}
	}
	if !closed {
		c.server.Log.Warn(err.Error())
	}
	c.failAll(l, err)
}

// Post delivers a notification, or a response to a request of the server.
func (c *Conn) Post(ctx context.Context, m *mcp.Message) error { return c.current().post(ctx, m) }

// Reply is Post for a Listener, which must not wait for the server that it is reading.
func (c *Conn) Reply(m *mcp.Message) {
	c.spawn(func() {
		if err := c.Post(c.ctx, m); err != nil {
			c.server.Log.Debug("cannot answer the server", "error", err)
		}
	})
}

// Reconnect replaces a process or session that has ended, and repeats the
// handshake if there was one. It does nothing if the server is still there.
func (c *Conn) Reconnect(ctx context.Context) error {
	c.reconnecting.Lock()
	defer c.reconnecting.Unlock()
	if c.ctx.Err() != nil {
		return notSent(errClosed)
	}
	if c.current().alive() {
		return nil
	}
	next, err := c.dial()
	if err != nil {
		return notSent(err)
	}
	if err := c.repeatHandshake(ctx, next); err != nil {
		next.close()
		return notSent(err)
	}
	c.server.Log.Info("reconnected to the server")
	c.listener.Reconnected()
	c.mu.Lock()
	old := c.link
	c.link = next
	clear(c.abandoned)
	clear(c.marks)
	c.mu.Unlock()
	old.close()
	return nil
}

func (c *Conn) repeatHandshake(ctx context.Context, l link) error {
	c.mu.Lock()
	params := c.handshake
	c.mu.Unlock()
	if params == nil {
		return nil
	}
	response, err := c.roundTrip(ctx, l, mcp.MethodInitialize, params)
	if err != nil {
		return err
	}
	if err := response.Err(); err != nil {
		return err
	}
	return l.post(ctx, mcp.NewRequest(nil, mcp.MethodInitialized, nil))
}

// Close fails every open request, ends the server's process tree or session, and waits for both.
func (c *Conn) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.failAll(nil, errClosed)
	c.stop()
	c.reconnecting.Lock()
	defer c.reconnecting.Unlock()
	c.current().close()
	c.tasks.Wait()
}
