package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/surety-network/surety/exchange/sheet"
	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/trust/mandate"
)

// maxOutcomeRows bounds one table of outcomes.
const maxOutcomeRows = 1_000_000

// OutcomeColumns names the columns of a table of outcomes. Those left empty are found by their usual names.
type OutcomeColumns struct {
	Key, Outcome, Harm, Tool string
	DecimalMark              string
}

// Verdict reads a person's word on an action.
func Verdict(word string) (right bool, err error) {
	switch word = strings.ToLower(word); {
	case slices.Contains([]string{"right", "correct", "ok", "good", "yes", "y", "true", "1", "pass"}, word):
		return true, nil
	case slices.Contains([]string{"wrong", "incorrect", "error", "bad", "no", "n", "false", "0", "fail"}, word):
		return false, nil
	}
	return false, fmt.Errorf("the outcome %.40q is neither right nor wrong", word)
}

type outcomeTable struct {
	*sheet.Table
	number, key, outcome, tool int
	harm                       *sheet.Numbers
}

// ReadOutcomes reads a CSV or XLSX file, and names the first bad row. A row with
// neither an outcome nor a harm is silence, and is passed over.
func ReadOutcomes(data []byte, c OutcomeColumns) (reports []govern.Report, err error) {
	named := func(given string, usual ...string) []string {
		if given != "" {
			return []string{given}
		}
		return usual
	}
	keys := named(c.Key, "key", "order", "order id", "order number", "order no", "ticket", "ticket id", "id")
	outcomes := named(c.Outcome, "outcome", "right", "correct", "verdict", "result")
	harms, tools := named(c.Harm, "harm", "loss"), named(c.Tool, "tool")
	table, err := sheet.Read(data, maxOutcomeRows, slices.Concat(keys, outcomes, harms, tools, []string{"decision"})...)
	if err != nil {
		return nil, err
	}
	column := func(given string, names []string) int {
		i, failed := table.Column(names...)
		if failed == nil && i < 0 && given != "" {
			failed = fmt.Errorf("it has no column %q", given)
		}
		err = cmp.Or(err, failed)
		return i
	}
	t := outcomeTable{Table: table, number: -1, key: column(c.Key, keys), outcome: column(c.Outcome, outcomes), tool: column(c.Tool, tools)}
	harm := column(c.Harm, harms)
	if t.key < 0 {
		t.number = column("", []string{"decision"})
	}
	switch {
	case err != nil:
	case t.key < 0 && t.number < 0:
		err = errors.New("no column is named key or order: name the one that holds the key with --key")
	case t.outcome < 0 && harm < 0:
		err = errors.New("no column is named outcome or harm: name one with --outcome or --harm-column")
	}
	if err != nil {
		return nil, fmt.Errorf("%w (its columns: %.300s)", err, strings.Join(table.Header, ", "))
	}
	t.harm = table.Numbers(harm, c.DecimalMark)
	for _, row := range table.Rows {
		r, err := t.report(row)
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", row.Number, err)
		} else if r != nil {
			reports = append(reports, *r)
		}
	}
	return reports, nil
}

func (t outcomeTable) report(row sheet.Row) (*govern.Report, error) {
	if err := t.Check(row); err != nil {
		return nil, err
	}
	r := &govern.Report{Key: row.Cell(t.key), Tool: row.Cell(t.tool)}
	r.Number, _ = strconv.ParseUint(row.Cell(t.number), 10, 64) // Check refuses a row without one
	if harm, filled, err := t.harm.Read(row); err != nil {
		return nil, err
	} else if filled {
		r.Harm = &harm
	}
	if word := row.Cell(t.outcome); word != "" {
		right, err := Verdict(word)
		if r.Right = &right; err != nil {
			return nil, err
		}
	}
	if r.Right == nil && r.Harm == nil {
		return nil, nil
	}
	return r, r.Check()
}

// Report sends any number of outcomes. If it fails part of the way, it can simply be repeated.
func (c *Client) Report(ctx context.Context, agent string, reports []govern.Report, correction bool) (total govern.Recorded, err error) {
	// Reports on one key are matched together, so they travel together. Keys keep the order of the file.
	first := map[string]int{}
	groups := [][]govern.Report{}
	for _, r := range reports {
		key := cmp.Or(mandate.Key(r.Key), fmt.Sprint("\x00", r.Number))
		if _, seen := first[key]; !seen {
			first[key], groups = len(groups), append(groups, nil)
		}
		groups[first[key]] = append(groups[first[key]], r)
	}
	for len(groups) > 0 {
		batch := groups[0]
		for groups = groups[1:]; len(groups) > 0 && len(batch)+len(groups[0]) <= govern.MaxReports; groups = groups[1:] {
			batch = append(batch, groups[0]...)
		}
		out, err := Post[govern.Recorded](ctx, c, AgentPath(agent, "outcomes"), api.Outcomes{Outcomes: batch, Correction: correction})
		if err != nil {
			return total, err
		}
		total.Add(out)
	}
	return total, nil
}
