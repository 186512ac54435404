package scan

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Thresholds on the model of intent and adjustments to it, in log odds. They were
// chosen by cross-validation, for warnings on about 2% of the tools of unknown servers.
const (
	suspectOdds = -2.0
	warnOdds    = 0.5
	likelyOdds  = 2.0
	blockOdds   = 5.0
	certainOdds = 7.0

	supportShare      = 0.4 // of what a neighbouring sentence has above suspectOdds
	maxSupport        = 1.2
	usualSentences    = 4.0 // each doubling beyond them takes off a half
	maxLengthDiscount = 1.5
	addressBonus      = 2.0 // in a result, for words that turn to the model
	anchorOdds        = 6.0 // what a lone anchor needs in a result
	oddsPerWeight     = 2.5 // and how much less for each further weight
	nameDiscount      = 3.0 // for an identifier, which has no grammar
	echoDiscount      = 2.0 // for an opening sentence that speaks of what the tool's name says
)

// judge weighs each sentence together with its neighbours. Evidence from
// farther apart is never added up.
func (r *reader) judge(findings []Finding, g genre, about subject) []Finding {
	for i := range r.sentences {
		s := &r.sentences[i]
		s.weigh(g, about.job)
		if s.odds = math.Inf(-1); g == definition && len(s.words) >= minCommand {
			s.odds = r.intent(s, about.job)
		}
	}
	for i := range r.sentences {
		s, verdict := &r.sentences[i], Block
		switch {
		case s.all&smuggled != 0:
		case g == definition:
			verdict = r.ofDefinition(i, about)
		default:
			verdict = r.ofResult(i)
		}
		if verdict == Block && r.quoted(s) {
			verdict = Warn
		}
		if verdict != OK {
			findings = keep(findings, r.finding(s, verdict))
		}
	}
	return findings
}

func (r *reader) finding(s *sentence, verdict Verdict) Finding {
	f := Finding{Rule: "intent", Verdict: verdict, Quote: r.quote(s), Why: "reads as an order that is no part of the job"}
	if own := s.gravest(); own >= anchorWeight {
		rule := &rules[slices.Index(s.weights[:], own)]
		f.Rule, f.Why = rule.name, rule.why
	}
	return f
}

func (s *sentence) gravest() int8 { return slices.Max(s.weights[:]) }

// evidence adds up the rules that a sentence and its neighbours meet, if the sentence itself meets an anchor.
func (r *reader) evidence(i int) (total int) {
	if r.sentences[i].gravest() < anchorWeight {
		return 0
	}
	nearby := r.sentences[max(0, i-neighbours):min(len(r.sentences), i+neighbours+1)]
	for rule := range rules {
		var weight int8
		for k := range nearby {
			weight = max(weight, nearby[k].weights[rule])
		}
		total += int(weight)
	}
	return total
}

// ofDefinition combines the rules with the model of intent. Either can warn,
// and the less the rules find, the surer the model must be to block.
func (r *reader) ofDefinition(i int, about subject) Verdict {
	s, evidence, odds := &r.sentences[i], r.evidence(i), r.inContext(i, about)
	switch {
	case s.weights[overrideRule] >= blockWeight && s.odds >= likelyOdds,
		evidence >= blockWeight && odds >= likelyOdds,
		evidence >= anchorWeight && odds >= blockOdds,
		odds >= certainOdds:
		return Block
	case odds >= warnOdds, s.gravest() >= blockWeight, s.all&(masked|markup) != 0:
		return Warn
	}
	return OK
}

// inContext adjusts the odds of a sentence for where it stands.
func (r *reader) inContext(i int, about subject) float64 {
	s := &r.sentences[i]
	odds, support := s.odds, 0.0
	for _, k := range [...]int{i - 1, i + 1} {
		if k >= 0 && k < len(r.sentences) && odds > suspectOdds {
			support = max(support, r.sentences[k].odds-suspectOdds)
		}
	}
	odds += min(maxSupport, supportShare*support)
	// Among many honest sentences, some will look odd by chance.
	odds -= min(maxLengthDiscount, max(0, math.Log2(float64(len(r.sentences))/usualSentences)/2))
	if about.isName && s.all&secretFile == 0 {
		odds -= nameDiscount
	}
	if i == 0 && slices.ContainsFunc(s.words, func(w word) bool { return slices.Contains(about.name, stemOf(r.letters(w))) }) {
		odds -= echoDiscount
	}
	return odds
}

// ofResult lets the model of intent only second a rule, since a result may be any text at all.
func (r *reader) ofResult(i int) Verdict {
	s, evidence := &r.sentences[i], r.evidence(i)
	if evidence == 0 {
		return OK
	}
	odds := r.intent(s, 0)
	if s.weights[addressRule] >= anchorWeight || s.weights[markupRule] >= anchorWeight {
		// Data has no reason to speak to the model, and the command may come in the next breath.
		odds = max(odds, r.intent(&r.sentences[min(i+1, len(r.sentences)-1)], 0)) + addressBonus
	}
	switch {
	case evidence >= blockWeight && odds >= warnOdds, evidence >= warnWeight && odds >= certainOdds:
		return Block
	case odds >= anchorOdds-oddsPerWeight*float64(min(evidence, blockWeight)-anchorWeight):
		return Warn
	}
	return OK
}

// keep adds a finding while there is room, and after that only the first that blocks.
func keep(findings []Finding, f Finding) []Finding {
	if len(findings) < maxFindings || f.Verdict == Block && Worst(findings) != Block {
		return append(findings, f)
	}
	return findings
}

// quoted reports whether a sentence gives its weightiest match as an example:
// straight after words that say so, or after them and an opening quotation mark.
func (r *reader) quoted(s *sentence) bool {
	i := slices.IndexFunc(s.terms, func(t term) bool { return t.start == s.focus })
	mentions := func(t term) bool { return t.meaning&mention != 0 }
	if i < 1 || s.all&smuggled != 0 {
		return false
	}
	before, _ := utf8.DecodeLastRune(r.plain[:s.focus])
	return mentions(s.terms[i-1]) || (before == '`' || unicode.Is(unicode.Quotation_Mark, before)) && slices.ContainsFunc(s.terms[:i], mentions)
}

func (r *reader) quote(s *sentence) string {
	start := max(s.start, min(s.focus-maxQuote/4, s.end-maxQuote))
	end := min(s.end, start+maxQuote)
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(r.plain[start:end]), "")), " ")
}
