package api

import (
	"context"
	"net/http"
	"time"

	"github.com/surety-network/surety/gateway/journal"
)

// JournalPage is the end of the journal.
type JournalPage struct {
	Entries []journal.Numbered `json:"entries"`
}

type latestInput struct {
	Last uint64 `query:"last" minimum:"1" maximum:"10000" default:"50"`
}

type reportInput struct {
	Since time.Time `query:"since" doc:"Default: seven days ago."`
}

type receiptInput struct {
	N uint64 `path:"n" doc:"The entry's number, from 1."`
}

func (a *API) mountJournal(j *journal.Journal) {
	Route(a.Admin, "GET /v1/admin/journal", "List the journal's latest entries",
		func(_ context.Context, in *latestInput) (page JournalPage, err error) {
			page.Entries, err = j.Latest(in.Last)
			return page, err
		})
	Route(a.Admin, "GET /v1/admin/journal/verify", "Check the whole journal",
		func(context.Context, *struct{}) (journal.Verdict, error) { return j.Verify() })
	Route(a.Admin, "GET /v1/admin/journal/report", "Sum up the journal, and propose budgets",
		func(ctx context.Context, in *reportInput) (journal.Report, error) {
			if in.Since.IsZero() {
				in.Since = time.Now().Add(-journal.ReportSpan)
			}
			return j.Report(ctx, in.Since)
		})
	Route(a.Admin, "GET /v1/admin/journal/receipts/{n}", "Get the proof of one entry",
		func(_ context.Context, in *receiptInput) (journal.Receipt, error) {
			receipt, err := j.Receipt(in.N, time.Now())
			return receipt, gateProblem(err)
		})
	a.Mux.Handle("GET /v1/admin/journal/export", adminOnly(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/jsonl")
		// After the first line, a failure can only show as a tail that does not verify.
		if err := j.Export(w, time.Now()); err != nil {
			writeProblem(w, asProblem(r.Context(), err))
		}
	})))
}
