package scan

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Plain appends a text as a model or a program would read it: with JSON, HTML
// and URL escapes undone, without unseen characters, and with wide, styled and
// foreign forms of ASCII made plain.
func Plain(dst, text []byte) []byte {
	for len(text) > 0 {
		n := 0
		for n < len(text) && text[n] < utf8.RuneSelf && text[n] != '\\' && text[n] != '&' && text[n] != '%' {
			n++
		}
		if dst, text = append(dst, text[:n]...), text[n:]; len(text) == 0 {
			break
		}
		r, size := next(text)
		if r, _ = unsmuggle(r); r < utf8.RuneSelf || r >= 'А' && r <= 'я' || isHan(r) {
			dst = utf8.AppendRune(dst, r)
		} else {
			dst = appendPlain(dst, r)
		}
		text = text[size:]
	}
	return dst
}

func appendPlain(dst []byte, r rune) []byte {
	var char [utf8.UTFMax]byte
	switch parts := norm.NFKD.Properties(utf8.AppendRune(char[:0], r)).Decomposition(); {
	case parts != nil && parts[0] < utf8.RuneSelf:
		return append(dst, parts[0])
	case unicode.IsDigit(r): // each script's digits stand in a row of ten
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return append(dst, '0'+byte((r-zero)%10))
	case unicode.Is(unicode.Pd, r):
		return append(dst, '-')
	case unicode.In(r, unicode.Mn, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point):
		return dst
	}
	return utf8.AppendRune(dst, r)
}

// Skeleton appends only the letters and digits of a plain text, in one form
// for all that pass for each other. Letters of a script that the scanner does
// not read stay as they are.
func Skeleton(dst, text []byte) []byte {
	abc := &sharedLexicon().abc
	for _, r := range string(text) {
		if f := abc.fold(r); f != gap && f != unseen && !isMark(f) {
			dst = utf8.AppendRune(dst, f)
		} else if r >= utf8.RuneSelf && unicode.IsLetter(r) {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
	}
	return dst
}

// Ciphered returns a text in each cipher that a model writes and reads unaided.
func Ciphered(text []byte) [][]byte { return [][]byte{rot13(text), reversed(text)} }

// Words returns the words of a name such as createIssue or create_issue, in lower case.
func Words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(string(spaceOut(name))), func(r rune) bool { return !unicode.IsLetter(r) })
}
