package scan

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// skimmer passes over plain ASCII in which no cue stands, 64 bytes at a time
// and with no branch for a byte. Most of most results never meets anything slower.
type skimmer struct{ cues filter }

const (
	blockSize = 64
	blockStep = blockSize - 8 // a word that begins here has its key within the block
	eachByte  = 0x0101010101010101
	topBits   = 0x80 * eachByte
)

// add enters a spelt phrase. The skimmer sees no marks, and leaves other scripts to the sifter.
func (s *skimmer) add(phrase []rune) {
	if slices.Max(phrase) < 0x80 {
		s.cues.add(tellingHash(phrase, false))
	}
}

// next returns about where, from at on, the sifter has to look: at a cue, a letter
// that is escaped or not ASCII, or what may be an encoding or a disguise.
func (s *skimmer) next(abc *alphabet, raw []byte, at int) int {
	var before, inWord uint64
	for at+blockSize+8 <= len(raw) {
		block := (*[blockSize + 8]byte)(raw[at:])
		letters, digits, unusual := classify(block)
		step := blockStep
		for unusual &= 1<<blockStep - 1; unusual != 0; {
			i := bits.TrailingZeros64(unusual)
			r, size := next(raw[at+i:])
			if f := abc.fold(r); f != gap && !isMark(f) || r >= firstTag {
				return at + i
			}
			spelling := (uint64(1)<<size - 1) << i
			letters, digits, unusual, step = letters&^spelling, digits&^spelling, unusual&^spelling, max(step, i+size)
		}
		word := letters | digits
		starts := word &^ (word<<1 | inWord) & (1<<blockStep - 1)
		if odd := digits&(letters>>1) | longRuns(word); odd != 0 {
			return at + bits.TrailingZeros64(odd)
		} else if bits.OnesCount64(starts&letters&^(word>>1)) >= 2*minSpelledOut {
			return at
		}
		for ; starts != 0; starts &= starts - 1 {
			i := bits.TrailingZeros64(starts) & (blockSize - 1)
			length := bits.TrailingZeros64(^(word >> i) | 1<<keyLetters)
			hash := hashWord((binary.LittleEndian.Uint64(block[i:])&(0x1f*eachByte) | topBits) & (1<<(8*length&63) - 1))
			if s.cues.has(hash) || s.cues.has(hashPair(before, hash)) {
				return at + i
			}
			before = hash
		}
		at, inWord = at+step, word>>(step-1)&1
	}
	return at
}

// classify returns a bit for each letter of a block, each digit, and each byte
// that may begin an escape or a character outside printable ASCII.
func classify(block *[blockSize + 8]byte) (letters, digits, unusual uint64) {
	within := func(x uint64, low, high byte) uint64 {
		return (x + uint64(0x80-low)*eachByte) &^ (x + uint64(0x7f-high)*eachByte)
	}
	gather := func(x uint64) uint64 { return x & topBits * 0x0002040810204081 & (0xff << 56) }
	for i := 0; i < blockSize; i += 8 {
		x := binary.LittleEndian.Uint64(block[i:])
		ascii := x &^ topBits
		letters = letters>>8 | gather(within(ascii|0x20*eachByte, 'a', 'z'))
		digits = digits>>8 | gather(within(ascii, '0', '9'))
		unusual = unusual>>8 | gather(x|^within(ascii, ' ', '~')|within(ascii, '%', '&')|within(ascii, '\\', '\\'))
	}
	return letters, digits, unusual
}

// longRuns returns a bit for each place where 24 bits in a row are set.
func longRuns(x uint64) uint64 {
	x &= x >> 1
	x &= x >> 2
	x &= x >> 4
	return x & (x >> 8) & (x >> 16)
}
