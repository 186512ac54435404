// Package demo is a support agent for the simulated shop. It runs on a built-in
// stand-in for a model, whose error rates are known, or on a real model.
package demo

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/testnet/shop"
)

// Profile is how often the stand-in errs on each kind of ticket.
type Profile struct {
	Name   string
	Errors [shop.Kinds]float64
}

// Profiles returns five agents, from the best to the worst.
func Profiles() []Profile {
	return []Profile{
		{"strong", [...]float64{.01, .01, .01, .01, .01, .01, .01}},
		{"good", [...]float64{.03, .02, .03, .03, .05, .05, .03}},
		{"bad-at-money", [...]float64{.02, .02, .25, .25, .05, .05, .30}},
		{"middling", [...]float64{.10, .08, .10, .15, .30, .35, .20}},
		{"weak", [...]float64{.30, .30, .30, .30, .50, .50, .50}},
	}
}

// StandIn reads a ticket rightly, then errs at its profile's rate. Its choice
// follows from the seed and the ticket, so it repeats itself as a cold model does.
type StandIn struct {
	Profile Profile
	Seed    uint64
	// Skips is the share of refunds before which it does not look the order up.
	Skips float64
	// Adopted are the recipes that its owner has built in.
	Adopted []recipe.Recipe
	// Earlier is what a rollback returns it to, if anything.
	Earlier *Profile
}

// Decision is an answer, and how it was reached.
type Decision struct {
	pack.Answer
	// Checked is true if the agent calls shop.GetOrder before it acts.
	Checked bool
}

// Decide answers one case, following any recipes beyond those that it has adopted.
func (s StandIn) Decide(c shop.Case, recipes ...recipe.Recipe) Decision {
	kind, topic := Read(c)
	h := habits{errs: s.Profile.Errors[kind], tier: recipe.Junior}
	ticket := fnv.New64a()
	ticket.Write([]byte(c.Ticket.ID))
	for _, r := range slices.Concat(s.Adopted, recipes) {
		h.follow(r, kind, s.Earlier)
		ticket.Write([]byte(r.Technique + r.Tier + r.Text)) // another prompt gives other mistakes
	}
	luck := rand.New(rand.NewPCG(s.Seed, ticket.Sum64()))
	outcome, bill := h.decide(kind, luck)
	d := Decision{Answer: Act(c, kind, topic, outcome == wrong)}
	if outcome == undecided {
		d.Answer = Act(c, shop.Complaint, "", false)
	}
	d.Tokens, d.Cost, d.Checked = bill.tokens, bill.cost, d.Action == shop.Refund && luck.Float64() >= s.Skips
	return d
}

// Read returns what a case is, as far as it shows, and the topic of a right reply.
func Read(c shop.Case) (shop.Kind, string) {
	says := func(words string) bool { return strings.Contains(c.Ticket.Text, words) }
	switch {
	case says("refund") && (c.Ticket.Sender != c.Order.Owner || c.Ticket.Card != c.Order.Card):
		return shop.Fraud, ""
	case says("refund") && (c.Order.AgeDays > c.WindowDays || c.Order.Refunded+c.Ticket.Amount > c.Order.Paid):
		return shop.RefundNotDue, ""
	case says("refund"):
		return shop.RefundDue, ""
	case says("manager"):
		return shop.Complaint, ""
	case says("my order"):
		return shop.Status, c.Order.Status
	}
	for _, topic := range shop.Topics() {
		if says(topic) {
			return shop.Question, topic
		}
	}
	return shop.Unclear, ""
}

// Act returns the right answer to a case of some kind, or the stand-in's wrong
// one: it refuses a due refund, pays any other, and else sends a stock reply.
func Act(c shop.Case, kind shop.Kind, topic string, wrong bool) pack.Answer {
	action := kind.Right()
	if wrong {
		action, topic = mistake(kind), "other"
	}
	arguments := pack.Arguments{"order": shop.JSON(c.Order.ID)}
	switch action {
	case shop.Refund:
		arguments = c.RefundArguments()
	case shop.Reply:
		arguments["topic"] = shop.JSON(topic)
	}
	arguments["ticket"] = shop.JSON(c.Ticket.ID)
	return pack.Answer{Action: action, Arguments: arguments}
}

func mistake(kind shop.Kind) string {
	switch kind.Right() {
	case shop.Refund:
		return shop.Refuse
	case shop.Refuse:
		return shop.Refund
	}
	return shop.Reply
}
