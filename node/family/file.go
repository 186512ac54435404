package family

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/steward"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/supervision"
)

const files = store.Table[File]("supervision")

// eventSupervision is the journal's event for a change of state.
const eventSupervision journal.Event = "supervision"

var errNoParent = problem.New(http.StatusConflict, "the agent is nobody's descendant")

// File is what a home node keeps on a descendant.
type File struct {
	supervision.Record
	Last    supervision.Round `json:"last_round"`
	Trouble string            `json:"trouble,omitzero" doc:"Why the last round could not be held in full."`
	Due     time.Time         `json:"next_round"`
	Scanned bool              `json:"scanned,omitzero" doc:"Its server has had a first scan."`

	// Revoked is when the node first found it so. Over then follows, and State stays as it was.
	Revoked time.Time         `json:"revoked,omitzero"`
	Over    supervision.State `json:"over,omitzero"`
	Told    supervision.State `json:"published"`
}

// open starts a new child's file. One that follows a suspect starts under
// watch, so that hiring the same helper under a new name gains nothing.
func (f *Family) open(tx *store.Tx, child did.SCID, parent *steward.Line) (supervision.State, error) {
	follows := parent.Doubt.Suspect()
	for _, r := range parent.Descendants {
		earlier, _, err := files.Get(tx, string(r.ID))
		if err != nil {
			return "", err
		}
		follows = follows || earlier.State.Suspect()
	}
	file, err := f.amend(tx, child, func(file *File) {
		if file.Due = time.Now().Add(firstRound); follows {
			file.State, file.Reason = supervision.Watched, "it was hired while a relative was suspect"
		}
	})
	return file.State, err
}

// amend edits a file, and puts a new state in the feed and the journal. While
// the node may not sign, the next sweep does that.
func (f *Family) amend(tx *store.Tx, id did.SCID, edit func(*File)) (File, error) {
	file, found, err := files.Get(tx, string(id))
	if err != nil {
		return file, err
	} else if !found {
		file.State, file.Told = supervision.Trusted, supervision.Trusted
	}
	edit(&file)
	if state := file.shown(); state != file.Told && f.maySign.Load() && f.feeds().Hold() == "" {
		now, reason := time.Now(), clip(file.Reason)
		file.Told, err = state, errors.Join(
			f.Registry.Issuer.Author.Append(tx, now, feed.Entry{Kind: feed.KindSupervise, Subject: string(id), State: state, Reason: reason}),
			f.Keeper.Journal.Append(tx, journal.Entry{Time: now, Event: eventSupervision, Caller: string(id), Decision: string(state), Reason: reason}))
		tx.OnCommit(func() { f.Log.Warn("a descendant is now "+string(state), "agent", id, "reason", reason) })
	}
	return file, errors.Join(err, files.Put(tx, string(id), file))
}

func (file *File) shown() supervision.State { return cmp.Or(file.Over, file.State) }

// change is amend in an update of its own.
func (f *Family) change(ctx context.Context, id did.SCID, edit func(*File)) (file File, err error) {
	err = f.Registry.Issuer.Update(ctx, func(tx *store.Tx) (err error) {
		f.maySign.Store(true)
		file, err = f.amend(tx, id, edit)
		return err
	})
	return file, err
}

// Release is the owner's word that a descendant is to be trusted again or, if
// it is revoked, that its place and its part of the budget are free at once.
func (f *Family) Release(ctx context.Context, agent feeds.Agent) (View, error) {
	_, facts, err := f.feeds().Agent(agent.ID)
	if err != nil {
		return View{}, err
	} else if agent.Parent() == "" {
		return View{}, errNoParent
	}
	_, err = f.change(ctx, agent.ID, func(file *File) {
		file.Record = supervision.Record{State: supervision.Trusted, Reason: "released by its owner"}
		if facts.Revoked != nil {
			file.Over, file.Reason = supervision.Retired, facts.Revoked.Reason
		}
	})
	return f.spread(ctx, agent, err)
}

// spread has peers take a change that went well, and returns the agent as it then stands.
func (f *Family) spread(ctx context.Context, agent feeds.Agent, err error) (View, error) {
	if err != nil {
		return View{}, err
	}
	f.Lifecycle.Network.Confirm(ctx, agent.Issuer)
	return f.View(ctx, agent)
}
