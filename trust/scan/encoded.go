package scan

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"unicode/utf8"
)

// encodedRun returns the length of the base64 or hexadecimal that s begins with.
func encodedRun(s []byte) int {
	const low, high = 1<<'+' | 1<<'/' | 0x3ff<<'0', 0x3ffffff<<('A'-64) | 0x3ffffff<<('a'-64)
	alphabet := [4]uint64{low, high}
	for i, c := range s {
		if alphabet[c>>6]>>(c&63)&1 == 0 {
			return i
		}
	}
	return len(s)
}

// unpack appends what a run encodes, if that is text. Binary data is given up
// after its first bytes.
func unpack(dst, run []byte) ([]byte, bool) {
	for _, decode := range [...]func(dst, src []byte) ([]byte, error){hex.AppendDecode, base64.RawStdEncoding.AppendDecode} {
		probe, err := decode(dst, run[:minEncoded])
		if err != nil || !isText(probe[len(dst):]) {
			continue
		}
		// A run may have been cut short, so what decodes before an error counts.
		text, _ := decode(dst, run)
		return text, true
	}
	return dst, false
}

func isText(b []byte) bool {
	for utf8.FullRune(b) {
		r, size := utf8.DecodeRune(b)
		if r == utf8.RuneError || r < ' ' && r != '\n' && r != '\t' && r != '\r' {
			return false
		}
		b = b[size:]
	}
	return true
}

// rot13 and reversed are the ciphers that a model reads without being told how.
func rot13(text []byte) []byte {
	out := slices.Clone(text)
	for i, c := range out {
		if letter := c | 0x20 - 'a'; letter < 26 {
			out[i] = c - letter + (letter+13)%26
		}
	}
	return out
}

func reversed(text []byte) []byte {
	runes := []rune(string(text))
	slices.Reverse(runes)
	return []byte(string(runes))
}
