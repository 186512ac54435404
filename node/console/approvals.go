package console

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/store"
)

// Waiting is a call that waits. Its arguments are text, since a browser would round their numbers.
type Waiting struct {
	approvals.Request `json:",inline"`
	Text              string `json:"arguments_text,omitzero" doc:"Left out if it is over 16 KiB and was not asked for."`
	Size              int    `json:"arguments_bytes"`
}

// Queue is a page of the calls that wait, oldest first, and one of the allowances.
type Queue struct {
	Requests   []Waiting             `json:"approvals"`
	Waiting    int                   `json:"waiting"`
	Allowances []approvals.Allowance `json:"allowances"`
	Allowed    int                   `json:"allowed"`
	Callers    callers               `json:"callers"`
}

type queueInput struct {
	From           int    `query:"from" minimum:"0" doc:"How many calls to skip."`
	AllowancesFrom int    `query:"allowances_from" minimum:"0"`
	Whole          string `query:"whole" maxLength:"64" doc:"A request whose arguments to include, however large."`
}

// window returns a page of a list. Past its end, as when rows have gone, that is the last page.
func window[T any](list []T, from, size int) []T {
	if from >= len(list) {
		from = max(len(list)-1, 0) / size * size
	}
	return list[from:min(from+size, len(list))]
}

func (v *views) approvals(_ context.Context, in *queueInput) (Queue, error) {
	q, now := Queue{Callers: callers{}}, time.Now()
	err := v.Registry.DB.View(func(tx *store.Tx) error {
		pending, err := approvals.List(tx, now, func(r approvals.Request) bool { return r.State == approvals.Pending })
		if err != nil {
			return err
		}
		for _, r := range window(pending, in.From, approvalsPage) {
			if r, err = r.WithArguments(tx); err != nil {
				return err
			}
			q.Requests = append(q.Requests, waiting(r, r.ID == in.Whole))
		}
		allowed, err := approvals.Allowances(tx, now)
		slices.SortStableFunc(allowed, func(a, b approvals.Allowance) int { return strings.Compare(a.Server, b.Server) })
		q.Waiting, q.Allowed, q.Allowances = len(pending), len(allowed), window(allowed, in.AllowancesFrom, approvalsPage)
		return err
	})
	for _, r := range q.Requests {
		v.name(q.Callers, r.Caller)
	}
	for _, a := range q.Allowances {
		v.name(q.Callers, a.Caller)
	}
	return q, err
}

func waiting(r approvals.Request, whole bool) Waiting {
	arguments := r.Arguments
	r.Arguments = nil
	w := Waiting{Request: r, Size: len(arguments)}
	if w.Size <= maxShown {
		_ = arguments.Format(jsontext.WithIndent("  "), jsontext.SpaceAfterColon(true)) // or they are shown as they came
	}
	if w.Size <= maxShown || whole {
		w.Text = string(arguments)
	}
	return w
}
