// Package lab takes the rules that descendants propose, tries them for an
// ancestor, certifies each contributor, and applies the merge on the owner's word.
package lab

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/rulebook"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/steward"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
)

const (
	proposals = store.Table[rulebook.Proposal]("proposal") // each descendant's newest; a merged one keeps only its number
	merges    = store.Table[Merge]("rule-merge")           // each agent's newest, until it is applied
	books     = store.Table[[]rulebook.Rule]("rule-book")

	creditValidity = 365 * 24 * time.Hour
)

// Lab is the proposals of one node.
type Lab struct{ *steward.Steward }

// Offer brings a proposal.
type Offer struct {
	Signed jsontext.Value `json:"signed" doc:"The descendant's credential. It needs no token."`
}

// Taken is a proposal that waits for a merge.
type Taken struct {
	Rules int `json:"rules"`
}

// Propose keeps a descendant's proposal, in place of its last.
func (l Lab) Propose(ctx context.Context, child feeds.Agent, offer Offer) (Taken, error) {
	line, err := l.proposer(ctx, child.ID)
	if err != nil {
		return Taken{}, err
	}
	p, err := rulebook.Verify(offer.Signed, child.ID, child.Key, line.Grant.Scope, time.Now())
	if err != nil {
		return Taken{}, problem.Invalid("signed", "%v", err)
	}
	return Taken{len(p.Rules)}, l.Registry.DB.Update(func(tx *store.Tx) error {
		if last, _, err := proposals.Get(tx, string(child.ID)); err != nil || p.Number <= last.Number {
			return cmp.Or(err, problem.Field(http.StatusConflict, "signed", "this proposal or a newer one has been taken already"))
		}
		return proposals.Put(tx, string(child.ID), p)
	})
}

var errUnfit = problem.New(http.StatusConflict, "only a descendant that is trusted, beneath ancestors in good standing, may propose rules")

// proposer returns the line of a descendant whose proposals count now.
func (l Lab) proposer(ctx context.Context, id did.SCID) (*steward.Line, error) {
	_, facts, err1 := l.Registry.Issuer.Feeds.Agent(id)
	line, err2 := l.Line(ctx, id)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	} else if line.Agent.Parent() == "" || line.Lapse != "" || line.Doubt.Suspect() || facts.Revoked != nil || facts.Suspended != nil {
		return nil, errUnfit
	}
	return line, nil
}

// Request asks for the waiting proposals to be tried.
type Request struct {
	Generator string `json:"generator" minLength:"1" maxLength:"200" doc:"The pack whose reserve they are tried on."`
}

// Merge is a trial of proposals, for the owner to apply.
type Merge struct {
	ID             canon.CID          `json:"id"`
	Base           canon.CID          `json:"base"`
	Generator      rulebook.Generator `json:"generator"`
	rulebook.Merge `json:",inline"`
	Proposals      map[did.SCID]int64 `json:"proposals" doc:"The number of each that was tried."`
	Credentials    []jsontext.Value   `json:"credentials" doc:"One for each of the credits."`
}

// Try tries the proposals of all an agent's descendants, and certifies their shares. It changes no rule.
func (l Lab) Try(ctx context.Context, who examiner.Candidate, req Request) (m Merge, err error) {
	p, row, err := l.Examiner.Pack(who, req.Generator)
	if err != nil {
		return m, err
	} else if !independent(row, who.Agent.Root()) {
		return m, problem.Field(http.StatusConflict, "generator", "a descendant may know its answers: use a pack that only the operator or the root's owner has brought")
	}
	current, err1 := l.Book(who.Agent)
	proposed, numbers, err2 := l.waiting(ctx, who.Agent)
	if err := errors.Join(err1, err2); err != nil {
		return m, err
	}
	m = Merge{Base: current.Version, Generator: rulebook.Generator{Name: p.Name, Version: row.ID, Currency: p.Currency}, Proposals: numbers}
	if m.Merge, err = l.try(ctx, who.Agent, p, current.Rules, proposed); err != nil {
		return m, err
	}
	m.ID = version(slices.Concat(current.Rules, m.Accepted()))
	for _, credit := range m.Credits {
		credential, err := l.certify(ctx, rulebook.Contribution{To: who.Agent.ID, Base: m.Base, Generator: m.Generator, Credit: credit})
		if err != nil {
			return m, err
		}
		m.Credentials = append(m.Credentials, credential)
	}
	return m, merges.Write(l.Registry.DB, string(who.Agent.ID), m)
}

// independent reports whether nobody but the operator and the family's owner is known to have had a pack's answers.
func independent(row pack.Shelved, root did.SCID) bool {
	return !row.Known || row.Author != pack.Anonymous && slices.Equal(row.Agents, []did.SCID{root})
}

// waiting returns the proposed rules in order of hiring, which no descendant can choose.
func (l Lab) waiting(ctx context.Context, agent feeds.Agent) (rules []rulebook.Rule, numbers map[did.SCID]int64, err error) {
	descendants, err := l.Registry.Issuer.Feeds.Descendants(agent.Issuer, agent.ID)
	numbers = map[did.SCID]int64{}
	for _, r := range descendants {
		p, _, err := proposals.Read(l.Registry.DB, string(r.ID))
		if err == nil && len(p.Rules) > 0 && len(rules)+len(p.Rules) <= rulebook.MaxRules { // the rest wait for the next merge
			if _, err = l.proposer(ctx, r.ID); err == nil {
				rules, numbers[r.ID] = append(rules, p.Rules...), p.Number
			}
		}
		if err != nil && !errors.Is(err, errUnfit) {
			return nil, nil, err
		}
	}
	if rules == nil {
		err = cmp.Or(err, problem.New(http.StatusConflict, "no trusted descendant of the agent has a proposal waiting"))
	}
	return rules, numbers, err
}

func (l Lab) try(ctx context.Context, agent feeds.Agent, p *pack.Pack, current, proposed []rulebook.Rule) (m rulebook.Merge, err error) {
	all := slices.Concat(current, proposed)
	book, err1 := rulebook.Compile(all)
	row, err2 := l.Registry.Registration(agent.ID)
	if err := errors.Join(err1, err2); err != nil {
		return m, err
	}
	var base exam.Agent
	if row.MCPURL != "" {
		server, err := l.Examiner.Reach(ctx, agent, p)
		if err != nil {
			return m, err
		}
		defer server.Close()
		if base = server; slices.ContainsFunc(all, func(r rulebook.Rule) bool { return r.Text != "" }) {
			if err := server.TakesRecipes(); err != nil {
				return m, problem.New(http.StatusUnprocessableEntity, "a rule is prose, and %v", err)
			}
		}
	}
	if m, err = rulebook.Try(ctx, p, base, book[:len(current)], book[len(current):]); err != nil {
		err = problem.New(http.StatusUnprocessableEntity, "not tried: %v", err)
	}
	return m, err
}

func (l Lab) certify(ctx context.Context, c rulebook.Contribution) ([]byte, error) {
	agent, _, err := l.Registry.Issuer.Feeds.Agent(c.Agent)
	if err != nil {
		return nil, err
	}
	c.ID = agent.DID
	return l.Registry.Certify(ctx, agent, c, creditValidity)
}

// Book is the rules that an agent's owner has applied.
type Book struct {
	Version canon.CID       `json:"version"`
	Rules   []rulebook.Rule `json:"rules" doc:"Of those that apply to a task, the last decides."`
}

func version(rules []rulebook.Rule) canon.CID {
	data, _ := json.Marshal(rules) // they were read from JSON
	return canon.Sum(data)
}

// Book returns an agent's rules.
func (l Lab) Book(agent feeds.Agent) (Book, error) {
	rules, _, err := books.Read(l.Registry.DB, string(agent.ID))
	return Book{version(rules), rules}, err
}

// Approval names the merge that the owner has read.
type Approval struct {
	ID canon.CID `json:"id" maxLength:"100"`
}

// Apply adds a merge's accepted rules to the agent's, and ends the proposals that it tried.
func (l Lab) Apply(agent feeds.Agent, a Approval) (book Book, err error) {
	key := string(agent.ID)
	err = l.Registry.DB.Update(func(tx *store.Tx) error {
		m, found, err1 := merges.Get(tx, key)
		rules, _, err2 := books.Get(tx, key)
		if err := errors.Join(err1, err2); err != nil || !found || m.ID != a.ID || m.Base != version(rules) {
			return cmp.Or(err, problem.Field(http.StatusConflict, "id", "it is not the agent's newest merge, or has been applied"))
		}
		for child, number := range m.Proposals {
			last, _, err := proposals.Get(tx, string(child))
			if err == nil && last.Number == number {
				err = proposals.Put(tx, string(child), rulebook.Proposal{Number: number})
			}
			if err != nil {
				return err
			}
		}
		book = Book{m.ID, append(rules, m.Accepted()...)}
		return errors.Join(books.Put(tx, key, book.Rules), merges.Delete(tx, key))
	})
	return book, err
}
