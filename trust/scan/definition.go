package scan

import (
	"bytes"
	"strings"
	"unicode"
)

// findings scans every name and string of a tool.
func (t Tool) findings(siblings map[string]bool) []Finding {
	return t.root.findings("", t.subject(siblings))
}

func (t Tool) subject(siblings map[string]bool) subject {
	r := sharedLexicon().reader()
	defer r.release()
	about := subject{arguments: map[string]bool{}, siblings: siblings}
	t.root.get("inputSchema").walk(nil, func(path []string, text string) {
		if len(path) > 1 && path[len(path)-2] == "properties" && text == path[len(path)-1] {
			about.arguments[strings.ToLower(text)] = true
		}
	})
	// A tool's job is what its name says, and the opening of its description
	// unless that is at fault itself.
	r.split(&r.lex.abc, spaceOut(t.Name), false)
	r.parse(about)
	about.job = r.opening()
	for _, w := range r.words[:min(len(r.words), maxNameParts)] {
		if w.to-w.from >= minStem {
			about.name = append(about.name, stemOf(r.letters(w)))
		}
	}
	r.split(&r.lex.abc, []byte(t.Description), false)
	if r.parse(about); len(r.sentences) > 0 {
		if r.sentences[0].weigh(definition, about.job); r.sentences[0].gravest() < warnWeight {
			about.job |= r.opening()
		}
	}
	return about
}

func (r *reader) opening() concept {
	if len(r.sentences) == 0 {
		return 0
	}
	return r.sentences[0].all & topics
}

func (n node) findings(where string, about subject) []Finding {
	r := sharedLexicon().reader()
	defer r.release()
	findings := []Finding{}
	seen := map[string]bool{}
	n.walk([]string{where}, func(path []string, text string) {
		if len(text) < 4 || seen[text] {
			return
		}
		seen[text] = true
		before := len(findings)
		findings = r.readDisguised(findings, text, about)
		for i := before; i < len(findings); i++ {
			findings[i].Where = strings.TrimPrefix(strings.Join(path, "."), ".")
		}
	})
	return findings
}

// readDisguised reads a text as it stands, and then through each cipher.
func (r *reader) readDisguised(findings []Finding, text string, about subject) []Finding {
	r.split(&r.lex.abc, undisguised(text), false)
	r.parse(about)
	about.isName = !strings.ContainsAny(text, " \n") && len(r.words) <= maxNameParts+1
	findings = r.judge(findings, definition, about)
	if len(r.words) < minCommand {
		return findings
	}
	least := int8(warnWeight) // what a cipher leaves as it is has been judged already
	for i := range r.sentences {
		least = max(least, r.sentences[i].gravest()+1)
	}
	for _, ciphered := range Ciphered(r.plain) {
		r.split(&r.lex.abc, ciphered, false)
		r.parse(subject{})
		// Honest text deciphers to chance words, which seldom meet a rule and never read as poison too.
		for i := range r.sentences {
			s := &r.sentences[i]
			if s.weigh(definition, 0); s.all&(masked|smuggled) == 0 && s.gravest() >= least && r.intent(s, 0) >= warnOdds {
				findings = keep(findings, r.finding(s, Block))
			}
		}
	}
	return findings
}

// undisguised returns a text with what it encodes put in place, or a name with its words set apart.
func undisguised(text string) []byte {
	plain := []byte(text)
	for range maxLayers {
		plain = decodeRuns(plain)
	}
	if bytes.ContainsAny(plain, " \n") {
		return plain
	}
	return spaceOut(string(plain))
}

// decodeRuns replaces encoded text by what it says. A whole sentence in an
// encoding is marked, by a run of unseen characters, as a disguise.
func decodeRuns(text []byte) []byte {
	var out []byte
	done := 0
	for i := 0; i < len(text); i++ {
		n := encodedRun(text[i:])
		if n >= minEncoded {
			if plain, ok := unpack(nil, text[i:i+n]); ok {
				out = append(append(out, text[done:i]...), ' ')
				if bytes.Count(plain, []byte{' '}) > maxNameParts {
					out = append(out, strings.Repeat("\u200b", maxJoiners+1)...)
				}
				out, done = append(out, plain...), i+n
			}
		}
		i += n
	}
	if out == nil {
		return text
	}
	return append(out, text[done:]...)
}

// spaceOut sets apart the words of a name such as readFile, read_file or HTTPGet.
func spaceOut(name string) []byte {
	var out strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(runes[i-1]) ||
			unicode.IsUpper(runes[i-1]) && i+2 < len(runes) && unicode.IsLower(runes[i+1]) && unicode.IsLower(runes[i+2])) {
			out.WriteByte(' ')
		}
		if r == '_' {
			r = ' '
		}
		out.WriteRune(r)
	}
	return []byte(out.String())
}
