package spend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/resolve"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/receipt"
	"github.com/surety-network/surety/trust/vc"
)

// Batch is receipts, from anyone and in any order.
type Batch struct {
	Receipts []jsontext.Value `json:"receipts"`
}

// Filed is what became of a batch.
type Filed struct {
	Accepted int       `json:"accepted"`
	Repeated int       `json:"repeated"`
	Refused  []Refusal `json:"refused"`
}

// Refusal is why a receipt enters no sum.
type Refusal struct {
	Index  int    `json:"index"`
	Reason string `json:"reason"`
}

// proven is a receipt that an executor of its payer's has signed.
type proven struct {
	receipt.Receipt
	index    int
	data     []byte
	payer    payer
	executor string
}

// File takes in receipts. Each stands or falls alone.
func (b *Books) File(ctx context.Context, batch Batch) (out Filed, err error) {
	if len(batch.Receipts) > maxBatch {
		return out, problem.Invalid("receipts", "send at most %d at a time", maxBatch)
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	c := clerk{Books: b, resolver: resolve.New(b.Registry.Egress, nil), payers: map[did.SCID]payer{}, issuers: map[string]vc.Issuer{}}
	var sound []proven
	for i, data := range batch.Receipts {
		r, err := c.prove(ctx, data)
		if r.index = i; err != nil {
			out.Refused = append(out.Refused, Refusal{i, fmt.Sprintf("%.300s", err)})
		} else {
			sound = append(sound, r)
		}
	}
	for some := range slices.Chunk(sound, perUpdate) {
		if err := b.Registry.DB.Update(func(tx *store.Tx) (err error) {
			for _, r := range some {
				err = errors.Join(err, b.enter(tx, r, &out))
			}
			return err
		}); err != nil {
			return out, err
		}
	}
	return out, nil
}

// clerk looks each payer and executor of a batch up once.
type clerk struct {
	*Books
	resolver *resolve.Resolver
	payers   map[did.SCID]payer
	issuers  map[string]vc.Issuer
}

// prove fetches nothing for an executor that the mandate does not name.
func (c clerk) prove(ctx context.Context, data []byte) (r proven, err error) {
	parsed, err := vc.Parse(data)
	if err != nil {
		return r, err
	}
	if r.data, r.executor = parsed.JSON(), mandate.Executor(parsed.Issuer()); len(r.data) > receipt.MaxSize {
		return r, fmt.Errorf("a receipt has at most %d bytes", receipt.MaxSize)
	}
	if r.payer, err = c.subject(parsed.Subject()); err != nil {
		return r, err
	} else if !r.payer.terms.Spending.Names(r.executor) {
		return r, fmt.Errorf("the payer's mandate does not name %.100s as an executor", r.executor)
	}
	issuer, err := c.issuer(ctx, r.executor, r.payer)
	if err != nil {
		return r, err
	}
	verified, err := parsed.Verify(issuer, nil, time.Now())
	if err != nil {
		return r, err
	}
	if r.Receipt, err = receipt.Read(verified); err == nil && !strings.EqualFold(r.Currency, r.payer.terms.Currency) {
		err = fmt.Errorf("it is not in the mandate's currency, %s", r.payer.terms.Currency)
	}
	return r, err
}

func (c clerk) subject(name string) (payer, error) {
	id, err := did.ParseSCID(name)
	if p, known := c.payers[id]; known || err != nil {
		return p, err
	}
	if _, _, err := c.Registry.Own(string(id)); err != nil {
		return payer{}, err
	}
	p, err := c.spender(id)
	if err == nil {
		c.payers[id] = p
	}
	return p, err
}

func (c clerk) issuer(ctx context.Context, executor string, p payer) (vc.Issuer, error) {
	key := string(p.id) + executor
	if issuer, known := c.issuers[key]; known {
		return issuer, nil
	}
	if id := did.SCID(executor); id.Valid() {
		agent, facts, err1 := c.Registry.Find(executor)
		line, err2 := c.Line(id)
		switch err := errors.Join(err1, err2); {
		case err != nil:
			return nil, err
		case !facts.Listed || facts.Revoked != nil:
			return nil, errors.New("the executor is revoked, or this node has not heard of it")
		case line[0] == p.line[0]:
			return nil, errors.New("neither an agent nor its family can confirm its payments")
		}
		c.issuers[key] = agentIssuer{agent, agent.Key.Prepare()}
		return c.issuers[key], nil
	}
	var foreign vc.Foreign
	resolved, err := c.resolver.DID(ctx, executor)
	if err == nil {
		err = json.Unmarshal(resolved.Document, &foreign.Document)
	}
	if err == nil {
		c.issuers[key] = foreign
	}
	return foreign, err
}

// agentIssuer is an agent that signs with its current key.
type agentIssuer struct {
	agent feeds.Agent
	key   proof.Verifier
}

func (a agentIssuer) DID() string            { return a.agent.DID }
func (a agentIssuer) Named(name string) bool { return mandate.Executor(name) == string(a.agent.ID) }

func (a agentIssuer) SigningKey(method string) (key proof.Verifier, retired bool, cut uint64, err error) {
	if method != a.agent.KeyID {
		err = errors.New("it is not signed by the executor's current key")
	}
	return a.key, false, 0, err
}

// enter puts a receipt in its chain, and against the claim with its reference.
func (b *Books) enter(tx *store.Tx, r proven, out *Filed) error {
	p, id := r.payer, canon.Sum(r.data)
	linkKey := func(seq uint64) string { return fmt.Sprint(p.accountKey(r.Period, r.executor), "/", seq) }
	var near [3]*receipt.Link
	for i := range near {
		if link, found, err := links.Get(tx, linkKey(r.Seq+uint64(i)-1)); err != nil {
			return err
		} else if found {
			near[i] = &link
		}
	}
	if held := near[1]; held != nil && held.CID == id {
		out.Repeated++
		return nil
	} else if held != nil {
		fault := fmt.Sprintf("the executor has signed two receipts with the number %d", r.Seq)
		out.Refused = append(out.Refused, Refusal{r.index, fault})
		return p.amend(tx, r.Period, r.executor, func(a *account) { a.Chain.Fault = fault })
	}
	out.Accepted++
	_, err := receipts.Put(tx, r.data)
	return errors.Join(err, links.Put(tx, linkKey(r.Seq), r.Link(id)),
		p.amend(tx, r.Period, r.executor, func(a *account) { a.Chain.Add(r.Receipt, id, near[0], near[2]) }),
		b.revise(tx, p, p.paymentKey(r.executor, r.Ref), func(m *payment) {
			if m.Receipt == "" || r.Time.After(m.Time) {
				m.Executor, m.Ref, m.Time, m.Period, m.Receipt = r.executor, r.Ref, r.Time, r.Period, id
			}
			m.Receipted = m.Receipted.Add(r.Amount.Decimal)
		}))
}
