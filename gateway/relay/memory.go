package relay

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/surety-network/surety/gateway/mcp"
)

// memory links a request to the earlier call that it continues.
type memory struct {
	// prefix starts each requestState and request id of this session's making.
	// It tells them from those of another gate behind this one.
	prefix string

	mu        sync.Mutex
	tasks     *simplelru.LRU[string, *Call]    // by task id
	rounds    *simplelru.LRU[round, *Call]     // calls that the server answered with input_required
	questions *simplelru.LRU[round, suspended] // calls that Ask answered with input_required
}

// A round names the request that may follow an input_required result.
type round struct {
	request [sha256.Size]byte // of the method, name and arguments
	state   [sha256.Size]byte // of the requestState
}

// A suspended call waits for the client to bring back a reply. Our requestState
// is only a random name for it, so it cannot be forged, altered or used twice.
type suspended struct {
	state, responses jsontext.Value // the server's own, which the request carried
	origin           *Call
	expires          time.Time
}

// questionKey names our question among inputRequests.
const questionKey = "surety"

func newMemory() *memory {
	// NewLRU fails only for a size below one.
	tasks, _ := simplelru.NewLRU[string, *Call](maxRemembered, nil)
	rounds, _ := simplelru.NewLRU[round, *Call](maxRemembered, nil)
	questions, _ := simplelru.NewLRU[round, suspended](maxRemembered, nil)
	return &memory{prefix: "surety-" + rand.Text()[:8] + "-", tasks: tasks, rounds: rounds, questions: questions}
}

func roundOf(request *mcp.Message, state string) round {
	arguments := request.Arguments.Clone()
	// Numbers stay as written, so that no two values pass as one. On failure, so does the rest.
	_ = arguments.Format(jsontext.ReorderRawObjects(true))
	return round{
		request: sha256.Sum256(fmt.Appendf(nil, "%q%q%s", request.Method, request.Name, []byte(arguments))),
		state:   sha256.Sum256([]byte(state)),
	}
}

// note remembers a call whose response invites another.
func (m *memory) note(c *Call, response *mcp.Message) {
	switch {
	case strings.HasPrefix(c.Request.Method, "tasks/"):
	case response.Task != "":
		m.mu.Lock()
		defer m.mu.Unlock()
		m.tasks.Add(response.Task, c)
	case response.ResultType == mcp.ResultInputRequired:
		next := roundOf(c.Request, mcp.Text(mcp.Get(response.Result, "requestState")))
		m.mu.Lock()
		defer m.mu.Unlock()
		m.rounds.Add(next, c)
	}
}

// suspend remembers a call that is about to be answered with our question, and returns the requestState for it.
func (m *memory) suspend(c *Call) string {
	state := m.prefix + rand.Text()
	next := roundOf(c.Request, state)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.questions.Add(next, suspended{
		state:     mcp.Get(c.Request.Params, "requestState").Clone(),
		responses: mcp.Get(c.Request.Params, "inputResponses").Clone(),
		origin:    c.Origin,
		expires:   time.Now().Add(questionLife),
	})
	return state
}

// recall sets the origin of a new call. If the call brings a reply to our
// question, recall takes that out and puts the server's own state back.
func (m *memory) recall(c *Call) {
	if strings.HasPrefix(c.Request.Method, "tasks/") {
		m.mu.Lock()
		defer m.mu.Unlock()
		c.Origin, _ = m.tasks.Get(c.Request.Name)
		return
	}
	if !c.modern {
		return
	}
	state, responses := mcp.Text(mcp.Get(c.Request.Params, "requestState")), mcp.Get(c.Request.Params, "inputResponses")
	if state == "" && responses == nil {
		return
	}
	key := roundOf(c.Request, state)
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.Origin, _ = m.rounds.Peek(key); m.rounds.Remove(key) || !strings.HasPrefix(state, m.prefix) {
		return
	}
	// With a state that is unknown, used or meant for other arguments, the call starts over.
	was, _ := m.questions.Peek(key)
	if m.questions.Remove(key) && time.Now().Before(was.expires) {
		c.reply = parseReply(mcp.Get(responses, questionKey))
	}
	c.Origin = was.origin
	c.Request = c.Request.With(was.state, "params", "requestState").With(was.responses, "params", "inputResponses")
}
