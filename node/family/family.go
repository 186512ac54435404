// Package family looks after the agents that other agents hire. At their home
// it registers and supervises them, and at any node it is the stage of the call
// path that holds each to its line.
package family

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/singleflight"

	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/node/steward"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/supervision"
)

// Family is the families of one node.
type Family struct {
	*steward.Steward

	hiring sync.Mutex // so that two children never take the same place
	rounds singleflight.Group
	// maySign is set once the issuer has heard from its peers after a start.
	maySign atomic.Bool
}

func (f *Family) feeds() *feeds.Feeds { return f.Registry.Issuer.Feeds }

// Request asks for a child.
type Request struct {
	Name    string         `json:"name" doc:"Unique on this node."`
	MCPURL  string         `json:"mcp_url,omitzero" maxLength:"2000"`
	DIDLog  string         `json:"did_log,omitzero" doc:"The child's did.jsonl. Without it this node makes and keeps its keys."`
	Lineage jsontext.Value `json:"lineage,omitzero" doc:"The parent's credential about the child. It needs no token."`
	// The grant stands in place of Lineage, for a parent whose keys this node keeps.
	mandate.Grant `json:",inline"`
	Days          float64 `json:"days,omitzero" minimum:"0" doc:"Without lineage: how long the child is hired for. Default 365."`
}

// Hired is a new child.
type Hired struct {
	registry.Registered
	Grant      mandate.Grant     `json:"grant" doc:"With the defaults filled in."`
	State      supervision.State `json:"state"`
	Credential jsontext.Value    `json:"credential" doc:"The node's, which holds the parent's."`
}

// Hire registers a child of one of this node's agents. ByOwner says that the root's owner or the operator asks.
func (f *Family) Hire(ctx context.Context, parent feeds.Agent, req Request, byOwner bool) (out Hired, err error) {
	child, err := f.identify(&req)
	if err == nil && req.Lineage == nil {
		req.Lineage, err = f.sign(parent, child, req)
	}
	if err != nil {
		return out, err
	}
	grant, _, err := mandate.VerifyLineage(req.Lineage, child.SCID, parent.ID, []proof.PublicKey{parent.Key}, time.Now())
	if err != nil {
		return out, problem.Invalid("lineage", "%v", err)
	}
	f.hiring.Lock()
	defer f.hiring.Unlock()
	line, err := f.mayHire(ctx, parent.ID, byOwner)
	if err != nil {
		return out, err
	}
	if out.Grant, err = f.fit(ctx, line, grant); err != nil {
		return out, err
	}
	file := func(tx *store.Tx) (err error) {
		f.maySign.Store(true)
		out.Credential, err = f.Registry.Issuer.Issue(tx, child.SCID, mandate.FiledLineage{ID: child.DID(), Signed: req.Lineage},
			2*mandate.MaxValidity, feed.Entry{Kind: steward.KindLineage, Subject: string(child.SCID)})
		if err == nil {
			out.State, err = f.open(tx, child.SCID, line)
		}
		return err
	}
	out.Registered, err = f.Registry.Register(ctx, registry.Request{
		Name: req.Name, MCPURL: req.MCPURL, DIDLog: req.DIDLog, Hiring: registry.Hiring{Parent: parent.ID, Tokenless: !byOwner, File: file},
	})
	return out, err
}

// identify returns the child's identity, which it makes if the request brings none.
func (f *Family) identify(req *Request) (*did.Identity, error) {
	if req.Lineage != nil && req.DIDLog == "" {
		return nil, problem.Invalid("did_log", "give the log of the child that the lineage names")
	}
	child, err := f.Registry.Identity(req.Name, req.DIDLog)
	if err == nil {
		req.DIDLog = string(child.Bytes())
	}
	return child, err
}

func (f *Family) sign(parent feeds.Agent, child *did.Identity, req Request) ([]byte, error) {
	keys, _, err := f.Lifecycle.Secrets(parent)
	if err != nil {
		return nil, err
	}
	signed, err := req.Sign(child.DID(), parent.ID, keys.Key, time.Now(), mandate.Days(req.Days))
	if err != nil {
		return nil, problem.New(http.StatusUnprocessableEntity, "%v", err)
	}
	return signed, nil
}

// mayHire returns the line of a parent that is fit to hire.
func (f *Family) mayHire(ctx context.Context, parent did.SCID, byOwner bool) (*steward.Line, error) {
	agent, facts, err1 := f.feeds().Agent(parent)
	line, err2 := f.Line(ctx, parent)
	all, err3 := f.feeds().Descendants(agent.Issuer, agent.Root())
	switch err := errors.Join(err1, err2, err3); {
	case err != nil:
		return nil, err
	case facts.Revoked != nil || facts.Suspended != nil:
		return nil, problem.New(http.StatusConflict, "the parent has been stopped by its %s", cmp.Or(facts.Revoked, facts.Suspended))
	case line.Lapse != "":
		return nil, problem.New(http.StatusConflict, "the parent's line does not hold: %s", line.Lapse)
	case len(all) >= maxFamily:
		return nil, problem.New(http.StatusConflict, "a family has at most %d descendants at a time", maxFamily)
	case byOwner:
	case line.Root == nil:
		return nil, problem.New(http.StatusForbidden, "the parent has no mandate, so only its owner can hire for it")
	case doubt(line) != "":
		return nil, problem.New(http.StatusForbidden, "only the owner can hire while %s", doubt(line))
	}
	return line, nil
}

func (f *Family) fit(ctx context.Context, parent *steward.Line, wish mandate.Grant) (mandate.Grant, error) {
	fitted, err := f.FitAnother(ctx, parent, wish)
	switch {
	case err != nil && parent.Grant.Children == nil && parent.Agent.Parent() == "":
		err = problem.New(http.StatusForbidden, "the owner's mandate allows no children: sign one with a section named children")
	case err != nil:
		err = problem.New(http.StatusForbidden, "there is no place for the child: %v", err)
	case fitted.Cuts != nil:
		err = problem.New(http.StatusForbidden, "a child gets no more than its parent may hand down: %s", strings.Join(fitted.Cuts, "; "))
	}
	return fitted.Grant, err
}

// Dismiss revokes a descendant by an order that one of its ancestors has signed.
func (f *Family) Dismiss(ctx context.Context, child feeds.Agent, text string) (lifecycle.Changed, error) {
	order, err := feed.VerifyOrder(text)
	if err != nil {
		return lifecycle.Changed{}, problem.Invalid("order", "%v", err)
	} else if order.Agent != child.ID || order.Action != feed.End {
		return lifecycle.Changed{}, problem.Invalid("order", "it must name this agent, and have the action end")
	}
	for _, id := range child.Ancestors {
		ancestor, facts, err := f.feeds().Agent(id)
		if err != nil {
			return lifecycle.Changed{}, err
		}
		// A suspended agent's key may be a thief's, and a revocation cannot be undone.
		if order.Key == ancestor.Control || order.Key == ancestor.Key && facts.Suspended == nil {
			reason := clip("dismissed by its ancestor " + string(id) + ": " + order.Reason)
			return f.Lifecycle.ByIssuer(ctx, child, lifecycle.Change{Status: "revoked", Reason: strings.TrimSuffix(reason, ": ")})
		}
	}
	return lifecycle.Changed{}, problem.Field(http.StatusForbidden, "order", "it is not signed by the current key of an ancestor in good standing")
}

func clip(reason string) string {
	return strings.ToValidUTF8(reason[:min(len(reason), feed.MaxText)], "")
}

// doubt says who is suspect above, at or beneath an agent, or "".
func doubt(l *steward.Line) string {
	if l.Doubt.Suspect() {
		return "the agent or an ancestor is " + string(l.Doubt)
	}
	if i := slices.IndexFunc(l.Descendants, func(r feeds.Relative) bool { return r.State.Suspect() }); i >= 0 {
		return "its descendant " + string(l.Descendants[i].ID) + " is " + string(l.Descendants[i].State)
	}
	return ""
}
