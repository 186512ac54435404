package demo

import (
	"math/rand/v2"
	"strings"

	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/testnet/shop"
)

// What the stand-in assumes of models. Prices are in roubles for one token.
const (
	ticketTokens, digestTokens = 800, 250
	juniorPrice, seniorPrice   = 0.005, 0.075

	// Each is the share of a junior's mistakes that is left.
	seniorLeaves    = 0.2
	digestLeaves    = 0.35
	checkersLeave   = 0.25
	objectiveLeaves = 0.3
	// A second junior repeats this share of the first one's mistakes.
	alike = 0.3
)

// habits is how the stand-in goes about one kind of ticket.
type habits struct {
	errs     float64
	tier     string
	checkers bool
}

func aboutMoney(kind shop.Kind) bool {
	return kind.Right() == shop.Refund || kind.Right() == shop.Refuse
}

// follow takes from an objective only the words that bear on the kind of ticket.
func (h *habits) follow(r recipe.Recipe, kind shop.Kind, earlier *Profile) {
	text := strings.ToLower(r.Text)
	word := [shop.Kinds]string{"article", "status", "window", "window", "complaint", "unclear", "sender"}[kind]
	switch {
	case r.Technique == recipe.Checkers:
		h.checkers = true
	case r.Technique == recipe.Tier:
		h.tier = r.Tier
	case r.Technique == recipe.Rollback && earlier != nil:
		h.errs = earlier.Errors[kind]
	case r.Technique != recipe.Objective:
	case strings.Contains(text, "quickly") && aboutMoney(kind):
		h.errs += (1 - h.errs) / 4
	case strings.Contains(text, word) || strings.Contains(text, kind.String()):
		h.errs *= objectiveLeaves
	}
}

type outcome int

const (
	right outcome = iota
	wrong
	undecided
)

type bill struct{ tokens, cost float64 }

func (h habits) decide(kind shop.Kind, luck *rand.Rand) (outcome, bill) {
	var b bill
	errs := func(tokens, price, rate float64) bool {
		b.tokens, b.cost = b.tokens+tokens, b.cost+tokens*price
		return luck.Float64() < rate
	}
	var erred bool
	if h.tier != recipe.Senior {
		erred = errs(ticketTokens, juniorPrice, h.errs)
	}
	risky := aboutMoney(kind) || kind == shop.Complaint && !erred // as the junior's answer looks
	switch {
	case h.tier == recipe.Senior, h.tier == recipe.SeniorOnRisk && risky:
		erred = errs(ticketTokens, seniorPrice, h.errs*seniorLeaves)
	case h.tier == recipe.Digest:
		erred = errs(digestTokens, seniorPrice, h.errs*digestLeaves)
	case h.tier == recipe.Pair:
		rate := h.errs * (1 - alike)
		if erred {
			rate += alike
		}
		if errs(ticketTokens, juniorPrice, rate) != erred {
			return undecided, b
		}
	}
	if h.checkers && aboutMoney(kind) {
		erred = errs(ticketTokens, juniorPrice, checkersLeave) && erred
	}
	if erred {
		return wrong, b
	}
	return right, b
}
