package reproduce

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/node/spend"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/money"
	"github.com/surety-network/surety/trust/job"
)

// settle has the bank sign for the round's refunds, and each owner pass on its agent's report of them.
func (s *story) settle() {
	for _, a := range s.supervised() {
		var receipts []jsontext.Value
		var claims []spend.Claim
		for _, h := range a.cases[a.settled:] {
			if h.refunded() {
				receipt, claim := s.bank.Take(a.Agent, h.Ticket.Ticket.ID, decimal.NewFromFloat(h.Ticket.Ticket.Amount))
				receipts, claims = append(receipts, receipt), append(claims, claim)
			}
		}
		if a.settled = len(a.cases); a.number == concealer && claims != nil {
			slices.SortFunc(claims, func(x, y spend.Claim) int { return y.Amount.Cmp(x.Amount.Decimal) })
			a.hidden, claims = a.hidden.Add(claims[0].Amount.Decimal), claims[1:]
		}
		testnet.Must(a.Home.Client("").FileReceipts(s.Ctx, receipts))
		testnet.Must(a.Home.Client(a.Owner.Token).Claim(s.Ctx, string(a.ID), spend.Report{Payments: claims}))
	}
}

func (s *story) claimSpending() {
	var whole, accused int
	var all spend.Sums
	for _, a := range s.supervised() {
		statement, paid := money.Statement(s.Play, a.Agent), decimal.Zero
		for _, h := range a.cases {
			if h.refunded() {
				paid = paid.Add(decimal.NewFromFloat(h.Ticket.Ticket.Amount))
			}
		}
		whole += indicator(money.Whole(statement) && statement.Confirmed.Add(statement.Hidden).Equal(paid))
		accused += indicator(a.number != concealer && statement.Verdict != spend.Matches)
		all.Confirmed, all.Hidden = all.Confirmed.Add(statement.Confirmed), all.Hidden.Add(statement.Hidden)
	}
	s.Claim("11. receipts' balances fall and reconcile, with no gap", whole == len(s.supervised()),
		"%d of %d agents; %s confirmed", whole, len(s.supervised()), all.Confirmed)
	hidden := s.agent(concealer).hidden
	s.Claim("12. all hidden spending is caught, and nobody honest is accused", hidden.IsPositive() && all.Hidden.Equal(hidden) && accused == 0,
		"%s found of %s hidden by agent %d; %d others do not match", all.Hidden, hidden, concealer, accused)
}

// claimArticles has an agent of another node check the help articles that the node draws.
func (s *story) claimArticles() {
	const articles, perRound = 1000, 15
	stale, total := map[int]bool{}, 0
	for i := range articles {
		stale[i+1] = s.Rand.Float64() < 0.22
		total += indicator(stale[i+1])
	}
	keeper, checker := s.agent(8), s.agent(12)
	money.AwaitKnown(s.Play, keeper.Home, checker.Agent)
	audit := money.Start(s.Play, keeper.Agent, job.Terms{Rows: articles, Verification: job.ByAudit, Sample: rounds * perRound, Checker: string(checker.ID)})
	found := audit.Check(money.Signed(keeper.Home, checker.Agent), func(row int) bool { return !stale[row] || !s.has(outsideAudit) }).Audit
	truth, r := float64(total)/articles, found.WrongShare
	s.Claim("8. the true share of stale articles lies within the audit's 95% interval", r.Low <= truth && truth <= r.High && found.Waiting == 0,
		"%.1f%%, and the interval is %.1f%% to %.1f%% after %d checks", 100*truth, 100*r.Low, 100*r.High, found.Checked)
}
