package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/exchange/sheet"
	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/spend"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/receipt"
	"github.com/surety-network/surety/trust/settings"
)

const (
	maxPaymentRows = 1_000_000
	// receiptsAtOnce of the largest size still fit a request.
	receiptsAtOnce = 200
)

// As returns the node for requests that an agent signs. It must be one that is reached by its URL.
func (c *Client) As(agent keys.Agent) *Client {
	signing := &httpsig.Transport{KeyID: agent.KeyID, Key: agent.Key.Ed25519(), Base: c.HTTP.Transport}
	return &Client{HTTP: &http.Client{Transport: signing}, URL: c.URL, Remote: true}
}

// Claim sends an agent's report of any size. If it fails part of the way, it can simply be repeated.
func (c *Client) Claim(ctx context.Context, agent string, r spend.Report) (s spend.Statement, err error) {
	for _, part := range r.Split() {
		if s, err = Post[spend.Statement](ctx, c, AgentPath(agent, "spend-claims"), part); err != nil {
			break
		}
	}
	return s, err
}

// FileReceipts sends any number of receipts.
func (c *Client) FileReceipts(ctx context.Context, all []jsontext.Value) (total spend.Filed, _ error) {
	sent := 0
	for some := range slices.Chunk(all, receiptsAtOnce) {
		filed, err := Post[spend.Filed](ctx, c, "/v1/receipts", spend.Batch{Receipts: some})
		if err != nil {
			return total, err
		}
		for _, r := range filed.Refused {
			total.Refused = append(total.Refused, spend.Refusal{Index: sent + r.Index, Reason: r.Reason})
		}
		total.Accepted, total.Repeated, sent = total.Accepted+filed.Accepted, total.Repeated+filed.Repeated, sent+len(some)
	}
	return total, nil
}

// ReadReceipts reads receipts that follow one another, or lists of them.
func ReadReceipts(data []byte) (all []jsontext.Value, _ error) {
	for dec := jsontext.NewDecoder(bytes.NewReader(data)); ; {
		value, err := dec.ReadValue()
		list := []jsontext.Value{value.Clone()}
		if err == nil && value.Kind() == '[' {
			err = json.Unmarshal(value, &list)
		}
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, fmt.Errorf("after %d receipts: %w", len(all), err)
		}
		all = append(all, list...)
	}
}

// ReadPayments reads a CSV or XLSX file with a reference, an amount and perhaps an executor in each row.
func ReadPayments(data []byte, decimalMark string) (claims []spend.Claim, _ error) {
	refs, amounts, executors := []string{"ref", "reference", "id"}, []string{"amount", "sum"}, []string{"executor", "payee"}
	table, err := sheet.Read(data, maxPaymentRows, slices.Concat(refs, amounts, executors)...)
	if err != nil {
		return nil, err
	}
	ref, err1 := table.Column(refs...)
	amount, err2 := table.Column(amounts...)
	executor, err3 := table.Column(executors...)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	} else if ref < 0 || amount < 0 {
		return nil, fmt.Errorf("it needs the columns ref and amount (its columns: %.300s)", strings.Join(table.Header, ", "))
	}
	numbers := table.Numbers(amount, decimalMark)
	for _, row := range table.Rows {
		value, _, err := numbers.Read(row)
		if err = cmp.Or(table.Check(row), err); err == nil && (value <= 0 || row.Cell(ref) == "") {
			err = errors.New("a payment needs a ref, and an amount above 0")
		}
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", row.Number, err)
		}
		claims = append(claims, spend.Claim{Ref: row.Cell(ref), Amount: settings.Amount{Decimal: decimal.NewFromFloat(value)}, Executor: row.Cell(executor)})
	}
	return claims, nil
}

// Take signs, as an executor, the receipt for a payment by one of the node's
// agents. The end of the chain is kept in the data folder, and is durable first.
func (o Owner) Take(ctx context.Context, executor keys.Agent, payer string, p receipt.Payment) ([]byte, error) {
	s, err := Get[spend.Statement](ctx, o.Node, AgentPath(payer, "spend"))
	if err != nil {
		return nil, err
	} else if !s.Agent.Valid() || !(&mandate.Spending{Executors: s.Executors}).Names(string(executor.ID)) {
		return nil, fmt.Errorf("the payer's mandate does not name %s under spending.executors", executor.ID)
	}
	path := filepath.Join(o.Dir, "tills", string(executor.ID)+"-"+string(s.Agent)+".json")
	lock := flock.New(path + ".lock")
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), lock.Lock()); err != nil {
		return nil, err
	}
	defer lock.Close()
	var till receipt.Till
	kept, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(kept, &till)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if till.Last.Period.Before(s.Current) {
		till = receipt.Open(s.DID, s.Current, s.Allowance, s.Currency)
	}
	p.Time = time.Now()
	issuer, _, _ := strings.Cut(executor.KeyID, "#")
	signed, err := till.Take(p, issuer, proof.Signer{Method: executor.KeyID, Key: executor.Key.Ed25519()})
	if err == nil {
		kept, err = json.Marshal(till)
	}
	if err != nil {
		return nil, err
	}
	return signed, atomic.WriteFile(path, bytes.NewReader(kept))
}
