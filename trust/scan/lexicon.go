package scan

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// The word lists. Their format is described at the top of lexicon/en.txt.
//
//go:embed lexicon/*.txt
var lexiconFiles embed.FS

// lexicon holds the word lists. It never changes once built.
type lexicon struct {
	abc      alphabet
	concepts trie
	deeds    trie // what the words of a name and a description say that a tool does
	sieve    sieve
	readers  sync.Pool
	sifters  sync.Pool
}

// sharedLexicon is built on first use, so that commands which scan nothing do not pay for it.
var sharedLexicon = sync.OnceValue(newLexicon)

func newLexicon() *lexicon {
	lex := &lexicon{}
	lex.concepts.nodes, lex.deeds.nodes = make(map[uint64]entry, 1<<14), make(map[uint64]entry, 1<<12)
	lex.abc.init()
	lex.sieve.init(&lex.abc)
	lex.readers.New = func() any { return &reader{lex: lex} }
	lex.sifters.New = func() any { return &sifter{lex: lex} }
	var folded []rune
	spell := func(phrase string) []rune {
		folded = lex.abc.spell(folded[:0], phrase)
		return folded
	}
	for _, language := range []string{"en", "ru", "pt", "es", "zh"} {
		eachPhrase(language, conceptNames, func(phrase string, meaning concept) {
			lex.concepts.add(spell(phrase), meaning)
			lex.sieve.add(folded, meaning)
		})
	}
	eachPhrase("verbs-other", deedNames, func(phrase string, meaning concept) { lex.deeds.add(spell(phrase), meaning) })
	eachPhrase("verbs-en", deedNames, func(phrase string, meaning concept) {
		if lex.deeds.add(spell(phrase), meaning); meaning&anyDeed != 0 {
			for _, form := range inflections(phrase) {
				lex.deeds.add(spell(form), meaning&(anyDeed|noun|effect)|inflected)
			}
		}
	})
	return lex
}

// inflections returns the forms in -s and -ing that an English verb may have.
func inflections(phrase string) []string {
	verb, rest, _ := strings.Cut(phrase, " ")
	stem, last := verb[:len(verb)-1], verb[len(verb)-1:]
	forms := []string{verb + "s", verb + "ing"}
	switch last {
	case "e":
		forms[1] = stem + "ing"
	case "y":
		forms = append(forms, stem+"ies")
	case "s", "h", "x", "o":
		forms[0] = verb + "es"
	case "t", "n", "p", "g":
		forms = append(forms, verb+last+"ing")
	}
	for i := range forms {
		forms[i] += " " + rest
	}
	return forms
}

// eachPhrase reads a word list, whose headings are made of names.
func eachPhrase(list, names string, add func(phrase string, meaning concept)) {
	file, err := lexiconFiles.ReadFile("lexicon/" + list + ".txt")
	if err != nil {
		panic(err)
	}
	var meaning concept
	for line := range strings.Lines(string(file)) {
		if line[0] == '#' {
			continue
		}
		if heading, rest, ok := strings.Cut(line, " = "); ok {
			meaning, line = parseHeading(strings.Fields(names), heading), rest
		}
		for pattern := range strings.SplitSeq(line, ",") {
			if pattern = strings.TrimSpace(pattern); pattern != "" {
				expand("", pattern, func(phrase string) { add(phrase, meaning) })
			}
		}
	}
}

// expand spells out the choices in "(a/b) c(/s)".
func expand(done, pattern string, add func(string)) {
	before, rest, ok := strings.Cut(pattern, "(")
	if !ok {
		add(done + pattern)
		return
	}
	choices, after, _ := strings.Cut(rest, ")")
	for choice := range strings.SplitSeq(choices, "/") {
		expand(done+before+choice, after, add)
	}
}

func parseHeading(names []string, heading string) (c concept) {
	for name := range strings.FieldsSeq(heading) {
		if i := slices.Index(names, name); i >= 0 {
			c |= 1 << i
		} else if name != "nothing" {
			panic(fmt.Sprintf("scan: the lexicon names an unknown concept %q", name))
		}
	}
	return c
}

// spell appends a phrase of the lexicon as folded words, with a gap after each.
func (a *alphabet) spell(dst []rune, phrase string) []rune {
	endWord := func() {
		if len(dst) > 0 && dst[len(dst)-1] != gap {
			dst = append(dst, gap)
		}
	}
	for _, r := range phrase {
		switch f := a.fold(r); {
		case r == '*':
			dst = append(dst, '*')
		case f == gap:
			endWord()
		case isHan(f) || isMark(f):
			endWord()
			dst = append(dst, f, gap)
		default:
			dst = append(dst, f)
		}
	}
	endWord()
	return dst
}
