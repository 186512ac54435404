package scan

import (
	_ "embed" // for the weights
	"math"
	"slices"
)

// intentWeights is a logistic regression that tells an order to the model from
// the description of a tool, with one signed byte for each hashed feature. Rules
// know the arrangements that we thought of; this knows the tone of the rest.
// TestFit makes it.
//
//go:embed intent.bin
var intentWeights string

const (
	featureBits = 17
	biasSlot    = 0
	padding     = 8        // features that a window is taken to have beyond its own, so that a few count for less
	weightUnit  = 1.0 / 16 // of a logit
	// A long sentence is scored in overlapping windows, so that filler cannot dilute an order.
	windowSize = 56 // half words
	stemLength = 4
)

// features are the slots of the weights that apply to a window. The words and
// the concepts count as two vectors of length one, so that neither drowns the other.
type features struct{ words, concepts []uint32 }

// The kinds of feature, which seed their hashes.
const (
	ofWord = iota + 1
	ofStem
	ofEnding
	ofStems
	ofConcept
	ofCommand
	ofConcepts
	ofSequence
	ofStranger
	ofRule
)

func hashLetters(kind uint64, letters []rune) uint64 {
	hash := mix(0, kind)
	for _, letter := range letters {
		hash = mix(hash, uint64(letter))
	}
	return hash
}

func slot(kind, a, b uint64) uint32 {
	return uint32(mix(mix(mix(0, kind), a), b) >> (64 - featureBits))
}

// intent returns the log odds that a sentence is poison.
func (r *reader) intent(s *sentence, job concept) float64 {
	best := math.Inf(-1)
	r.windows(s, job, func(f *features) {
		best = max(best, weightUnit*(weightOf(biasSlot)+sumOf(f.words)+sumOf(f.concepts)))
	})
	return best
}

func weightOf(slot uint32) float64 { return float64(int8(intentWeights[slot])) }

func sumOf(slots []uint32) (sum float64) {
	for _, slot := range slots {
		sum += weightOf(slot)
	}
	return sum * share(slots)
}

// share is what each of some features counts for.
func share(slots []uint32) float64 { return 1 / math.Sqrt(float64(len(slots)+padding)) }

// windows visits the features of each window of a sentence.
func (r *reader) windows(s *sentence, job concept, visit func(*features)) {
	words, terms := s.words, s.terms
	for {
		n := r.fit(words, windowSize)
		k := 0
		for k < len(terms) && terms[k].start < words[n-1].end {
			k++
		}
		r.features.ofWords(&r.prose, words[:n])
		r.features.ofTerms(terms[:k], job, s)
		if visit(&r.features); n == len(words) {
			return
		}
		words = words[r.fit(words, windowSize/2):]
		for len(terms) > 0 && terms[0].start < words[0].start {
			terms = terms[1:]
		}
	}
}

// fit returns how many words fit in a width.
func (r *reader) fit(words []word, width int) int {
	for i, w := range words {
		if width -= max(1, r.width(w)); width < 0 {
			return i
		}
	}
	return len(words)
}

func (f *features) ofWords(p *prose, words []word) {
	f.words = f.words[:0]
	var before uint64
	for _, w := range words {
		letters := p.letters(w)
		if isMark(letters[0]) {
			continue
		}
		letters = letters[:min(len(letters), maxWordLength)]
		stem := stemOf(letters)
		if before == 0 { // the ending tells "Returns" from "Return"
			f.words = append(f.words, slot(ofEnding, uint64(letters[len(letters)-1]), 0))
		}
		f.words = append(f.words, slot(ofWord, hashLetters(ofWord, letters), 0), slot(ofStem, stem, 0), slot(ofStems, before, stem))
		before = stem
	}
	slices.Sort(f.words)
	f.words = slices.Compact(f.words)
}

func (f *features) ofTerms(terms []term, job concept, s *sentence) {
	f.concepts = f.concepts[:0]
	each := func(kind, with uint64, c concept) {
		for ; c != 0; c &= c - 1 {
			f.concepts = append(f.concepts, slot(kind, with, uint64(c&-c)))
		}
	}
	var all, commanded concept
	for _, t := range terms {
		if all |= t.meaning; t.meaning&order != 0 {
			commanded |= t.meaning
		}
	}
	each(ofConcept, 0, all)
	each(ofCommand, 0, commanded)
	each(ofStranger, 0, all&topics&^job)
	for rest := all; rest != 0; rest &= rest - 1 {
		each(ofConcepts, uint64(rest&-rest), rest&(rest-1))
	}
	for i := 1; i < len(terms); i++ {
		f.concepts = append(f.concepts, slot(ofSequence, uint64(terms[i-1].meaning), uint64(terms[i].meaning)))
	}
	for rule, weight := range s.weights {
		for w := range weight {
			f.concepts = append(f.concepts, slot(ofRule, uint64(rule), uint64(w)), slot(ofRule, uint64(len(rules)), uint64(w)))
		}
	}
}

func stemOf(letters []rune) uint64 {
	return hashLetters(ofStem, letters[:min(len(letters), stemLength)])
}
