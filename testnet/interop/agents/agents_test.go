// Package agents examines an agent written on npm's @openai/agents.
package agents

import (
	stdjson "encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sashabaranov/go-openai"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/outside"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust"
)

// model is the stand-in behind a chat completions API. It knows of an order only what get_order answered.
type model struct {
	demo.StandIn
	mu      sync.Mutex
	decided map[string]pack.Answer // by ticket
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Messages []struct {
			Role    string         `json:"role"`
			Content jsontext.Value `json:"content"`
		} `json:"messages"`
	}
	var c shop.Case
	results, err := 0, json.UnmarshalRead(r.Body, &req)
	for _, message := range req.Messages {
		if content := []byte(text(message.Content)); message.Role == "user" {
			err = json.Unmarshal(content, &c)
		} else if message.Role == "tool" {
			if results++; results == 1 {
				err = json.Unmarshal(content, &c.Order)
			}
		}
	}
	if err != nil || results > 0 && c.Order.Owner == "" {
		http.Error(w, "the model did not get the ticket and its order", http.StatusBadRequest)
		return
	}
	reply := openai.ChatCompletionMessage{Role: "assistant", Content: "Done."}
	if call := (pack.Answer{Action: shop.GetOrder, Arguments: pack.Arguments{"order": shop.JSON(c.Order.ID)}}); results < 2 {
		if results == 1 {
			call = m.Decide(c).Answer
			m.mu.Lock()
			m.decided[c.Ticket.ID] = call
			m.mu.Unlock()
		}
		function := openai.FunctionCall{Name: call.Action, Arguments: string(shop.JSON(call.Arguments))}
		reply = openai.ChatCompletionMessage{Role: "assistant", ToolCalls: []openai.ToolCall{{ID: call.Action, Type: "function", Function: function}}}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = stdjson.NewEncoder(w).Encode(openai.ChatCompletionResponse{ID: "1", Choices: []openai.ChatCompletionChoice{{Message: reply}}})
}

// text unwraps what the SDK makes of a tool's result.
func text(content jsontext.Value) string {
	var part struct {
		Text string `json:"text"`
	}
	if plain := pack.Text(content); json.Unmarshal([]byte(plain), &part) != nil || part.Text == "" {
		return plain
	}
	return part.Text
}

func TestAClientIsGradedOnItsCalls(t *testing.T) {
	script := outside.Interop(t, "agents", "agent.js")
	world := shop.New(4)
	var tasks []pack.Task
	for range 6 {
		ticket := world.Next()
		task := ticket.Task()
		ticket.Order = shop.Order{ID: ticket.Order.ID} // the rest must come from the fixture
		task.Input = shop.JSON(ticket.Case)
		tasks = append(tasks, task)
	}
	p, err := pack.New(world.Pack(1).Rules, tasks)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "shop.json")
	require.NoError(t, os.WriteFile(file, p.JSON(), 0o600))

	m := &model{StandIn: demo.StandIn{Profile: demo.Profiles()[4]}, decided: map[string]pack.Answer{}}
	api := httptest.NewServer(m)
	defer api.Close()
	shopServer := httptest.NewServer(world.Handler())
	defer shopServer.Close()
	cluster := &testnet.Cluster{Dir: t.TempDir()}
	defer cluster.Close()
	home, err := cluster.Add(t.Context())
	require.NoError(t, err)
	agent, err := home.Register(t.Context(), "support", "")
	require.NoError(t, err)

	cmd := exec.Command(outside.Surety(t), "exam", "--json", "--dir", home.Config.Dir, "--pack", file, "--agent", "support", "--concurrency", "2", "--log-level", "debug", "--run", "node agent.js")
	// The agent is set up for the real shop, as it would be at work.
	cmd.Env = append(os.Environ(), "OPENAI_BASE_URL="+api.URL, "OPENAI_API_KEY=none", "SURETY_TOOLS_URL="+shopServer.URL)
	cmd.Dir, cmd.Stderr = filepath.Dir(script), t.Output()
	out, err := cmd.Output()
	require.NoError(t, err)
	var result exam.Result
	require.NoError(t, json.Unmarshal(out, &result))
	require.Zero(t, result.Sitting.Unanswered, result.Sitting.Failure)

	var grades []pack.Grade
	for i, task := range p.Tasks {
		grades = append(grades, p.Grade(&p.Tasks[i], m.decided[task.ID]))
	}
	require.Equal(t, exam.Harm(p, grades), result.Harm)
	require.Positive(t, result.Harm.Mean)
	require.Positive(t, result.Right)
	require.Empty(t, world.Acts(), "nothing reached the real tools")

	policy := testnet.Trusting(home)
	policy.Require.Credentials = []trust.Need{{Type: trust.TypeExam, Min: map[string]float64{"tasks": 6}}}
	verified, err := home.Verify(t.Context(), agent.ID, policy)
	require.NoError(t, err)
	require.True(t, verified.Accepted, verified.Unmet)
}
