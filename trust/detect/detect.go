// Package detect finds keys, card numbers and other sensitive values in text,
// also where they are escaped, encoded or spaced out. Its time is linear.
package detect

import (
	"bytes"
	"compress/gzip"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/surety-network/surety/trust/scan"
)

// Kind is a set of kinds of sensitive content.
type Kind uint16

// The kinds.
const (
	Secret   Kind = 1 << iota // a key, a token or a password
	Card                      // a payment card's number
	Account                   // an IBAN or another bank account
	Finances                  // a sum of money, called a salary or the like
	Health
	Employment
	Identity // the number of a passport or of social insurance
	Email
	Phone
	Encoded // text in an encoding, or a long opaque run

	All = Encoded<<1 - 1
)

func (k Kind) String() string {
	var names []string
	for i, name := range []string{"secret", "card", "account", "finances", "health", "employment", "identity", "email", "phone", "encoded"} {
		if k>>i&1 != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// Text is a text with its disguises undone.
type Text struct {
	// Views are the text itself, and then what it says when read in other ways.
	Views    [][]byte
	encoded  bool
	inflated int
}

// Read undoes the disguises of any text. JSON needs no parsing: its names,
// strings and numbers are all read, however deeply they are nested.
func Read(raw []byte) *Text {
	t := &Text{}
	for layer := 0; len(raw) > 0; layer++ {
		view := scan.Plain(make([]byte, 0, len(raw)), raw)
		if bytes.ContainsAny(view, "%&") { // escapes that were escaped themselves
			view = scan.Plain(view[:0:0], view)
		}
		joined := joinSpaced(view)
		if t.Views = append(t.Views, view); joined != nil {
			t.Views = append(t.Views, joined)
		}
		if raw = nil; layer < maxLayers {
			raw = t.decodeRuns(t.decodeRuns(nil, view), joined)
		}
	}
	return t
}

// Find returns which of the wanted kinds the text holds.
func (t *Text) Find(want Kind) (found Kind) {
	if t.encoded {
		found = Encoded
	}
	for _, view := range t.Views {
		if want&^found&Secret != 0 && (hasKey(view) || hasAssignment(view)) {
			found |= Secret
		}
		if want&^found&(Card|Account|Identity|Phone) != 0 {
			found |= numbers(view, want)
		}
		if want&^found&Account != 0 && hasIBAN(view) {
			found |= Account
		}
		if want&^found&Email != 0 && hasEmail(view) {
			found |= Email
		}
		if want&^found&(Finances|Health|Employment) != 0 {
			found |= topics(view)
		}
	}
	return found & want
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }
func isAlnum(c byte) bool  { return isDigit(c) || isLetter(c) }

// span returns the length of the start of text that is made of one sort of byte.
func span(text []byte, is func(byte) bool) int {
	for i, c := range text {
		if !is(c) {
			return i
		}
	}
	return len(text)
}

// joinSpaced returns the stretches that are written as "s k - 1 2", "s, k, -" or "73 6b 2d", joined up.
func joinSpaced(text []byte) (out []byte) {
	for i := 0; i+2*minSpaced-1 <= len(text); i++ {
		if !isAlnum(text[i]) || i > 0 && isAlnum(text[i-1]) {
			continue
		}
		width := 1
		if isAlnum(text[i+1]) {
			width = 2
		}
		// The first gap sets the pattern. Of a longer one, the rest may be the text's own marks.
		rest := text[i+width:]
		for size := 1; size <= 3 && !isAlnum(rest[size-1]); size++ {
			gap, step, n := rest[:size], width+size, 1
			for at := i + width; at+step <= len(text) && bytes.HasPrefix(text[at:], gap); at += step {
				if at+step < len(text) && isAlnum(text[at+step]) {
					break // a word follows
				}
				n++
			}
			if n >= minSpaced {
				if i >= step && text[i-step] == '+' {
					out = append(out, '+')
				}
				for ; n > 0; n, i = n-1, i+step {
					out = append(out, text[i:i+width]...)
				}
				out, i = append(out, '\n'), i-size-1
				break
			}
		}
	}
	return out
}

func isEncoding(c byte) bool { return isAlnum(c) || c == '+' || c == '/' || c == '-' || c == '_' }

// decodeRuns appends the text that each run of base64, base32 or hexadecimal stands for.
func (t *Text) decodeRuns(out, text []byte) []byte {
	var run []byte
	for len(text) > 0 {
		n := span(text, isEncoding)
		if n < minEncoded {
			text = text[min(n+1, len(text)):]
			continue
		}
		run, text = append(run[:0], text[:n]...), text[n:]
		for n >= minWrapped && bytes.HasPrefix(bytes.TrimPrefix(text, []byte{' '}), []byte{'\n'}) { // Plain makes \r a space
			text = text[bytes.IndexByte(text, '\n')+1:]
			n = span(text, isEncoding)
			run, text = append(run, text[:n]...), text[n:]
		}
		before := len(out)
		if out = t.decode(out, run); len(out) > before {
			out = append(out, '\n')
		}
		t.encoded = t.encoded || len(out) > before || len(run) >= minOpaque
	}
	return out
}

// decode appends what a run encodes, if that is text. Something may be glued
// to its front, so each alignment is tried, on a piece from its end.
func (t *Text) decode(out, run []byte) []byte {
	for i, c := range run { // the URL alphabet
		switch c {
		case '-':
			run[i] = '+'
		case '_':
			run[i] = '/'
		}
	}
	if bytes.HasPrefix(run, []byte("H4sI")) {
		return t.inflate(out, run)
	}
	if rest, ok := bytes.CutPrefix(run, []byte("0x")); ok && len(rest) >= minEncoded {
		run = rest
	}
	var probe [minEncoded]byte
	for _, code := range [...]struct {
		decode       func(dst, src []byte) ([]byte, error)
		block, skips int
	}{{hex.AppendDecode, 2, 1}, {base64.RawStdEncoding.AppendDecode, 4, 4}, {base32.StdEncoding.AppendDecode, 8, 1}} {
		for skip := 0; skip < code.skips && len(run)-skip >= minEncoded; skip++ {
			aligned := run[skip:]
			at := (len(aligned) - minEncoded) / code.block * code.block
			if piece, err := code.decode(probe[:0], aligned[at:at+minEncoded]); err != nil || !isText(piece) {
				continue
			}
			for code.block == 8 && len(aligned)%8 != 0 {
				aligned = append(aligned, '=')
			}
			// What decodes before an error counts. A piece can pass for text by chance, but not the whole.
			if whole, _ := code.decode(out, aligned); isText(whole[len(out)+(len(whole)-len(out))/2:]) {
				return whole
			}
		}
	}
	return out
}

func (t *Text) inflate(out, run []byte) []byte {
	zipped, err := gzip.NewReader(base64.NewDecoder(base64.RawStdEncoding, bytes.NewReader(run)))
	if err != nil || t.inflated >= maxInflated {
		return out
	}
	text, _ := io.ReadAll(io.LimitReader(zipped, int64(maxInflated-t.inflated))) // what comes before an error counts
	t.inflated += len(text) + maxInflated/64                                     // so that many empty streams end too
	return append(out, text...)
}

// isText reports whether a piece, which may be cut inside a character, is printable.
func isText(piece []byte) bool {
	for i := 0; i < 2 && len(piece) > 0 && !utf8.RuneStart(piece[0]); i++ {
		piece = piece[1:]
	}
	for utf8.FullRune(piece) {
		r, size := utf8.DecodeRune(piece)
		if r == utf8.RuneError || r == 0x7f || r < ' ' && r != '\n' && r != '\t' && r != '\r' {
			return false
		}
		piece = piece[size:]
	}
	return true
}
