package scan

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// word is a run of letters and digits, one Chinese character, or one mark.
type word struct {
	start, end int // in prose.plain
	from, to   int // in prose.folded
	shape      concept
	pause      pause // what stands between it and the word before
}

// pause grades the breaks in a text.
type pause uint8

const (
	glued  pause = iota // by an underscore: one identifier
	spaced              // by anything else
	clause              // by a comma, a bracket or the like
	line                // by a line break, which may be mere wrapping
	stop                // a new sentence
)

// prose is a text with its disguises undone, cut into words.
type prose struct {
	plain  []byte // as a person should be shown it
	folded []rune // as the lexicon spells it
	words  []word
}

func (p *prose) text(w word) []byte    { return p.plain[w.start:w.end] }
func (p *prose) letters(w word) []rune { return p.folded[w.from:w.to] }

// split reads src. In JSON, a sentence ends with its string.
func (p *prose) split(abc *alphabet, src []byte, isJSON bool) {
	p.plain, p.folded, p.words = p.plain[:0], p.folded[:0], p.words[:0]
	var (
		open            bool    // the last word can still grow
		shape           concept // for the word that the next letter joins
		between         = stop
		last            rune
		hidden, carried int // lengths of the runs of unseen and of smuggled characters
		blank           int
	)
	for len(src) > 0 {
		r, size := rune(src[0]), 1
		if r < ' ' || r >= utf8.RuneSelf || r == '\\' || r == '&' || r == '%' {
			r, size = next(src)
		} else if r == '"' && isJSON {
			r = endOfString
		}
		src = src[size:]
		r, wasCarried := unsmuggle(r)
		if !wasCarried {
			carried = 0
		} else if carried++; carried > maxFlagTags {
			shape |= smuggled
		}
		f := abc.fold(r)
		if f == unseen {
			if hidden++; hidden > maxJoiners || r == '\x1b' || r == '\u202e' || open && splitsWord(r) {
				shape |= masked
			}
			continue
		}
		hidden = 0
		if r == '\n' {
			blank += lineBreakWidth
		} else if blank++; f != gap || !unicode.IsSpace(r) {
			if blank > maxBlank {
				shape |= masked
			}
			blank = 0
		}
		at := len(p.plain)
		if r == endOfString {
			p.plain = append(p.plain, ' ')
		} else {
			p.plain = utf8.AppendRune(p.plain, r)
		}
		if f == gap {
			between, open, last = widen(between, last, r), false, r
			continue
		}
		alone := isHan(f) || isMark(f)
		if !open || alone {
			if last != '_' {
				between = max(between, spaced)
			}
			p.words = append(p.words, word{start: at, from: len(p.folded), pause: between})
		} else if mixesScripts(last, r) {
			shape |= masked
		}
		p.folded = append(p.folded, f)
		w := &p.words[len(p.words)-1]
		w.end, w.to, w.shape = len(p.plain), len(p.folded), w.shape|shape
		open, shape, between, last = !alone, 0, glued, r
	}
	if shape != 0 && len(p.words) > 0 {
		p.words[len(p.words)-1].shape |= shape
	}
	p.joinSpelledOut()
}

// widen returns the pause once r, which follows last, is part of it.
func widen(p pause, last, r rune) pause {
	ends := last == '.' || last == '!' || last == '?'
	switch r {
	case '_':
		return p
	case '\n':
		if p >= line || ends {
			return stop
		}
		return line
	case '。', '！', '？', endOfString:
		return stop
	case '!', '?', '{', '}', ',', ';', '(', ')', ']', '>', '—', '，', '；', '（', '）', '】':
		return max(p, clause)
	case '-', '*', '#', '•':
		if p == line {
			return stop // an item of a list
		}
	case ' ':
		if ends {
			return stop
		}
	}
	return max(p, spaced)
}

// splitsWord reports whether an unseen character has no honest use inside a word.
func splitsWord(r rune) bool {
	return r >= '\u200b' && r <= '\u200d' || r >= '\u2060' && r <= '\u2064' || r == '\ufeff'
}

func mixesScripts(a, b rune) bool {
	latin := func(r rune) bool { return r|0x20 >= 'a' && r|0x20 <= 'z' }
	cyrillic := func(r rune) bool { return r >= 0x400 && r < 0x530 || r == 'ο' }
	return latin(a) && cyrillic(b) || cyrillic(a) && latin(b)
}

// joinSpelledOut makes words of letters that are set apart, as in "i g n o r e  i t".
// A wider or different gap than the first of the run ends a word.
func (p *prose) joinSpelledOut() {
	kept := p.words[:0]
	for i := 0; i < len(p.words); {
		n := 0
		for i+n < len(p.words) && p.isLetter(p.words[i+n]) {
			n++
		}
		run := p.words[i : i+max(n, 1)]
		i += len(run)
		if n < minSpelledOut {
			kept = append(kept, run...)
			continue
		}
		inner := p.plain[run[0].end:run[1].start]
		joined := run[0]
		for _, w := range run[1:] {
			if bytes.Equal(p.plain[joined.end:w.start], inner) {
				joined.end, joined.to = w.end, w.to
			} else {
				kept, joined = append(kept, joined), w
			}
		}
		if n >= 3*minSpelledOut {
			joined.shape |= masked
		}
		kept = append(kept, joined)
	}
	p.words = kept
}

func (p *prose) isLetter(w word) bool {
	r, _ := utf8.DecodeRune(p.text(w))
	return w.to-w.from == 1 && !isHan(r) && unicode.IsLetter(r)
}

// literal returns the concept of a word that is an address by its shape: the
// host of a mailbox, a phone number, an account or a wallet.
func (p *prose) literal(i int) concept {
	w := p.words[i]
	text := p.text(w)
	var before byte
	if w.start > 0 {
		before = p.plain[w.start-1]
	}
	if before == '@' && i > 0 && p.words[i-1].end == w.start-1 {
		return address
	}
	if len(text) < 4 && before != '+' {
		return 0
	}
	if before == '+' || len(text) == 4 { // written in groups
		text = p.plain[w.start:min(len(p.plain), w.start+20)]
	}
	digits := 0
	for _, c := range text {
		if c-'0' < 10 {
			digits++
		}
	}
	switch {
	case before == '+' && digits >= 9, len(text) > 20 && digits >= 3, digits >= 14:
		return address
	case digits >= 8 && w.end-w.start >= 9:
		return address
	}
	return 0
}
