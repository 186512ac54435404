package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/wrap"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/settings"
)

const journalPath = "/v1/admin/journal"

func (a *app) journalCommand() *cobra.Command {
	var last uint64
	cmd := &cobra.Command{
		Use: "journal", Short: "Read, check and export the record of every call", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			page, err := client.Get[api.JournalPage](cmd.Context(), a.node(), fmt.Sprint(journalPath, "?last=", last))
			if err != nil {
				return err
			}
			return a.show(page, func() { a.printEntries(page.Entries) })
		},
	}
	cmd.Flags().Uint64VarP(&last, "last", "n", 30, "show the last `N` entries")
	cmd.AddCommand(a.journalVerifyCommand(), a.journalReportCommand(), a.journalExportCommand(), &cobra.Command{
		Use: "receipt N", Short: "Print the proof of one entry, which shows no other", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			receipt, err := a.node().Raw(cmd.Context(), http.MethodGet, journalPath+"/receipts/"+url.PathEscape(args[0]), nil)
			if err == nil {
				_, err = a.out.Write(receipt)
			}
			return err
		},
	})
	return a.withNode(cmd)
}

func (a *app) printEntries(entries []journal.Numbered) {
	var rows [][]string
	header := []string{"n", "time", "event", "server", "tool", "result", "reason"}
	named := slices.ContainsFunc(entries, func(e journal.Numbered) bool { return e.Caller != "" })
	if named {
		header = slices.Insert(header, 3, "caller")
	}
	for _, e := range entries {
		what := strings.Fields(strings.Join(append([]string{e.Decision, e.Outcome}, e.Flags...), " "))
		reason, _, _ := strings.Cut(e.Reason, ". ")
		row := []string{strconv.FormatUint(e.N, 10), e.Time.Local().Format(time.DateTime), string(e.Event), e.Server, e.Tool, strings.Join(what, ", "), reason}
		if id, _ := did.ParseSCID(e.Caller); named { // the id is what `surety block` takes, at half the width
			row = slices.Insert(row, 3, cmp.Or(string(id), e.Caller))
		}
		rows = append(rows, row)
	}
	if rows == nil {
		a.say("The journal is empty.")
		return
	}
	a.table(header, rows)
}

func (a *app) journalVerifyCommand() *cobra.Command {
	var signer string
	cmd := &cobra.Command{
		Use: "verify [FILE]", Short: "Check the journal, or an export or a receipt of any node", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var v journal.Verdict
			switch {
			case len(args) > 0:
				v, err = verifyJournalFile(args[0], signer)
			case signer != "":
				err = errors.New("--signer is for a FILE")
			default:
				v, err = client.Get[journal.Verdict](cmd.Context(), a.node(), journalPath+"/verify")
			}
			if err == nil {
				err = a.show(v, func() { a.printJournalVerdict(v) })
			}
			return verdict(err, v.OK)
		},
	}
	cmd.Flags().StringVar(&signer, "signer", "", "`DID` of the node that must have signed the file")
	return cmd
}

func verifyJournalFile(path, signer string) (v journal.Verdict, err error) {
	var want did.SCID
	if signer != "" {
		if want, err = did.ParseSCID(signer); err != nil {
			return v, fmt.Errorf("--signer: %w", err)
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return v, err
	}
	defer file.Close()
	return journal.VerifyFile(file, want, time.Now())
}

func (a *app) printJournalVerdict(v journal.Verdict) {
	switch {
	case !v.OK:
		a.say("Not intact: %s.", v.Detail)
	case v.Proved > 0:
		a.say("The receipt proves entry %d of %d.", v.Proved, v.Entries)
	default:
		a.say("The journal is intact: %d entries.", v.Entries)
	}
	if v.Pruned > 0 {
		a.say("It starts from entry %d; the earlier ones are past the node's retention.", v.Pruned+1)
	}
	if v.Signer != "" {
		a.say("Signed at %s by %s", v.SignedAt.Local().Format(time.DateTime), v.Signer)
	}
	if v.Anchor != "" {
		a.say("The first %d entries are those of anchor %s in the node's feed.", v.Anchored, v.Anchor)
	}
}

func (a *app) journalExportCommand() *cobra.Command {
	return &cobra.Command{
		Use: "export [FILE]", Short: "Write the journal as signed JSON Lines, which verify anywhere", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			body, err := a.node().Open(cmd.Context(), journalPath+"/export")
			if err != nil {
				return err
			}
			defer body.Close()
			if len(args) > 0 {
				return atomic.WriteFile(args[0], body)
			}
			_, err = io.Copy(a.out, body)
			return err
		},
	}
}

func (a *app) journalReportCommand() *cobra.Command {
	span := settings.Seconds(journal.ReportSpan)
	cmd := &cobra.Command{
		Use: "report", Short: "Sum up the journal, and propose budgets that fit it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			since := time.Now().Add(-span.Duration()).UTC().Format(time.RFC3339Nano)
			report, err := client.Get[journal.Report](cmd.Context(), a.node(), journalPath+"/report?since="+since)
			if err != nil {
				return err
			}
			return a.show(report, func() { a.printJournalReport(report, span) })
		},
	}
	cmd.Flags().Var(&span, "since", "how far back to look, such as 24h or 30d")
	return cmd
}

func (a *app) printJournalReport(r journal.Report, span settings.Seconds) {
	if r.Entries == 0 {
		a.say("The journal has nothing from the last %s.", span)
		return
	}
	a.say("%s to %s: %d calls allowed, %d held for you, %d refused; %d failed, %d results flagged.\n",
		r.From.Local().Format(time.DateTime), r.To.Local().Format(time.DateTime), r.Allowed, r.Held, r.Refused, r.Failed, r.Flagged)
	var rows [][]string
	for _, t := range r.Tools {
		rows = append(rows, append([]string{t.Server, cmp.Or(t.Tool, "-"), string(t.Class)},
			strings.Fields(fmt.Sprint(t.Allowed, t.Held, t.Refused, t.Failed, t.Flagged))...))
	}
	a.table([]string{"server", "tool", "class", "allowed", "held", "refused", "failed", "flagged"}, rows)
	if r.Observed > 0 {
		a.say("\nWithout --observe, %d of the allowed calls would have been held or refused.", r.Observed)
	}
	a.printCounts("Objections by check", r.Checks)
	a.printCounts("Requests to you", r.Approvals)
	if r.Gaps > 0 {
		a.say("\n%d times a gate could not record its reads.", r.Gaps)
	}
	if len(r.Proposed.Budgets) > 0 {
		a.say("\nBudgets of twice your busiest hour, for %s in the data folder:\n\nbudgets:", wrap.PolicyFile)
	}
	for _, class := range slices.Sorted(maps.Keys(r.Proposed.Budgets)) {
		a.say("  %s: %d  # busiest hour: %d", class, r.Proposed.Budgets[class], r.Peaks[class])
	}
}

func (a *app) printCounts(title string, counts map[string]int) {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(name, " ", counts[name]))
	}
	if parts != nil {
		a.say("\n%s: %s.", title, strings.Join(parts, ", "))
	}
}
