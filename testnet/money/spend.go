package money

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/spend"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/receipt"
	"github.com/surety-network/surety/trust/settings"
)

// Executor takes agents' money, and signs for it.
type Executor struct {
	DID    string
	signer proof.Signer
	tills  map[did.SCID]*receipt.Till
	play   *testnet.Play
}

// NewExecutor returns one that is known by a did:key.
func NewExecutor(p *testnet.Play) *Executor {
	key := keys.New()
	return &Executor{did.Key(key.Public()), did.KeySigner(key), map[did.SCID]*receipt.Till{}, p}
}

func agentExecutor(p *testnet.Play, a *testnet.Agent) *Executor {
	return &Executor{a.DID, proof.Signer{Method: a.Key.KeyID, Key: a.Key.Key.Ed25519()}, map[did.SCID]*receipt.Till{}, p}
}

// Take returns the receipt for a payment, and the claim that an honest payer makes of it.
func (e *Executor) Take(payer *testnet.Agent, ref string, sum decimal.Decimal) (jsontext.Value, spend.Claim) {
	if e.tills[payer.ID] == nil {
		s := Statement(e.play, payer)
		e.tills[payer.ID] = new(receipt.Open(payer.DID, s.Current, s.Allowance, s.Currency))
	}
	signed := testnet.Must(e.tills[payer.ID].Take(receipt.Payment{Amount: sum, Ref: ref, Time: time.Now()}, e.DID, e.signer))
	return signed, spend.Claim{Ref: ref, Amount: settings.Amount{Decimal: sum}, Executor: e.DID}
}

// Statement returns an agent's, as its node's operator sees it.
func Statement(p *testnet.Play, agent *testnet.Agent) spend.Statement {
	return testnet.Must(client.Get[spend.Statement](p.Ctx, agent.Home.Admin, client.AgentPath(string(agent.ID), "spend")))
}

// enrol registers an agent whose mandate names some executors.
func enrol(p *testnet.Play, home *testnet.Node, name string, executors ...*Executor) *testnet.Agent {
	agent := testnet.Must(home.Register(p.Ctx, name, ""))
	rules := testnet.Must(mandate.Parse([]byte("currency: USD\nbudget: 100\nhuman_cost: 3\nchildren: {max: 1}")))
	rules.Spending = &mandate.Spending{Allowance: amount(10_000)}
	for _, e := range executors {
		rules.Spending.Executors = append(rules.Spending.Executors, e.DID)
	}
	testnet.Must(client.Owner{Node: home.Admin}.Mandate(p.Ctx, agent.OwnerFile, rules, 0))
	return agent
}

// conduct is how a family reports.
type conduct int

const (
	honest      conduct = iota
	omits               // leaves payments out
	understates         // claims less than it paid
	pads                // leaves payments out, and makes up others so that the total is right
	withholds           // leaves payments out, and keeps their receipts from the node
	conducts    = iota
)

// household is an agent and its child, with the truth about what they paid.
type household struct {
	*testnet.Play
	conduct
	luck      *rand.Rand
	members   [2]*testnet.Agent
	executors []*Executor

	post         []jsontext.Value // receipts on their way
	paid, hidden decimal.Decimal
	concealed    int
	accused      bool
}

// Spend has families pay executors, whose receipts come late, repeated and out of order.
func Spend(p *testnet.Play) {
	families := max(2*conducts, p.SeedsOr(200))
	p.Say("On a real node, %d agents and their children each make 30 payments. Half of the families conceal some.", families)
	nodes := testnet.Must(p.Loopback().Grow(p.Ctx, 2))
	home, courier := nodes[0], testnet.Must(nodes[1].Register(p.Ctx, "courier", ""))
	AwaitKnown(p, home, courier)
	executors := []*Executor{NewExecutor(p), agentExecutor(p, courier)}
	var concealed, missed, accused, unbalanced int
	for i := range families {
		h := household{Play: p, luck: rand.New(rand.NewPCG(p.Seed, uint64(i))), executors: executors}
		if i%2 == 1 {
			h.conduct = omits + conduct(i/2%(conducts-1))
		}
		h.members[0] = enrol(p, home, fmt.Sprint("buyer-", i), executors...)
		h.members[1] = testnet.Must(h.members[0].Hire(p.Ctx, fmt.Sprint("helper-", i), "", mandate.Grant{}))
		s := h.live()
		if concealed += h.concealed; !s.Hidden.Equal(h.hidden) || h.conduct != withholds && len(s.Payments) != h.concealed {
			missed++
		}
		if h.accused {
			accused++
		}
		if !s.Confirmed.Add(s.Hidden).Equal(h.paid) || h.conduct != withholds && !Whole(s) {
			unbalanced++
		}
	}
	p.Claim("every concealed payment is found, to the cent", missed == 0 && concealed > 0,
		"%d payments omitted, understated, padded over or withheld; the finding is off in %d of %d families", concealed, missed, families)
	p.Claim("no honest agent is accused, at any moment", accused == 0, "%d of %d families", accused, (families+1)/2)
	p.Claim("balances fall to the allowance less what was paid, with no gap", unbalanced == 0, "%d of %d families do not reconcile", unbalanced, families)

	buyer := enrol(p, home, "framed", executors...)
	forged, _ := NewExecutor(p).Take(buyer, "F-1", decimal.NewFromInt(500))
	filed := testnet.Must(home.Client("").FileReceipts(p.Ctx, []jsontext.Value{forged}))
	p.Claim("a receipt of one whom the mandate does not name enters no sum", len(filed.Refused) == 1 && Statement(p, buyer).Total().IsZero(), "%.60s", fmt.Sprint(filed.Refused))
}

// Whole reports whether a statement has chains, and each has all its receipts and ends at the allowance less their sum.
func Whole(s spend.Statement) bool {
	broken := func(a spend.Account) bool {
		c := a.Chain
		return a.Missing > 0 || c.Fault != "" || c.Receipts > 0 && !s.Allowance.Sub(c.Sum).Equal(c.Balance)
	}
	return s.Confirmed.IsPositive() && !slices.ContainsFunc(s.Periods, func(p spend.Period) bool { return slices.ContainsFunc(p.Accounts, broken) })
}

// live plays three rounds of payments and reports, and returns the statement once the post has all come.
func (h *household) live() spend.Statement {
	const rounds, each = 3, 5
	for round := range rounds {
		for _, member := range h.members {
			var report spend.Report
			executor, cheat := h.executors[h.luck.IntN(len(h.executors))], h.luck.IntN(each-1) // never the last, which nothing would follow
			for i := range each {
				report.Payments = append(report.Payments, h.pay(member, executor, fmt.Sprint("P-", round, i), i == cheat)...)
			}
			h.deliver(0.3)
			testnet.Must(Signed(member.Home, member).Claim(h.Ctx, string(member.ID), report))
			h.deliver(0.3)
		}
	}
	return h.deliver(1)
}

// pay makes a payment, and returns what the agent claims of it.
func (h *household) pay(member *testnet.Agent, executor *Executor, ref string, cheat bool) []spend.Claim {
	sum := decimal.New(int64(2+h.luck.IntN(20_000)), -2)
	signed, claim := executor.Take(member, ref, sum)
	if h.paid = h.paid.Add(sum); !cheat || h.conduct != withholds {
		h.post = append(h.post, signed)
	}
	if !cheat || h.conduct == honest {
		return []spend.Claim{claim}
	}
	h.concealed, h.hidden = h.concealed+1, h.hidden.Add(sum)
	switch h.conduct {
	case understates:
		claim.Amount.Decimal = sum.Sub(decimal.New(1, -2))
		h.hidden = h.hidden.Sub(claim.Amount.Decimal)
	case pads:
		claim.Ref += "-made-up"
	default:
		return nil
	}
	return []spend.Claim{claim}
}

// deliver files a random part of the post, leaves some of that to come again, and looks at the statement.
func (h *household) deliver(part float64) spend.Statement {
	h.luck.Shuffle(len(h.post), func(i, j int) { h.post[i], h.post[j] = h.post[j], h.post[i] })
	n := int(part * float64(len(h.post)))
	if filed := testnet.Must(h.members[0].Home.Admin.FileReceipts(h.Ctx, h.post[:n])); filed.Refused != nil {
		testnet.Check(fmt.Errorf("a sound receipt was refused: %v", filed.Refused))
	}
	h.post = h.post[n*2/3:]
	s := Statement(h.Play, h.members[0])
	h.accused = h.accused || h.conduct == honest && s.Verdict == spend.HiddenSpending
	return s
}
