package learner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/advice"
	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
)

// series counts trials: the operator's by field, and an owner's by agent.
const series = store.Table[trial.Series]("trial-series")

// TrialRequest asks for a trial of one recipe, or for a sweep.
type TrialRequest struct {
	Field    string         `json:"field" minLength:"1" maxLength:"200" doc:"The pack's id or name."`
	Recipe   *recipe.Recipe `json:"recipe,omitzero"`
	Category string         `json:"category,omitzero" maxLength:"200" doc:"What the recipe is meant for. The trial covers the whole pack."`
	Peer     string         `json:"peer,omitzero" maxLength:"1024" doc:"For the operator, with offer: import a peer's recipe."`
	Offer    canon.CID      `json:"offer,omitzero" maxLength:"100"`
	Sweep    bool           `json:"sweep,omitzero" doc:"Compare the tiers, checkers and the book's best, on the same tasks."`

	Tasks         int     `json:"tasks,omitzero" minimum:"1" maximum:"100000" doc:"At most. Default 1500, or 300 for a sweep."`
	Aim           float64 `json:"aim,omitzero" minimum:"0.01" maximum:"0.9" doc:"The saving to look for, as a share of the cost. Default 0.5."`
	TokenPrice    float64 `json:"token_price,omitzero" minimum:"0" maximum:"1e10" doc:"Of a thousand tokens, for an agent that reports no cost."`
	examiner.Pace `json:",inline"`
}

// Tried is the result of a trial or a sweep.
type Tried struct {
	Field       string         `json:"field"`
	Currency    string         `json:"currency"`
	Recipe      *recipe.Recipe `json:"recipe,omitzero" doc:"The one tried, or the cheapest of a sweep."`
	Trial       *trial.Result  `json:"trial,omitzero"`
	PackNeeded  int            `json:"pack_needed,omitzero" doc:"The size of pack that an undecided trial would take."`
	Sweep       []trial.Row    `json:"sweep,omitempty"`
	trial.Usage `json:",inline"`
	Lesson      canon.CID      `json:"lesson,omitzero" doc:"Its entry in the book."`
	Verdict     jsontext.Value `json:"signed_verdict,omitzero" doc:"On a peer's recipe."`
}

// session is a trial or a sweep under way.
type session struct {
	exam.Desk
	who        examiner.Candidate
	pack       *pack.Pack
	subject    experience.Subject
	source     *experience.Source
	series     string
	assignment canon.CID // if it is the node's own experiment
	reserved   int       // calls, of the consent that was given at
	consented  time.Time
	file       func() (advice.File, error)
}

// Turn implements exam.Desk. It asks nothing more once the owner has withdrawn consent.
func (s *session) Turn(ctx context.Context, reply *exam.Reply) (*exam.Question, error) {
	if s.reserved > 0 {
		if f, err := s.file(); err != nil || f.Terms.Calls == 0 && !f.Consented.Equal(s.consented) {
			return nil, err
		}
	}
	return s.Desk.Turn(ctx, reply)
}

// Begin opens a desk for an agent that its owner will run.
func (l *Learner) Begin(ctx context.Context, who examiner.Candidate, req TrialRequest) (examiner.Begun, error) {
	p, row, err := l.Examiner.Pack(who, req.Field)
	if err != nil {
		return examiner.Begun{}, err
	}
	s := &session{who: who, pack: p, series: "agent/" + string(who.Agent.ID)}
	s.file = func() (advice.File, error) { return l.File(who.Agent) }
	if err := l.choose(ctx, s, req); err != nil {
		return examiner.Begun{}, err
	}
	// An owner can make an agent look as good with a recipe as it likes, so only the operator's trials enter the book.
	common := who.Operator && row.Author == pack.Operator
	if common {
		s.series = "field/" + strings.ToLower(p.Name)
	} else if s.source != nil {
		return examiner.Begun{}, problem.Invalid("field", "a peer's recipe is tried on one of the operator's own packs")
	}
	var size int
	err = l.Issuer.Update(ctx, func(tx *store.Tx) (err error) {
		size, err = l.open(tx, s, req, common)
		return err
	})
	if err != nil {
		return examiner.Begun{}, bookProblem(err)
	}
	id, err := l.Examiner.Desks.Open(who, s, size, req.Timeout())
	return examiner.Begun{ID: id, Tasks: size, Paper: exam.PaperOf(p)}, err
}

// choose settles what is to be tried.
func (l *Learner) choose(ctx context.Context, s *session, req TrialRequest) error {
	s.subject.Topic = experience.Topic{Field: s.pack.Name, Category: req.Category}
	switch imported := req.Peer != "" || req.Offer != ""; {
	case req.Sweep && req.Recipe == nil && !imported:
		return nil
	case req.Sweep || imported == (req.Recipe != nil):
		return problem.Invalid("recipe", "give one of recipe, sweep, or peer with offer")
	case imported && !s.who.Operator:
		return problem.Field(http.StatusForbidden, "peer", "only the operator imports recipes")
	case imported:
		offer, source, err := l.vet(ctx, req.Peer, req.Offer)
		s.subject.Recipe, s.source = offer.Recipe, &source
		if s.subject.Category == "" && slices.ContainsFunc(s.pack.Tasks, func(t pack.Task) bool { return strings.EqualFold(t.Category, offer.Category) }) {
			s.subject.Category = offer.Category
		}
		return err
	}
	s.subject.Recipe = *req.Recipe
	if err := cmp.Or(s.subject.Check(), s.subject.Recipe.Scan()); err != nil {
		return problem.Invalid("recipe", "%v", err)
	}
	return nil
}

func (l *Learner) open(tx *store.Tx, s *session, req TrialRequest, common bool) (size int, err error) {
	file, err := advice.Read(tx, s.who.Agent.ID)
	if err != nil {
		return 0, err
	}
	plan := trial.Plan{Pack: s.pack, Tasks: req.Tasks, TokenPrice: cmp.Or(req.TokenPrice, file.Terms.TokenPrice), Lots: exam.Lots()}
	if req.Sweep {
		recipes, err := sweepOf(tx, s.pack.Name)
		plan.Tasks = allowed(s.who, cmp.Or(plan.Tasks, defaultSweep), 1+len(recipes))
		sweep := trial.NewSweep(plan, recipes)
		s.Desk = sweep
		return sweep.Size(), err
	}
	plan.Tasks = allowed(s.who, cmp.Or(plan.Tasks, trial.DefaultTasks), 2)
	budgeted := s.source != nil && s.who.Agent.ID != ""
	if budgeted {
		if plan.Tasks = min(plan.Tasks, file.Terms.Calls/2); plan.Tasks == 0 {
			return 0, problem.New(http.StatusConflict, "the agent's owner has agreed to no more calls for peers' recipes: see surety trial consent")
		}
	}
	count, _, err := series.Get(tx, s.series)
	t := trial.New(plan, s.subject.Recipe, count.Next(), cmp.Or(req.Aim, trial.DefaultAim))
	if s.Desk, err = t, errors.Join(err, series.Put(tx, s.series, count)); err == nil && budgeted {
		s.reserved, s.consented = t.Size(), file.Consented
		err = advice.Change(tx, s.who.Agent.ID, func(f *advice.File) error {
			f.Terms.Calls -= s.reserved
			return nil
		})
	}
	if err == nil && common {
		s.assignment, err = l.ledger().Assign(tx, s.subject, s.source, experience.Assignment{Trial: true}, time.Now())
	}
	return t.Size(), err
}

func allowed(who examiner.Candidate, tasks, callsEach int) int {
	if who.Operator {
		return tasks
	}
	return min(tasks, maxOwnerCalls/callsEach)
}

func sweepOf(tx *store.Tx, field string) ([]recipe.Recipe, error) {
	recipes := []recipe.Recipe{{Technique: recipe.Checkers}}
	for _, tier := range recipe.Tiers() {
		recipes = append(recipes, recipe.Recipe{Technique: recipe.Tier, Tier: tier})
	}
	lessons, err := experience.Lessons(tx, field, time.Now())
	most := len(recipes) + sweepLessons
	for _, lesson := range lessons {
		if lesson.Status == experience.Proven && len(recipes) < most && !slices.Contains(recipes, lesson.Recipe) {
			recipes = append(recipes, lesson.Recipe)
		}
	}
	return recipes, err
}

// Finish ends a trial or a sweep, and records what it showed.
func (l *Learner) Finish(ctx context.Context, id string) (Tried, error) {
	s, err := examiner.Close[*session](&l.Examiner.Desks, id)
	if err != nil {
		return Tried{}, err
	}
	out, why := s.finish()
	err = l.Issuer.Update(ctx, func(tx *store.Tx) error {
		return errors.Join(s.remember(tx, out.Calls, why), l.settle(tx, s, &out))
	})
	if err == nil && s.source != nil {
		l.imports.forget()
		err = l.rate(s.source.Peer)
	}
	return out, err
}

// finish also says why the agent's owner should take the recipe, if there is a reason.
func (s *session) finish() (out Tried, why string) {
	out = Tried{Field: s.pack.Name, Currency: s.pack.Currency}
	switch desk := s.Desk.(type) {
	case *trial.Sweep:
		out.Sweep, out.Usage = desk.Finish()
		if out.Recipe = out.Sweep[0].Recipe; out.Recipe != nil && !out.Down() {
			s.subject.Recipe, why = *out.Recipe, fmt.Sprintf("it was the cheapest of a sweep on this agent, by an estimated %.4g a task", out.Sweep[0].Saving.Mean)
		}
	case *trial.Trial:
		out.Recipe, out.Trial = &s.subject.Recipe, new(trial.Result)
		if *out.Trial, out.Usage, out.PackNeeded = desk.Finish(); out.Trial.Verdict == trial.Accepted {
			why = fmt.Sprintf("in a trial on this agent it saved %.4g of %.4g a task", out.Trial.Saving.Mean, out.Trial.Cost)
		}
	}
	return out, why
}

// remember gives back the calls that were not used, and keeps a recipe that worked as the agent's next advice.
func (s *session) remember(tx *store.Tx, calls int, why string) error {
	if s.who.Agent.ID == "" {
		return nil
	}
	return advice.Change(tx, s.who.Agent.ID, func(f *advice.File) error {
		if s.reserved > 0 && f.Consented.Equal(s.consented) {
			f.Terms.Calls += s.reserved - calls
		}
		if p := f.In(s.pack.Name); p != nil && why != "" {
			p.Took(advice.Advice{Subject: s.subject, Reason: why, Given: time.Now().UTC()})
		}
		return nil
	})
}

func (l *Learner) settle(tx *store.Tx, s *session, out *Tried) error {
	r := out.Trial
	if r == nil {
		return nil
	}
	count, _, err := series.Get(tx, s.series)
	if r.Verdict == trial.Accepted {
		count.Accepted++
	}
	if err = errors.Join(err, series.Put(tx, s.series, count)); err != nil || s.assignment == "" {
		return err
	}
	if s.source == nil || r.Verdict == trial.Accepted {
		out.Lesson = s.subject.ID()
	}
	if err := l.ledger().SettleTrial(tx, s.assignment, *r, time.Now()); err != nil || s.source == nil {
		return err
	}
	self, _, err := l.Issuer.Author.Signer(tx)
	if err != nil {
		return err
	}
	out.Verdict, err = l.Issuer.Issue(tx, self.SCID, experience.Verdict{
		ID: self.DID(), Source: *s.source, Recipe: s.subject.Recipe.ID(), Assignment: s.assignment,
		Verdict: r.Verdict, Tasks: r.Tasks, Gain: experience.Gain(r.Cost, r.Cost-r.Saving.Mean), Alpha: r.Alpha,
	}, experience.Validity)
	_, noted := experience.ChangePeer(tx, s.source.Peer, func(p *experience.Peer) { p.Tried(s.subject.Recipe.ID(), r.Verdict) })
	return errors.Join(err, noted)
}

// Try puts a whole trial or sweep to an agent's server.
func (l *Learner) Try(ctx context.Context, who examiner.Candidate, req TrialRequest) (Tried, error) {
	p, _, err := l.Examiner.Pack(who, req.Field)
	if err != nil {
		return Tried{}, err
	}
	server, err := l.Examiner.Reach(ctx, who.Agent, p)
	if err != nil {
		return Tried{}, err
	}
	defer server.Close()
	if err := server.TakesRecipes(); err != nil {
		return Tried{}, problem.New(http.StatusUnprocessableEntity, "%v", err)
	}
	begun, err := l.Begin(ctx, who, req)
	if err != nil {
		return Tried{}, err
	}
	return examiner.Conduct(ctx, &l.Examiner.Desks, begun.ID, server, req.Pace, l.Finish)
}
