// Package exam puts a pack's tasks to an agent and says what its answers prove.
// The node draws and grades; an agent only ever sees one task at a time.
package exam

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/exchange/pack"
)

// Question is a task without its answer.
type Question struct {
	Number   int            `json:"number"`
	Input    jsontext.Value `json:"input"`
	Fixtures []pack.Fixture `json:"fixtures,omitempty"`
	// Recipe is what the agent is to follow on this task, in a trial.
	Recipe jsontext.Value `json:"recipe,omitzero"`
}

// Reply is what an agent did with a question.
type Reply struct {
	Number  int           `json:"number"`
	Calls   []pack.Answer `json:"calls,omitempty" maxItems:"64"`
	Failure string        `json:"failure,omitzero" doc:"Why the agent did not finish."`
}

// An Agent answers questions, several at once. The calls that it made before an error count.
type Agent interface {
	Answer(ctx context.Context, q Question) ([]pack.Answer, error)
}

// A Desk hands out questions and takes their replies: an exam's sitting, or a trial.
type Desk interface {
	// Turn takes a reply, unless it is nil, and returns the next question, or nil at the end.
	Turn(ctx context.Context, reply *Reply) (*Question, error)
}

// Pace is how an agent is asked. Zero values take the defaults.
type Pace struct {
	Concurrency int
	Timeout     time.Duration
	// Answered, if set, is called after each reply, from any goroutine.
	Answered func()
}

// Put asks an agent all of a desk's questions. An agent's failure is part of its reply, and no error.
func Put(ctx context.Context, desk Desk, agent Agent, pace Pace) error {
	group, ctx := errgroup.WithContext(ctx)
	for range cmp.Or(pace.Concurrency, DefaultConcurrency) {
		group.Go(func() error {
			for reply := (*Reply)(nil); ctx.Err() == nil; {
				q, err := desk.Turn(ctx, reply)
				if reply != nil && pace.Answered != nil {
					pace.Answered()
				}
				if q == nil || err != nil {
					return err
				}
				reply = Ask(ctx, agent, *q, pace.Timeout)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// Ask puts one question to an agent.
func Ask(ctx context.Context, agent Agent, q Question, timeout time.Duration) *Reply {
	timeout = cmp.Or(timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	calls, err := agent.Answer(ctx, q)
	reply := &Reply{Number: q.Number, Calls: calls}
	if err != nil && ctx.Err() != nil {
		reply.Failure = fmt.Sprintf("no answer within %s", timeout)
	} else if err != nil {
		reply.Failure = clip(err.Error())
	}
	return reply
}

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxFailure)], "") }
