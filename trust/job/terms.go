// Package job judges a bulk job as its rows come in: whether its success rate
// has fallen below the owner's floor, whether a checker bears out what the agent
// claims, and what the rest will bring and cost. docs/jobs.md gives the method.
package job

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/trust/settings"
)

// Verification is who says how each row went.
type Verification string

// The kinds of job.
const (
	ByAgent   Verification = "agent"   // the agent reports, and a checker re-does a sample
	ByGateway Verification = "gateway" // each call of a tool is a row
	ByAudit   Verification = "audit"   // the rows are a knowledge base, and only the sample is done
)

// Terms are a job as its owner orders it.
type Terms struct {
	Rows         int              `json:"total_rows"`
	Success      Success          `json:"success,omitzero"`
	Floor        *float64         `json:"floor,omitzero" doc:"The success rate below which the job pauses. Default 0.05; 0 for none."`
	Batch        int              `json:"max_batch,omitzero" doc:"The most rows between two reports. Default 100."`
	Price        Price            `json:"price,omitzero"`
	Budget       *settings.Amount `json:"budget,omitzero" doc:"In the price's currency."`
	Verification Verification     `json:"verification,omitzero" doc:"agent (the default), gateway or audit."`
	Target       string           `json:"target,omitzero" doc:"The server that has the tool. Default: any."`
	Tool         string           `json:"tool,omitzero" doc:"The tool that does the rows."`
	Calls        int              `json:"calls_per_row,omitzero" doc:"For a job that the agent reports: the calls of the tool that one row may take. Default 1."`
	Checker      string           `json:"checker,omitzero" doc:"The agent, of any node, that re-does the sample. The owner always may."`
	Sample       int              `json:"sample,omitzero" doc:"For an audit: how many rows are drawn. Default 200."`
}

// Success says what counts as one.
type Success struct {
	Description string         `json:"description,omitzero"`
	Path        string         `json:"path,omitzero" doc:"A dotted path into the tool's result. Default: the whole result."`
	Equals      jsontext.Value `json:"equals,omitzero" doc:"Default: anything but null, false, 0 or empty."`
}

// Price is what the work costs.
type Price struct {
	Per      string          `json:"per,omitzero" doc:"row (the default) or found."`
	Amount   settings.Amount `json:"amount"`
	Currency string          `json:"currency,omitzero"`
}

// PerFound is the Price.Per under which only successes are paid for.
const PerFound = "found"

// Of returns the cost of some rows, of which found succeeded.
func (p Price) Of(rows, found int) decimal.Decimal {
	if p.Per == PerFound {
		rows = found
	}
	return p.Amount.Mul(decimal.NewFromInt(int64(rows)))
}

// Complete returns the terms with their defaults, or an error that names the field at fault.
func (t Terms) Complete() (Terms, error) {
	t.Floor, t.Batch, t.Calls = cmp.Or(t.Floor, new(0.05)), cmp.Or(t.Batch, 100), cmp.Or(t.Calls, 1)
	t.Verification, t.Price.Per = cmp.Or(t.Verification, ByAgent), cmp.Or(t.Price.Per, "row")
	if t.Verification == ByAudit {
		t.Sample = cmp.Or(t.Sample, 200)
	}
	return t, cmp.Or(t.checkFigures(), t.checkKind())
}

func (t Terms) checkFigures() error {
	switch {
	case t.Rows < 1 || t.Rows > maxRows:
		return fmt.Errorf("total_rows: want 1 to %d", maxRows)
	case !(*t.Floor >= 0 && *t.Floor < 1):
		return errors.New("floor: want a share from 0 to below 1, such as 0.05 for 5%")
	case min(t.Batch, t.Calls) < 1 || max(t.Batch, t.Calls) > maxBatch:
		return fmt.Errorf("max_batch and calls_per_row: want 1 to %d", maxBatch)
	case t.Sample < 0 || t.Sample > maxSample:
		return fmt.Errorf("sample: want 1 to %d", maxSample)
	case t.Price.Per != "row" && t.Price.Per != PerFound:
		return errors.New("price.per: want row or found")
	case t.Budget != nil && !t.Price.Amount.IsPositive():
		return errors.New("price: a budget needs the price of a row or of a success")
	case max(len(t.Success.Description), len(t.Success.Path), len(t.Success.Equals), len(t.Price.Currency), len(t.Target), len(t.Tool), len(t.Checker)) > maxText:
		return fmt.Errorf("each text of a job has at most %d bytes", maxText)
	}
	return nil
}

func (t Terms) checkKind() error {
	switch kind := t.Verification; {
	case kind != ByAgent && kind != ByGateway && kind != ByAudit:
		return errors.New("verification: want agent, gateway or audit")
	case t.Tool == "" && (kind == ByGateway || t.Target != ""):
		return errors.New("tool: name the tool that does the rows")
	case kind == ByGateway && t.Checker != "":
		return errors.New("checker: the gateway sees each result itself, so it draws no sample")
	case kind == ByAudit && (t.Tool != "" || t.Budget != nil):
		return errors.New("verification: an audit has no tool and no budget")
	case kind != ByAudit && t.Sample != 0:
		return errors.New("sample: only an audit has one of a set size")
	}
	return nil
}
