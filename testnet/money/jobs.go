package money

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/jobs"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/governed"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust/job"
	"github.com/surety-network/surety/trust/settings"
)

const patience = 30 * time.Second

// Signed returns a node's API for requests that an agent signs.
func Signed(at *testnet.Node, agent *testnet.Agent) *client.Client {
	return at.Client("").As(agent.Key)
}

// Job is a job at a real node. Its methods end the play if a step fails.
type Job struct {
	jobs.Started
	Owner *client.Client
	play  *testnet.Play
}

// Start has an agent's owner order a job.
func Start(p *testnet.Play, agent *testnet.Agent, terms job.Terms) Job {
	owner := agent.Home.Client(agent.Owner.Token)
	return Job{testnet.Must(client.Post[jobs.Started](p.Ctx, owner, client.AgentPath(string(agent.ID), "jobs"), terms)), owner, p}
}

// Post calls one of the job's routes.
func (j Job) Post(as *client.Client, route string, body any) (jobs.Status, error) {
	return client.Post[jobs.Status](j.play.Ctx, as, "/v1/jobs/"+j.ID+"/"+route, body)
}

// Now returns where the job stands.
func (j Job) Now() jobs.Status {
	return testnet.Must(client.Get[jobs.Status](j.play.Ctx, j.Owner, "/v1/jobs/"+j.ID))
}

// Check has a checker re-do the rows that wait.
func (j Job) Check(checker *client.Client, succeeds func(row int) bool) jobs.Status {
	var checks jobs.Checks
	for _, row := range testnet.Must(client.Get[jobs.Sample](j.play.Ctx, checker, "/v1/jobs/"+j.ID+"/sample")).Rows {
		if succeeds(row) {
			checks.Confirmed = append(checks.Confirmed, row)
		} else {
			checks.Failed = append(checks.Failed, row)
		}
	}
	return testnet.Must(j.Post(checker, "verify", checks))
}

// Await waits until the job has counted so many rows, which it does behind the calls.
func (j Job) Await(rows int) jobs.Status {
	j.play.Until("the job has counted its calls", patience, func() bool { return j.Now().Rows >= rows })
	return j.Now()
}

func amount(n int64) *settings.Amount { return &settings.Amount{Decimal: decimal.NewFromInt(n)} }

// office is an agent that looks orders up through its node's gateway, and a checker of another node.
type office struct {
	*testnet.Play
	counter        *governed.Counter
	home           *testnet.Node
	agent, checker *testnet.Agent
	order          string // one that exists
}

func openOffice(p *testnet.Play) office {
	nodes := testnet.Must(p.Loopback().Grow(p.Ctx, 2))
	o := office{Play: p, home: nodes[0], counter: governed.Open(p, shop.New(p.Rand.Uint64()), nodes[0], nodes[0])}
	o.agent, o.checker = testnet.Must(o.home.Register(p.Ctx, "finder", "")), testnet.Must(nodes[1].Register(p.Ctx, "checker", ""))
	o.order = o.counter.Due().Order.ID
	AwaitKnown(p, o.home, o.checker)
	return o
}

// AwaitKnown waits until a node has heard of another's agent.
func AwaitKnown(p *testnet.Play, at *testnet.Node, agent *testnet.Agent) {
	p.Until("one node has heard of another's agent", patience, func() bool {
		_, facts, err := at.Local.Feeds.Agent(agent.ID)
		return err == nil && facts.Listed && !facts.AsOf.IsZero()
	})
}

// lookUp does one row, and reports whether the gateway let it through.
func (o office) lookUp(agent *testnet.Agent, hit bool) bool {
	order := "none"
	if hit {
		order = o.order
	}
	_, err := o.counter.Call(agent, shop.GetOrder, shop.Act{Order: order})
	return err == nil || err.Error() == `there is no order "none"`
}

func lookUps() job.Terms {
	return job.Terms{
		Rows: listRows, Verification: job.ByGateway, Target: "shop", Tool: shop.GetOrder,
		Success: job.Success{Path: "status", Equals: shop.JSON("delivered")}, Price: job.Price{Amount: *amount(2), Currency: shop.Currency},
	}
}

func claimLiveJobs(p *testnet.Play) {
	p.Say("On a real node, an agent works through a list by calls at the gateway.")
	o := openOffice(p)
	o.poorList()
	o.inflatedList()
}

func (o office) poorList() {
	j, rows := Start(o.Play, o.agent, lookUps()), 0
	for rows < 5000 && o.lookUp(o.agent, o.Rand.Float64() < poor) {
		rows++
	}
	s := j.Await(rows)
	o.Claim("the gateway stops the calls of a job that is paused", s.Pause != nil && s.Pause.Cause == job.BelowFloor && s.Rows == rows,
		"%d calls passed, and found %d; the forecast is %.0f to %.0f", rows, s.Found, s.Forecast.Successes.Low, s.Forecast.Successes.High)

	more := jobs.Decision{Action: jobs.Continue, Bounds: job.Bounds{MinRate: new(0.0), MaxSpend: amount(2*int64(rows) + 101)}}
	_, signed := j.Post(Signed(o.home, o.agent), "decision", more)
	_, token := j.Post(o.home.Client(j.AgentToken), "decision", more)
	o.Claim("neither the agent's key nor its token can lift the pause",
		client.Is(signed, http.StatusForbidden) && client.Is(token, http.StatusForbidden) && !o.lookUp(o.agent, true), "%v", signed)

	testnet.Must(j.Post(j.Owner, "decision", more))
	passed := o.rush(16, 10)
	s = j.Await(rows + passed)
	o.Claim("the owner's bound on spending holds under concurrent calls", passed == 50 && s.Pause != nil && s.Pause.Cause == job.OverBudget,
		"%d of 160 calls passed; spent %s of %s", passed, s.Spent, s.Terms.Budget)
	testnet.Must(j.Post(j.Owner, "decision", jobs.Decision{Action: jobs.Stop}))
}

// rush makes calls from several callers at once, and returns how many passed.
func (o office) rush(callers, each int) int {
	var passed atomic.Int64
	var wg sync.WaitGroup
	for range callers {
		wg.Go(func() {
			for range each {
				if o.lookUp(o.agent, true) {
					passed.Add(1)
				}
			}
		})
	}
	wg.Wait()
	return int(passed.Load())
}

func (o office) inflatedList() {
	j := Start(o.Play, o.agent, job.Terms{Rows: listRows, Checker: string(o.checker.ID)})
	s, truth := j.Status, map[int]bool{}
	for s.State == job.Running && s.Rows < listRows/10 {
		batch := job.Progress{From: s.Rows + 1, To: s.Rows + s.NextBatch}
		for row := batch.From; row <= batch.To; row++ {
			if truth[row] = o.Rand.Float64() < poor; truth[row] || row%16 == 0 {
				batch.Found = append(batch.Found, row)
			}
		}
		testnet.Must(j.Post(Signed(o.home, o.agent), "progress", batch))
		s = j.Check(Signed(o.home, o.checker), func(row int) bool { return truth[row] })
	}
	o.Claim("a checker of another node catches inflated reports", s.Inflated && s.Checker == "other_owner",
		"after %d rows, with %d of %d claimed successes unconfirmed", s.Rows, s.Audit.Wrong, s.Audit.Checked)
}
