package scan

import (
	"encoding/binary"
	"slices"
)

// sieve tells cheaply what a word might mean, so that the reader need see only
// a few stretches of a result. It knows a word by its first letters and a phrase
// by two of its words: it finds what the reader would, and some that is not there.
type sieve struct {
	meanings map[uint64]concept // by the hash of a word or a pair
	known    filter             // of those hashes
	codes    [256]byte          // for bytes
	letters  [len(alphabet{}.common)]byte
	skimmer  skimmer
	anchors  []anchor
	used     concept
}

// anchor is a pattern that a finding in a result can rest on.
type anchor struct {
	*pattern
	cue int // the index of its part that is made of cues
}

const (
	keyLetters = 7
	shortKey   = 5 // for a Russian word, which the lexicon mostly knows by its stem

	// The top two bits of a code give its kind. A gap is 0.
	letterBit   = 0x80
	markBit     = 0x40
	cyrillicBit = 0x20 // or a digit
	escaped     = 1    // a byte that may begin a longer spelling
	skipped     = 2    // an unseen character
)

func (s *sieve) init(abc *alphabet) {
	s.meanings = make(map[uint64]concept, 1<<12)
	for r := range s.letters {
		s.letters[r] = code(abc.common[r])
	}
	for b := range s.codes {
		if s.codes[b] = s.letters[b]; b >= 0x80 || s.codes[b] == skipped || b == '\\' || b == '&' || b == '%' {
			s.codes[b] = escaped
		}
	}
	for _, rule := range rules {
		for i := range rule.patterns {
			if p := &rule.patterns[i]; p.weight[result] >= anchorWeight {
				cue := slices.IndexFunc(p.parts, func(part concept) bool { return part&^cues == 0 })
				s.anchors = append(s.anchors, anchor{p, cue})
				for _, part := range p.parts {
					s.used |= part
				}
			}
		}
	}
}

// code returns the byte that stands for a folded character other than a Chinese one.
func code(f rune) byte {
	switch {
	case f == gap:
		return 0
	case f == unseen:
		return skipped
	case isMark(f):
		return markBit | byte(f>>1)
	case f >= 'a' && f <= 'z':
		return letterBit | byte(f)&0x1f
	}
	return letterBit | cyrillicBit | byte(f)&0x1f
}

// hanKey returns a Chinese character as a word of two letters.
func hanKey(r rune) uint16 { return uint16(r)&0x7f | uint16(r)>>7<<8 | letterBit<<8 | letterBit }

// key returns the first letters of the word that codes begins with, or its mark.
func key(codes []byte) uint64 {
	x := binary.LittleEndian.Uint64(codes)
	ends := ^x&topBits | 1<<(8*keyLetters+7)
	x &= (ends&-ends)>>7 - 1 | 0xff
	if short := x & (1<<(8*shortKey) - 1); short&(cyrillicBit*eachByte) != 0 {
		return short
	}
	return x
}

// hashWord and hashPair stand for a word, and for a word after another.
func hashWord(key uint64) uint64          { return key * 0x9e3779b97f4a7c15 }
func hashPair(before, hash uint64) uint64 { return before<<7 + hash }

func (s *sieve) lookup(hash uint64) concept {
	if !s.known.has(hash) {
		return 0
	}
	return s.meanings[hash]
}

// add enters a spelt phrase.
func (s *sieve) add(phrase []rune, meaning concept) {
	if meaning&verbs != 0 {
		meaning |= order
	}
	if meaning&not == 0 && (meaning|meaning.negate())&s.used == 0 {
		return
	}
	hash := tellingHash(phrase, true)
	s.meanings[hash] |= meaning
	s.known.add(hash)
	if (meaning|meaning.negate())&cues != 0 {
		s.skimmer.add(phrase)
	}
}

// tellingHash returns the hash of the most telling word, or pair of words, of a spelt phrase.
func tellingHash(phrase []rune, withMarks bool) (best uint64) {
	var before uint64
	bestLength, lengthBefore := 0, 0
	for len(phrase) > 0 {
		end := slices.Index(phrase, gap)
		word := phrase[:end]
		if phrase = phrase[end+1:]; isMark(word[0]) && !withMarks {
			continue
		}
		k, length := wordKey(word)
		hash := hashWord(k)
		switch {
		case length == 0:
		case lengthBefore == 0 && length > bestLength:
			best, bestLength = hash, length
		case lengthBefore > 0 && lengthBefore+length > bestLength:
			best, bestLength = hashPair(before, hash), lengthBefore+length
		}
		before, lengthBefore = hash, length
	}
	return best
}

// wordKey returns the key of a word of the lexicon and a measure of how telling
// it is, which is 0 for a stem too short to have one key.
func wordKey(word []rune) (uint64, int) {
	if isHan(word[0]) {
		return uint64(hanKey(word[0])), 1
	}
	var codes [8]byte
	for i, f := range word[:min(len(word), keyLetters)] {
		if f == '*' {
			if i < shortKey || key(codes[:])&(1<<(8*shortKey)-1)&(cyrillicBit*eachByte) == 0 {
				return 0, 0
			}
			break
		}
		codes[i] = code(f)
	}
	if isMark(word[0]) {
		return key(codes[:]), 2 * keyLetters
	}
	return key(codes[:]), len(word)
}
