// Package learning holds the scenarios exchange and tokens. Their nodes are
// real; their agents are called in process, at the desks that any agent sits at.
package learning

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/learner"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
)

const patience = time.Minute

// Exchange shows that trials are sound and short, that liars gain nothing, and that imported experience pays.
func Exchange(p *testnet.Play) {
	seeds := p.SeedsOr(100)
	lab := operator{p, testnet.Must(p.Loopback().Add(p.Ctx))}
	equalCosts(lab, seeds)
	shopTrials(lab, seeds)
	liars(p)
	newcomers(p, seeds)
}

// operator is one node's, in a play.
type operator struct {
	*testnet.Play
	*testnet.Node
}

func (o operator) learner() *learner.Learner { return o.Local.Learner }

func (o operator) shelve(p *pack.Pack) *pack.Pack {
	testnet.Must(o.Local.Packs.Put(p, pack.Deposit{Author: pack.Operator, Listed: true}))
	return p
}

// enrol registers an agent that is only a client.
func (o operator) enrol(name string) examiner.Candidate {
	agent, _, err := o.Local.Registry.Own(string(testnet.Must(o.Register(o.Ctx, name, "")).ID))
	testnet.Check(err)
	return examiner.Candidate{Agent: agent, Operator: true}
}

// unregistered is an agent of the operator's own.
func unregistered() examiner.Candidate { return examiner.Candidate{Operator: true} }

func (o operator) try(who examiner.Candidate, req learner.TrialRequest, agent exam.Agent) (learner.Tried, error) {
	begun, err := o.learner().Begin(o.Ctx, who, req)
	if err != nil {
		return learner.Tried{}, err
	}
	return examiner.Conduct(o.Ctx, &o.Local.Examiner.Desks, begun.ID, agent, examiner.Pace{Concurrency: 1}, o.learner().Finish)
}

// examine has the agent sit as the version that its recipes make it.
func (o operator) examine(who examiner.Candidate, field string, tasks int, agent demo.StandIn) exam.Result {
	e := o.Local.Examiner
	begun := testnet.Must(e.Begin(who, examiner.Request{Field: field, Tasks: tasks, Version: strconv.Itoa(len(agent.Adopted))}))
	return testnet.Must(examiner.Conduct(o.Ctx, &e.Desks, begun.ID, standIn{agent}, examiner.Pace{Concurrency: tasks}, e.Finish))
}

// sees waits until the node holds all of another's feed, and its newest card.
func (o operator) sees(other operator) {
	o.Until("node "+o.Name+" has the feed of "+other.Name, patience, func() bool {
		held, own := o.Local.Feeds.Mark(other.ID), other.Local.Feeds.Mark(other.ID)
		return held.Card && held.Size == own.Size
	})
}

// standIn is the demo agent without its server.
type standIn struct{ demo.StandIn }

func (s standIn) Answer(ctx context.Context, q exam.Question) ([]pack.Answer, error) {
	var recipes []recipe.Recipe
	if q.Recipe != nil {
		recipes = make([]recipe.Recipe, 1)
		if err := json.Unmarshal(q.Recipe, &recipes[0]); err != nil {
			return nil, err
		}
	}
	answer, err := s.StandIn.Answer(ctx, q.Input, recipes...)
	return []pack.Answer{answer}, err
}

// shopPack returns tickets under a name of their own, so that a node's book has nothing on them yet.
func shopPack(seed uint64, tasks int) *pack.Pack {
	p := shop.New(seed).Pack(tasks)
	p.Name = fmt.Sprint("shop-", seed)
	return testnet.Must(pack.New(p.Rules, p.Tasks))
}

// evenPack returns tasks whose mistakes all cost the same, in four categories.
func evenPack(name string, size int) *pack.Pack {
	tasks := make([]pack.Task, size)
	for i := range tasks {
		tasks[i] = pack.Task{Input: jsontext.Value(strconv.Itoa(i)), Correct: "right", Category: strconv.Itoa(i % 4)}
	}
	rules := pack.Rules{Name: name, Currency: shop.Currency, Actions: []string{"right", "wrong"}}
	rules.Budget, rules.WrongHarm, rules.HumanCost, _ = pack.DefaultCosts(rules.Currency)
	return testnet.Must(pack.New(rules, tasks))
}

// coin errs on a fifth of an even pack's tasks, and at another rate with any recipe. Each call is a fresh toss.
type coin struct {
	luck *rand.Rand
	with float64
}

const (
	baseRate            = 0.2
	halves, same, harms = baseRate / 2, baseRate, 1.5 * baseRate
)

func (c coin) Answer(_ context.Context, q exam.Question) ([]pack.Answer, error) {
	rate, action := baseRate, "right"
	if q.Recipe != nil {
		rate = c.with
	}
	if c.luck.Float64() < rate {
		action = "wrong"
	}
	return []pack.Answer{{Action: action}}, nil
}

func objective(format string, args ...any) *recipe.Recipe {
	return &recipe.Recipe{Technique: recipe.Objective, Text: fmt.Sprintf(format, args...)}
}
