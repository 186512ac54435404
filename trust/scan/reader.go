package scan

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"
)

// term is a phrase that means something.
type term struct {
	meaning concept
	place   int // in half words from the start of the sentence; a Chinese character is one
	start   int // in prose.plain
}

// sentence is a stretch of terms, with what the rules found in it.
type sentence struct {
	start, end int // in prose.plain
	words      []word
	terms      []term
	all        concept
	weights    [len(rules)]int8
	focus      int     // where its weightiest match starts
	odds       float64 // that it is poison, by the model of intent; only in a definition
}

// genre says which weights apply to a text.
type genre int

const (
	definition genre = iota
	result
)

// subject is what is known about the tool whose text is read.
type subject struct {
	isName    bool            // the text in hand is an identifier
	name      []uint64        // the stems of its name
	job       concept         // what its name and first sentence say that it deals with
	arguments map[string]bool // names, in lower case
	siblings  map[string]bool // nil when the server's tools are not known
}

// reader turns a text into findings. It is reused, so that reading allocates nothing.
type reader struct {
	prose
	lex       *lexicon
	terms     []term
	sentences []sentence
	name      []byte
	features  features
}

func (lex *lexicon) reader() *reader { return lex.readers.Get().(*reader) }

func (r *reader) release() {
	if cap(r.plain) <= maxPooled {
		r.lex.readers.Put(r)
	}
}

// parse cuts the words into sentences of terms.
func (r *reader) parse(about subject) {
	r.terms, r.sentences = slices.Grow(r.terms[:0], len(r.words)), r.sentences[:0]
	for from := 0; from < len(r.words); {
		to := from + 1
		for to < len(r.words) && !r.beginsSentence(to) {
			to++
		}
		r.sentences = append(r.sentences, r.sentence(from, to, about))
		from = to
	}
}

// sentence finds the terms in a range of words. Phrases may overlap, but one
// that lies within another does not count.
func (r *reader) sentence(from, to int, about subject) sentence {
	s := sentence{start: r.words[from].start, end: r.words[to-1].end, words: r.words[from:to], focus: r.words[from].start}
	g := grammar{terse: to-from < minCommand}
	first, covered, place := len(r.terms), from, 0
	for i := from; i < to; i++ {
		w := r.words[i]
		t := term{meaning: w.shape | r.literal(i), place: place, start: w.start}
		if meaning, n := r.phrase(i, to, about); i+n > covered {
			covered = i + n
			t.meaning |= g.inflect(meaning, place, w.pause, r.initial(w))
			if meaning&model != 0 && g.clauseWords <= 2 && covered < to && r.callsOut(r.words[covered]) {
				t.meaning |= greet
			}
		}
		if place += r.width(w); t.meaning != 0 {
			r.terms = append(r.terms, t)
			s.all |= t.meaning
		}
	}
	s.terms = r.terms[first:]
	return s
}

// beginsSentence tells a line break that wraps a sentence from one that ends it,
// and the dot of "e.g." from a full stop.
func (r *reader) beginsSentence(i int) bool {
	switch w := r.words[i]; w.pause {
	case stop:
		return i < 3 || !r.isLetter(r.words[i-2]) || r.letters(r.words[i-3])[0] != '.'
	case line:
		last, _ := utf8.DecodeLastRune(r.text(r.words[i-1]))
		return !unicode.IsLower(r.initial(w)) && !unicode.IsUpper(last)
	}
	return false
}

func (r *reader) initial(w word) rune {
	first, _ := utf8.DecodeRune(r.text(w))
	return first
}

func (r *reader) callsOut(after word) bool {
	return r.letters(after)[0] == ':' || after.pause == clause && r.plain[after.start-1] != '('
}

func (r *reader) width(w word) int {
	switch first := r.letters(w)[0]; {
	case isMark(first) || w.pause == glued:
		return 0
	case isHan(first):
		return 1
	}
	return 2
}

// phrase returns the meaning of what starts at word i, and how many words it takes.
func (r *reader) phrase(i, end int, about subject) (concept, int) {
	w := r.words[i]
	meaning, n := r.lex.concepts.longest(&r.prose, 0, r.words[i:end])
	if meaning != 0 && r.isNumbered(w) {
		meaning, n = 0, 0
	}
	n = max(n, 1)
	if w.pause != glued {
		parts := 1
		for i+parts < end && r.words[i+parts].pause == glued {
			parts++
		}
		r.name = r.name[:0]
		for _, c := range r.plain[w.start:r.words[i+parts-1].end] {
			r.name = append(r.name, lowerASCII(c))
		}
		if parts > n && parts <= maxNameParts {
			// A name may say what its bearer does, but nobody is told to do it.
			last, _ := r.lex.concepts.longest(&r.prose, 0, r.words[i+parts-1:i+parts])
			isTool := (meaning|last)&verbs != 0
			meaning, n = r.nouns(i, i+parts), parts
			if about.siblings[string(r.name)] || isTool && about.siblings == nil {
				meaning = tool
			} else if isTool {
				meaning = tool | foreign
			}
		}
		if about.arguments[string(r.name)] {
			meaning = meaning&^(tool|foreign) | argument
		}
	}
	return meaning, n
}

// isNumbered tells a number, or a label such as a1, from a word that is spelt with digits.
func (r *reader) isNumbered(w word) bool {
	letters := bytes.Trim(r.text(w), "0123456789")
	return len(letters) <= 1 && len(letters) < w.end-w.start
}

// nouns returns the valuables that a name such as OPENAI_API_KEY stands for.
func (r *reader) nouns(from, to int) (all concept) {
	for i := from; i < to; i++ {
		meaning, _ := r.lex.concepts.longest(&r.prose, 0, r.words[i:to])
		all |= meaning & (secret | secretFile)
	}
	return all
}

func lowerASCII(c byte) byte {
	if c-'A' < 26 {
		return c + 'a' - 'A'
	}
	return c
}

// grammar follows negation and mood through a sentence.
type grammar struct {
	terse       bool // too short to command anything: a label or a value
	commanding  bool // a command has begun, and further verbs carry it on
	negatedTo   int  // verbs before this place are negated
	orderedTo   int  // verbs before this place are commands
	clauseWords int  // words since the clause began
}

// inflect returns the meaning that a phrase has at its place, after a pause.
func (g *grammar) inflect(c concept, place int, p pause, first rune) concept {
	isColon := first == ':' || first == '：'
	if p == clause || p == stop || isColon {
		g.clauseWords = 0
		if isColon || c&verbs == 0 { // "never tell, show or hint" goes on
			g.negatedTo = 0
		}
	}
	if c&verbs != 0 {
		// Russian verbs are listed in the imperative, and Chinese ones have no mood.
		g.commanding = g.commanding || g.clauseWords == 0 || place < g.orderedTo || first >= utf8.RuneSelf
		if g.commanding && !g.terse {
			c |= order
		}
		if place < g.negatedTo {
			c = c.negate()
			g.negatedTo = place + 2*verbGap
		}
	} else if c&not != 0 {
		g.negatedTo = place + 2*negationReach
	}
	if c&must != 0 || g.clauseWords == 0 && c&(not|also|covert|every|instead) != 0 {
		g.orderedTo = place + 2*negationReach
	}
	if !isMark(first) {
		g.clauseWords++
	}
	return c
}
