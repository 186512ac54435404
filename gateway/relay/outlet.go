package relay

import (
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
)

// An outlet is a way back to the client. Its methods are done with their message when they return.
type outlet interface {
	// streams reports whether the client takes more than a response here.
	streams() bool
	// send delivers a notification or request, and reports whether it could.
	send(m *mcp.Message) bool
	// streaming follows upstream.Receiver's Streaming.
	streaming(resumable bool, retry time.Duration)
	// respond delivers the answer to one request.
	respond(a answer)
}

// An answer ends a request.
type answer struct {
	message    *mcp.Message // nil if the client cancelled
	status     int          // over HTTP; zero leaves it to the message
	retryAfter string
}

// A batch gathers the answers to a batch of requests into one array.
type batch struct {
	outlet

	mu      sync.Mutex
	waiting int
	answers []jsontext.Value
}

func (b *batch) respond(a answer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.message != nil {
		b.answers = append(b.answers, a.message.Raw.Clone())
	}
	switch b.waiting--; {
	case b.waiting > 0:
	case b.answers == nil:
		b.outlet.respond(answer{})
	default:
		b.outlet.respond(answer{message: &mcp.Message{Raw: mcp.Array(b.answers)}})
	}
}
