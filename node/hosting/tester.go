package hosting

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/scan"
)

const (
	defaultTasks       = 30
	taskTime           = 20 * time.Second
	testTime           = 5 * time.Minute
	evaluationValidity = 30 * 24 * time.Hour
)

// Tester calls an agent's server as any caller would: signed, through the gateway.
type Tester struct {
	Registry *registry.Registry
	Gateway  *expose.Gateway
}

// Test asks for a test.
type Test struct {
	Suite string `json:"suite,omitzero" enum:"mcp" doc:"The one suite checks that the server keeps to MCP and to its own schemas."`
	Tasks int    `json:"tasks,omitzero" minimum:"1" maximum:"200" doc:"Default 30."`
	Seed  uint64 `json:"seed,omitzero" doc:"Default: a random one."`
}

// Tested is the answer to a Test.
type Tested struct {
	Result     Result         `json:"result"`
	Credential jsontext.Value `json:"credential"`
}

// Result is how a server did.
type Result struct {
	Score
	Overall    float64          `json:"overall" doc:"The share of tasks passed."`
	Categories map[string]Score `json:"categories"`
	Latency    float64          `json:"latency_ms" doc:"The median."`
	Failures   []Failure        `json:"failures"`
}

// Score counts tasks.
type Score struct {
	Tasks  int `json:"tasks"`
	Passed int `json:"passed"`
}

// Failure is a task that was not passed.
type Failure struct {
	Category  string         `json:"category"`
	Tool      string         `json:"tool,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Reason    string         `json:"reason"`
}

// Run tests an agent and certifies the result. It calls only tools that are reads.
func (t Tester) Run(ctx context.Context, agent feeds.Agent, test Test) (out Tested, err error) {
	hosted, err := t.Registry.Hosted(agent)
	if err != nil {
		return out, err
	}
	tester, err := t.Registry.Tester(ctx)
	if err != nil {
		return out, err
	}
	testing, cancel := context.WithTimeout(ctx, testTime)
	defer cancel()
	client, hangUp, err := t.connect(testing, agent, tester)
	if err != nil {
		return out, problem.New(http.StatusUnprocessableEntity, "not tested: %v", err)
	}
	defer hangUp()
	raw, err1 := client.Tools(testing)
	tools, err2 := scan.ParseTools(raw)
	if err := errors.Join(err1, err2); err != nil {
		return out, problem.New(http.StatusUnprocessableEntity, "not tested: %v", err)
	}
	random := rand.New(rand.NewPCG(cmp.Or(test.Seed, rand.Uint64()), 0))
	out.Result = play(testing, client, plan(tools, hosted.Tools, cmp.Or(test.Tasks, defaultTasks), random))
	out.Credential, err = t.Registry.Certify(ctx, agent, trust.Evaluation{
		ID: agent.DID, Suite: "mcp", Tester: tester.KeyID, Tasks: out.Result.Tasks, Passed: out.Result.Passed, Fingerprint: scan.Fingerprint(tools),
	}, evaluationValidity)
	return out, err
}

// connect reaches the gateway on a port of its own, since the node may have
// none, or be unable to reach its public URL.
func (t Tester) connect(ctx context.Context, agent feeds.Agent, as keys.Agent) (client *upstream.Client, hangUp func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	mux, transport := http.NewServeMux(), &http.Transport{}
	mux.Handle(expose.Pattern, t.Gateway)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: taskTime}
	go server.Serve(listener) //nolint:errcheck // It ends with Close.
	signing := &http.Client{Transport: &httpsig.Transport{KeyID: as.KeyID, Key: as.Key.Ed25519(), Base: transport}}
	client, err = upstream.Connect(ctx, upstream.Server{URL: "http://" + listener.Addr().String() + "/gw/" + string(agent.ID) + "/mcp", Client: signing})
	if err != nil {
		return nil, nil, errors.Join(err, server.Close())
	}
	return client, func() { client.Close(); server.Close() }, nil
}

func play(ctx context.Context, client *upstream.Client, tasks []task) Result {
	r := Result{Categories: map[string]Score{}}
	var latencies []time.Duration
	for _, task := range tasks {
		limited, cancel := context.WithTimeout(ctx, taskTime)
		began := time.Now()
		err := task.run(limited, client)
		cancel()
		latencies = append(latencies, time.Since(began))
		score := r.Categories[task.Category]
		score.Tasks, r.Tasks = score.Tasks+1, r.Tasks+1
		if err == nil {
			score.Passed, r.Passed = score.Passed+1, r.Passed+1
		} else {
			task.Reason = err.Error()
			r.Failures = append(r.Failures, task.Failure)
		}
		r.Categories[task.Category] = score
	}
	slices.Sort(latencies)
	r.Overall, r.Latency = float64(r.Passed)/float64(r.Tasks), float64(latencies[len(latencies)/2].Microseconds())/1000
	return r
}
