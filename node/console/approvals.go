package console

import (
	"context"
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
	Requests       []Waiting             `json:"approvals"`
	Next           string                `json:"next,omitzero" doc:"Pass as after for the next page."`
	Allowances     []approvals.Allowance `json:"allowances"`
	NextAllowances string                `json:"allowances_next,omitzero" doc:"Pass as allowances_after for the next page."`
	Callers        callers               `json:"callers"`
}

type queueInput struct {
	After           string `query:"after" maxLength:"200"`
	AllowancesAfter string `query:"allowances_after" maxLength:"200"`
	Whole           string `query:"whole" maxLength:"64" doc:"A request whose arguments to include, however large."`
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
		pending, next, err := approvals.Page(tx, now, true, in.After, approvalsPage)
		if q.Next = next; err != nil {
			return err
		}
		for _, r := range pending {
			if r, err = r.WithArguments(tx); err != nil {
				return err
			}
			q.Requests = append(q.Requests, waiting(r, r.ID == in.Whole))
		}
		q.Allowances, q.NextAllowances, err = approvals.Allowances(tx, now, in.AllowancesAfter, approvalsPage)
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
