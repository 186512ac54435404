package testnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/surety-network/surety/testnet/fabric"
)

// A Scenario drives the product and makes claims about what it did.
type Scenario struct {
	Name    string
	Summary string
	Script  func(*Play)
	// Simulated runs the script on a virtual clock, where only Play.Simulated clusters work.
	Simulated bool
}

// Claim is one statement of a scenario, with what was measured.
type Claim struct {
	Name     string `json:"name"`
	Held     bool   `json:"held"`
	Measured string `json:"measured"`
}

// Stage is what a scenario is given to run on.
type Stage struct {
	Seed uint64
	// Seeds is how many seeds or runs a statistical scenario takes; 0 for its own number.
	Seeds   int
	Under   string       // where the play makes its folder; "" for the system's place for temporary files
	Program string       // the surety command
	Log     *slog.Logger // for nodes; nil for none
	// Narrate and Report, if set, hear of each step and each claim as it happens.
	Narrate func(string)
	Report  func(Claim)
}

// Play is one run of a scenario. Only the script's own goroutine may use it.
type Play struct {
	Stage
	Dir  string // an empty folder, removed at the end
	Ctx  context.Context
	Rand *rand.Rand

	claims   []Claim
	clusters int
	cleanups []func() error
}

// Run plays the scenario. An error means that it could not be played to its end.
func (s Scenario) Run(ctx context.Context, stage Stage) (claims []Claim, err error) {
	dir, err := os.MkdirTemp(stage.Under, "surety-testnet-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	play := func(ctx context.Context) {
		p := &Play{Stage: stage, Dir: dir, Ctx: ctx, Rand: rand.New(rand.NewPCG(stage.Seed, 0))}
		err = p.perform(s.Script)
		for _, cleanup := range slices.Backward(p.cleanups) {
			err = errors.Join(err, cleanup())
		}
		claims = p.claims
	}
	if s.Simulated {
		fabric.Simulate(ctx, play)
	} else {
		play(ctx)
	}
	return claims, err
}

func (p *Play) perform(script func(*Play)) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	script(p)
	return nil
}

// failure unwinds a script, so that it can read as a story.
type failure struct{ error }

// Check ends the script if a step that it relies on has failed.
func Check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Must is Check for a step with a result.
func Must[T any](result T, err error) T {
	Check(err)
	return result
}

// Say narrates a step.
func (p *Play) Say(format string, args ...any) {
	if p.Narrate != nil {
		p.Narrate(fmt.Sprintf(format, args...))
	}
}

// Claim records whether a statement held, and the measure by which.
func (p *Play) Claim(name string, held bool, format string, args ...any) {
	Check(p.Ctx.Err())
	c := Claim{Name: name, Held: held, Measured: fmt.Sprintf(format, args...)}
	if p.claims = append(p.claims, c); p.Report != nil {
		p.Report(c)
	}
}

// SeedsOr returns how many seeds to take, given the scenario's own number.
func (p *Play) SeedsOr(own int) int { return cmp.Or(p.Seeds, own) }

// Cleanup runs fn when the play ends, in reverse order.
func (p *Play) Cleanup(fn func() error) { p.cleanups = append(p.cleanups, fn) }

// Loopback returns an empty cluster of nodes in this process, on real sockets.
func (p *Play) Loopback() *Cluster {
	p.clusters++
	c := &Cluster{Dir: filepath.Join(p.Dir, fmt.Sprint("net", p.clusters)), Log: p.Log}
	p.Cleanup(c.Close)
	return c
}

// Processes returns an empty cluster of nodes that are processes of their own.
func (p *Play) Processes() *Cluster {
	c := p.Loopback()
	c.Program = p.Program
	return c
}

// Simulated returns an empty cluster on a simulated network.
func (p *Play) Simulated(latency time.Duration) *Cluster {
	c := p.Loopback()
	c.Fabric = fabric.New(p.Seed, latency)
	return c
}

// Await returns how long it took for a condition to hold, and false if it did not within limit.
func (p *Play) Await(limit time.Duration, holds func() bool) (time.Duration, bool) {
	began := time.Now()
	for !holds() {
		waited := time.Since(began)
		if waited > limit {
			return waited.Round(time.Millisecond), false
		}
		p.Wait(max(2*time.Millisecond, waited/8))
	}
	return time.Since(began).Round(time.Millisecond), true
}

// Until is Await for a step that the script relies on.
func (p *Play) Until(what string, limit time.Duration, holds func() bool) {
	if _, ok := p.Await(limit, holds); !ok {
		Check(fmt.Errorf("waited %s in vain until %s", limit, what))
	}
}

// Wait lets time pass.
func (p *Play) Wait(d time.Duration) {
	select {
	case <-time.After(d):
	case <-p.Ctx.Done():
		Check(p.Ctx.Err())
	}
}
