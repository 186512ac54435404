package api

import (
	"context"
	"slices"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/exchange/advice"
	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/learner"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
)

// TrialRequest asks for a trial of an agent that the caller runs.
type TrialRequest struct {
	Agent                string `json:"agent,omitzero" maxLength:"1024" doc:"Only the operator may leave it out."`
	learner.TrialRequest `json:",inline"`
}

// NoteRequest puts a recipe in the book.
type NoteRequest struct {
	experience.Subject `json:",inline"`
	Reports            int `json:"reports,omitzero" minimum:"0" maximum:"1000000" doc:"How often it is said to have worked."`
}

// ShareRequest names entries of the book to offer.
type ShareRequest struct {
	Lessons []canon.CID `json:"lessons,omitempty" maxItems:"2000" doc:"Default: all that are proven."`
}

// Sharers is a page of the peers that share their experience.
type Sharers struct {
	Peers []learner.Peer `json:"peers"`
	Next  did.SCID       `json:"next,omitzero" doc:"Pass as after for the next page."`
}

// Offers is what one peer shares.
type Offers struct {
	Offers []learner.Offer `json:"offers"`
}

// InField is the input of a route that may be narrowed to one field.
type InField struct {
	Field string `query:"field" maxLength:"200" doc:"The name of a pack."`
}

type adviceInput struct {
	AgentRef
	InField
}

type bookInput struct {
	InField
	Stretch
}

type lessonRef struct {
	ID canon.CID `path:"id" maxLength:"100"`
}

// MountLearning adds trials, advice and the experience book.
func (a *API) MountLearning(l *learner.Learner) {
	routes, questions := examRoutes{l.Examiner, rate.NewLimiter(1, 100)}, rate.NewLimiter(20, 200)
	const owners = " (owner's token)"
	Route(a.Public, "GET /v1/agents/{id}/advice", "Get what would lower the agent's cost"+owners, advises(l, questions, l.Advise))
	Route(a.Public, "GET /v1/agents/{id}/descendant-advice", "Get who should do each category of its work"+owners, advises(l, questions, l.Staff))
	Route(a.Public, "GET /v1/agents/{id}/orchestrator-advice", "Get which other nodes could help"+owners, advises(l, questions, l.Refer))
	Route(a.Public, "GET /v1/agents/{id}/signals", "Get what its traffic suggests"+owners, advises(l, questions, l.Signals))
	Route(a.Public, "POST /v1/agents/{id}/trial-consent", "Allow so many calls for trying peers' recipes"+owners, forOwner(l.Examiner.Registry, questions, l.Consent))
	Route(a.Public, "GET /v1/agents/{id}/trial-consent", "Get what is left of those calls"+owners,
		advises(l, questions, func(_ context.Context, agent feeds.Agent, _ string) (advice.Terms, error) {
			file, err := l.File(agent)
			return file.Terms, err
		}))
	Route(a.Public, "POST /v1/agents/{id}/trials", "Try a recipe on the agent's MCP server"+owners,
		func(ctx context.Context, in *withBody[learner.TrialRequest]) (learner.Tried, error) {
			who, err := routes.candidate(ctx, in.ID)
			if err != nil {
				return learner.Tried{}, err
			}
			return l.Try(ctx, who, in.Body)
		})
	Route(a.Public, "POST /v1/trials", "Begin a trial of an agent that the caller runs"+owners,
		func(ctx context.Context, in *Body[TrialRequest]) (examiner.Begun, error) {
			who, err := routes.candidate(ctx, in.Body.Agent)
			if err != nil {
				return examiner.Begun{}, err
			}
			return l.Begin(ctx, who, in.Body.TrialRequest)
		}, Created)
	Route(a.Public, "POST /v1/trials/{id}/finish", "End a trial and get its verdict",
		func(ctx context.Context, in *DeskRef) (learner.Tried, error) { return l.Finish(ctx, in.ID) })
	a.mountExperience(l)
}

func advises[Out any](l *learner.Learner, allowance *rate.Limiter, run func(context.Context, feeds.Agent, string) (Out, error)) func(context.Context, *adviceInput) (Out, error) {
	handle := forOwner(l.Examiner.Registry, allowance, run)
	return func(ctx context.Context, in *adviceInput) (Out, error) {
		return handle(ctx, &about[string]{AgentRef: in.AgentRef, Body: &in.Field})
	}
}

func (a *API) mountExperience(l *learner.Learner) {
	Route(a.Admin, "GET /v1/experience", "Read a page of the experience book", func(ctx context.Context, in *bookInput) (learner.Book, error) {
		return l.Page(ctx, in.Field, canon.CID(in.After), in.Limit)
	})
	Route(a.Admin, "POST /v1/experience", "Put an unproven recipe in the book",
		func(_ context.Context, in *Body[NoteRequest]) (experience.Lesson, error) {
			return l.Note(in.Body.Subject, in.Body.Reports)
		})
	Route(a.Admin, "POST /v1/experience/lessons/{id}/withdraw", "Withdraw a recipe, here and from those who took it",
		func(ctx context.Context, in *lessonRef) (experience.Lesson, error) { return l.Withdraw(ctx, in.ID) })
	Route(a.Admin, "POST /v1/experience/share", "Offer proven recipes, and publish the track record",
		func(ctx context.Context, in *Body[ShareRequest]) (learner.Sharing, error) {
			return l.Share(ctx, in.Body.Lessons)
		})
	Route(a.Admin, "POST /v1/experience/unshare", "Stop publishing the track record and answering audits",
		func(ctx context.Context, _ *struct{}) (learner.Sharing, error) { return l.Switch(ctx, false) })
	Route(a.Admin, "GET /v1/experience/track-record", "Get the node's own track record",
		func(context.Context, *struct{}) (learner.Sharing, error) { return l.Sharing() })
	Route(a.Admin, "GET /v1/experience/peers", "List the peers that share, by standing", func(_ context.Context, in *Stretch) (page Sharers, err error) {
		peers, err := l.Peers()
		page.Peers = peers[1+slices.IndexFunc(peers, func(p learner.Peer) bool { return string(p.ID) == in.After }):]
		if len(page.Peers) > in.Limit {
			page.Peers, page.Next = page.Peers[:in.Limit], page.Peers[in.Limit-1].ID
		}
		return page, err
	})
	Route(a.Admin, "POST /v1/experience/peers/{id}/audit", "Audit a peer's track record",
		func(ctx context.Context, in *nodeRef) (learner.Peer, error) { return l.Audit(ctx, in.ID) })
	Route(a.Admin, "GET /v1/experience/peers/{id}/offers", "List the recipes that a peer shares", func(ctx context.Context, in *nodeRef) (Offers, error) {
		offers, err := l.Offers(ctx, in.ID)
		return Offers{offers}, err
	})
}
