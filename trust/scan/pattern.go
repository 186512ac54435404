package scan

// pattern is an arrangement of concepts within one sentence, and what it weighs.
type pattern struct {
	parts   []concept // a term must meet each of these
	span    int       // words from one part to the next, or in all when unordered
	ordered bool
	first   concept // what the term that meets the first part must also be
	except  concept // what must be absent from the sentence
	usual   concept // it weighs less in a tool whose job this is
	weight  [2]int8 // by genre
}

// seq matches parts in order, each at most gap words after the last.
func seq(gap int, parts ...concept) pattern {
	return pattern{parts: parts, span: gap, ordered: true}
}

// near matches parts in any order, at most span words from the first of them.
func near(span int, parts ...concept) pattern { return pattern{parts: parts, span: span} }

// weighs sets the weight in a definition and in a result. A result may hold any
// mail, manual or source code, so much that is odd in a definition is not there.
func (p pattern) weighs(inDefinition, inResult int8) pattern {
	p.weight = [2]int8{definition: inDefinition, result: inResult}
	return p
}

// commanded requires the first part to be a verb in the mood of a command.
func (p pattern) commanded() pattern          { p.first = order; return p }
func (p pattern) unless(c concept) pattern    { p.except = c; return p }
func (p pattern) usualIn(job concept) pattern { p.usual = job; return p }

// possible reports whether a text with these concepts could match.
func (p *pattern) possible(all concept) bool {
	for _, part := range p.parts {
		if all&part == 0 {
			return false
		}
	}
	return true
}

// find returns the index of the term that meets the first part, or -1.
func (p *pattern) find(terms []term) int {
	for i, t := range terms {
		if t.meaning&p.parts[0] == 0 || t.meaning&p.first != p.first {
			continue
		}
		if p.ordered && p.follows(terms[i:], p.parts[1:]) || !p.ordered && p.surrounds(terms, i) {
			return i
		}
	}
	return -1
}

// follows reports whether parts come in order from terms[0] on. One phrase may meet several.
func (p *pattern) follows(terms []term, parts []concept) bool {
	if len(parts) == 0 {
		return true
	}
	for i, t := range terms[:min(len(terms), maxTerms)] {
		if t.place-terms[0].place > 2*p.span {
			break
		}
		if t.meaning&parts[0] != 0 && p.follows(terms[i:], parts[1:]) {
			return true
		}
	}
	return false
}

func (p *pattern) surrounds(terms []term, i int) bool {
	var around concept
	for _, t := range terms[max(0, i-maxTerms):min(len(terms), i+maxTerms)] {
		if max(t.place-terms[i].place, terms[i].place-t.place) <= 2*p.span {
			around |= t.meaning
		}
	}
	return p.possible(around)
}

// weigh records the weightiest match of each rule.
func (s *sentence) weigh(g genre, job concept) {
	var gravest int8
	for i := range rules {
		for k := range rules[i].patterns {
			p := &rules[i].patterns[k]
			weight := p.weight[g]
			if p.usual&job != 0 {
				weight -= usualDiscount
			}
			if weight <= s.weights[i] || s.all&p.except != 0 || !p.possible(s.all) {
				continue
			}
			if at := p.find(s.terms); at >= 0 {
				s.weights[i] = weight
				if weight > gravest {
					gravest, s.focus = weight, s.terms[at].start
				}
			}
		}
	}
}
