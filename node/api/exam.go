package api

import (
	"context"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/node/examiner"
)

// ExamRequest asks for a sitting of an agent that the caller runs.
type ExamRequest struct {
	Agent            string `json:"agent,omitzero" maxLength:"1024" doc:"The registered agent that gets the credential."`
	Label            string `json:"label,omitzero" maxLength:"200" doc:"For the operator: what to keep the sittings of an unregistered agent under."`
	examiner.Request `json:",inline"`
}

// Turn is one step at a desk: a reply on the way in, the next question on the way out.
type Turn struct {
	Reply    *exam.Reply    `json:"reply,omitzero"`
	Question *exam.Question `json:"question,omitzero" doc:"Left out at the end."`
}

// withBody is the input of a route under /v1/agents/ID that needs a body.
type withBody[T any] struct {
	AgentRef
	Body T
}

// DeskRef is the input of a route under an open desk.
type DeskRef struct {
	ID string `path:"id" maxLength:"64" doc:"Knowing it is the right to use the desk."`
}

type turnInput struct {
	DeskRef
	Body Turn
}

type examRoutes struct {
	*examiner.Examiner
	sittings *rate.Limiter // each ends in a signature
}

// MountExams adds task packs and exams.
func (a *API) MountExams(e *examiner.Examiner) {
	a.mountFields(e)
	routes := examRoutes{e, rate.NewLimiter(1, 100)}
	Route(a.Public, "POST /v1/agents/{id}/field-exam", "Examine the agent's MCP server on a task pack (owner's token)", routes.fieldExam)
	Route(a.Public, "GET /v1/agents/{id}/progress", "See how far the agent's exams and trials have come (owner's token)", routes.progress)
	Route(a.Public, "POST /v1/exams", "Begin an exam of an agent that the caller runs (owner's token)", routes.begin, Created)
	Route(a.Public, "POST /v1/desks/{id}", "Answer a question of an exam or a trial, and get the next", routes.turn)
	Route(a.Public, "POST /v1/exams/{id}/finish", "End an exam and get its result",
		func(ctx context.Context, in *DeskRef) (exam.Result, error) { return e.Finish(ctx, in.ID) })
}

// candidate returns an agent whose owner or operator is asking, or with no ref one that the operator brings.
func (routes examRoutes) candidate(ctx context.Context, ref string) (who examiner.Candidate, err error) {
	if who.Operator = caller(ctx).admin; ref == "" {
		return who, RequireAdmin(ctx)
	}
	if who.Agent, err = owned(ctx, routes.Registry, ref); err == nil {
		err = allow(ctx, routes.sittings)
	}
	return who, err
}

func (routes examRoutes) fieldExam(ctx context.Context, in *withBody[examiner.Request]) (exam.Result, error) {
	who, err := routes.candidate(ctx, in.ID)
	if err != nil {
		return exam.Result{}, err
	}
	return routes.FieldExam(ctx, who, in.Body)
}

func (routes examRoutes) progress(ctx context.Context, in *AgentRef) (examiner.Progress, error) {
	agent, err := owned(ctx, routes.Registry, in.ID)
	return routes.Desks.Progress(agent.ID), err
}

func (routes examRoutes) begin(ctx context.Context, in *Body[ExamRequest]) (examiner.Begun, error) {
	who, err := routes.candidate(ctx, in.Body.Agent)
	if err != nil {
		return examiner.Begun{}, err
	}
	who.Label = in.Body.Label
	return routes.Begin(who, in.Body.Request)
}

func (routes examRoutes) turn(ctx context.Context, in *turnInput) (next Turn, err error) {
	next.Question, err = routes.Desks.At(in.ID).Turn(ctx, in.Body.Reply)
	return next, err
}
