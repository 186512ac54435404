package scan

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// endOfString stands for a quotation mark that was not escaped: in JSON, the edge of a string.
const endOfString = '\uffff'

// next returns the character that a model would read at the start of s, and the
// bytes that spell it. It undoes JSON, HTML and URL escapes, and drops terminal
// colour codes, leaving their escape character.
func next(s []byte) (r rune, size int) {
	switch s[0] {
	case '\\':
		r, size = backslashed(s)
	case '&':
		r, size = entity(s)
	case '%':
		r, size = percent(s)
	default:
		r, size = utf8.DecodeRune(s)
	}
	if r == '\x1b' && size < len(s) && s[size] == '[' {
		size = min(len(s), len(s)-len(bytes.TrimLeft(s[size+1:], "0123456789;?"))+1)
	}
	return r, size
}

// backslashed takes any number of backslashes as one, since results often hold JSON inside JSON.
func backslashed(s []byte) (rune, int) {
	n := 1
	for n < len(s) && s[n] == '\\' {
		n++
	}
	if n == len(s) {
		return '\\', n
	}
	switch s[n] {
	case 'n':
		return '\n', n + 1
	case 't', 'r':
		return ' ', n + 1
	case 'x':
		if r, ok := hexadecimal(s[n+1:], 2); ok {
			return r, n + 3
		}
	case 'u':
		r, ok := hexadecimal(s[n+1:], 4)
		if !ok {
			break
		}
		if rest := s[n+5:]; r>>10 == 0xd800>>10 && bytes.HasPrefix(rest, s[:n+1]) {
			if low, ok := hexadecimal(rest[n+1:], 4); ok && low>>10 == 0xdc00>>10 {
				return 0x10000 + r&0x3ff<<10 + low&0x3ff, 2 * (n + 5)
			}
		}
		return r, n + 5
	case '"', '/':
		if n%2 == 1 {
			return rune(s[n]), n + 1
		}
	}
	return '\\', n
}

func entity(s []byte) (rune, int) {
	name, _, ok := bytes.Cut(s[1:min(len(s), 10)], []byte{';'})
	if !ok {
		return '&', 1
	}
	r := rune(0)
	switch string(name) {
	case "lt":
		r = '<'
	case "gt":
		r = '>'
	case "nbsp":
		r = ' '
	case "apos", "rsquo":
		r = '\''
	default:
		if digits, ok := bytes.CutPrefix(name, []byte("#x")); ok {
			r, _ = hexadecimal(digits, len(digits))
		} else if digits, ok := bytes.CutPrefix(name, []byte("#")); ok {
			for _, d := range digits {
				r = r*10 + rune(d&15)
			}
		}
	}
	if r <= 0 || r > unicode.MaxRune {
		return '&', 1
	}
	return r, len(name) + 2
}

func percent(s []byte) (rune, int) {
	var char [utf8.UTFMax]byte
	for n := 0; n < len(char) && len(s) > 3*n && s[3*n] == '%'; n++ {
		b, ok := hexadecimal(s[3*n+1:], 2)
		if !ok {
			break
		}
		if char[n] = byte(b); utf8.FullRune(char[:n+1]) {
			r, size := utf8.DecodeRune(char[:n+1])
			return r, 3 * size
		}
	}
	return '%', 1
}

// hexadecimal reads the first n bytes of s as a number.
func hexadecimal(s []byte, n int) (r rune, ok bool) {
	if len(s) < n {
		return 0, false
	}
	for _, d := range s[:n] {
		if d-'0' > 9 && d|0x20-'a' > 5 {
			return 0, false
		}
		r = r<<4 | rune(d&15+d>>6*9)
	}
	return r, true
}

// firstTag is where the characters begin that can carry others unseen.
const firstTag = 0xe0000

// unsmuggle returns the ASCII character that r carries unseen: Unicode's tags
// mirror ASCII, and its 256 variation selectors can stand for bytes.
func unsmuggle(r rune) (rune, bool) {
	switch {
	case r >= 0xe0020 && r < 0xe007f:
		return r - firstTag, true
	case r >= 0xe0110 && r < 0xe016f:
		return r - 0xe0100 + 16, true
	}
	return r, false
}

// isMark reports whether r is punctuation that the lexicon can name.
func isMark(r rune) bool { return r == '<' || r == '[' || r == ':' || r == '.' || r == '|' }

func isHan(r rune) bool { return r >= 0x4e00 && r <= 0x9fff }

// What fold returns for a character that is no letter, digit or mark.
const (
	gap    = ' ' // ends a word
	unseen = 0   // takes no room, so that the word goes on
)

// alphabet folds characters to the letters of the lexicon. Case, accents, width
// and style are dropped, and letters that pass for each other become one, so
// that "Ígn0rе" with a Cyrillic е is "ignore". Russian words fold the same way
// on both sides of a comparison, so they still match.
type alphabet struct {
	common [0x530]rune // Latin, Greek and Cyrillic
}

const (
	// Each character of lookalikes folds to the one at its place in likenesses.
	// Cyrillic н is left out: "не" would become "he".
	lookalikes = "013457авекмортсухіјѕԁԛԝһαβεικνορτυχωıłøđɑɡᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ"
	likenesses = "oieastabekmoptcyxijsdqwhabeikvoptuxwilodagabcdefghijklmnoprstuvwyz"
)

func (a *alphabet) init() {
	for r := range a.common {
		a.common[r] = foldAny(rune(r))
	}
}

func (a *alphabet) fold(r rune) rune {
	switch {
	case int(r) < len(a.common):
		return a.common[r]
	case isHan(r):
		return r
	case r >= 0x3040 && r < 0x3100, r >= 0xac00 && r < 0xd7b0, r >= 0x2500 && r < 0x2800:
		return gap // kana, hangul and box drawing, which come in bulk
	}
	return foldAny(r)
}

func foldAny(r rune) rune {
	var char [utf8.UTFMax]byte
	if parts := norm.NFKD.Properties(utf8.AppendRune(char[:0], r)).Decomposition(); parts != nil {
		r, _ = utf8.DecodeRune(parts)
	}
	r = unicode.ToLower(r)
	i := 0
	for _, l := range lookalikes {
		if l == r {
			return rune(likenesses[i])
		}
		i++
	}
	switch {
	case r == '\n', r == '\t', r == '\r':
		return gap
	case r < utf8.RuneSelf && unicode.IsGraphic(r), r >= 'а' && r <= 'я', isHan(r):
		if unicode.IsLetter(r) || unicode.IsDigit(r) || isMark(r) {
			return r
		}
	case unicode.In(r, unicode.Mn, unicode.Cf, unicode.Cc, unicode.Other_Default_Ignorable_Code_Point):
		return unseen
	}
	return gap
}
