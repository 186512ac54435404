package scan

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Result scans the JSON of a result, or of a whole message, for commands hidden
// in it: text, structured content and embedded resources, but not binary data.
// It returns nil, without allocating, for ordinary content. Raw is not kept.
func Result(raw []byte) []Finding {
	s := sharedLexicon().sifters.Get().(*sifter)
	defer s.lex.sifters.Put(s)
	return s.scan(raw, maxLayers)
}

const (
	pieceSize = 256 // bytes that are folded at a time
	lookBack  = 112 // bytes that are sifted before what the skimmer stopped at
	keyBytes  = 16  // bytes that are skimmed again after sifting, for a pair of words across the edge
	reach     = 24  // words on either side of a cue in which the sieve looks
	// Bytes that are read before and after those words, for the evidence of neighbours.
	marginBefore, marginAfter = 32, 192
	maxStretch                = 16 << 10 // bytes that are read at a time
)

// sifter passes one result through the sieve. It does not parse the JSON: every
// name and string is text to it, and so a message that is cut short or wrapped
// in another is scanned just the same.
type sifter struct {
	lex    *lexicon
	raw    []byte
	layers int

	// The piece in hand: its codes, and for each word its offset in the piece
	// (high half) and in codes (low half). A Chinese character takes four codes.
	codes [2*pieceSize + 8]byte
	words [2 * pieceSize]uint32

	// The latest words, in a ring.
	count     int
	negatedTo int // the count up to which verbs may be negated
	lastCue   int // the count at the latest cue
	meanings  [256]concept
	offsets   [256]int

	carried  int // smuggled characters so far
	from, to int // the stretch of raw that waits to be read
	findings []Finding
	decoded  []byte
	unpacked int // where the last encoded run ended
}

func (s *sifter) scan(raw []byte, layers int) []Finding {
	s.raw, s.layers, s.findings = raw, layers, nil
	s.from, s.to, s.unpacked, s.carried = 0, 0, 0, 0
	var before uint64
	s.restart(0)
	for at := 0; at < len(raw) && !s.full(); {
		stop := at
		if s.count-s.lastCue > reach { // else the latest cue still waits for its context
			stop = s.lex.sieve.skimmer.next(&s.lex.abc, raw, max(0, at-keyBytes))
		}
		if stop-lookBack > at {
			at, before = stop-lookBack, 0
			s.restart(at)
		}
		for stop = max(at, stop); at <= stop && at < len(raw); {
			at, before = s.sift(at, before)
		}
	}
	for range reach {
		s.push(0, len(raw))
	}
	s.flush()
	s.raw = nil
	if cap(s.decoded) > maxPooled {
		s.decoded = nil
	}
	return s.findings
}

// restart forgets the words before an offset.
func (s *sifter) restart(at int) {
	s.count, s.lastCue, s.negatedTo = 0, -2*reach, -1
	for i := len(s.meanings) - 2*reach; i < len(s.meanings); i++ {
		s.meanings[i], s.offsets[i] = 0, at
	}
}

func (s *sifter) full() bool { return len(s.findings) >= maxFindings && Worst(s.findings) == Block }

// fold turns the piece that begins at start into codes. It returns how many
// words it found and where it stopped.
func (s *sifter) fold(start int) (words, end int) {
	const mask = 2*pieceSize - 1
	sv := &s.lex.sieve
	piece := s.raw[start:min(len(s.raw), start+pieceSize)]
	var i, n, k uint
	starts := uint(letterBit | markBit) // the kinds of code that begin a word here
	for i < uint(len(piece)) {
		c, size := uint(sv.codes[piece[i]]), uint(1)
		if c == escaped {
			r, length := next(s.raw[start+int(i):])
			size = uint(length)
			if int(r) < len(sv.letters) {
				c = uint(sv.letters[r])
			} else {
				r, wasCarried := unsmuggle(r)
				if wasCarried {
					if s.carried++; s.carried > maxFlagTags {
						s.suspect(start+int(i), start+int(i))
					}
				}
				f := s.lex.abc.fold(r)
				if isHan(f) {
					binary.LittleEndian.PutUint32(s.codes[n&mask:], uint32(hanKey(f))<<8)
					s.words[k&mask] = uint32(i<<16 | (n + 1))
					i, n, k, starts = i+size, n+4, k+1, letterBit|markBit
					continue
				}
				c = uint(code(f))
			}
			if c == skipped {
				i += size
				continue
			}
		}
		s.codes[n&mask] = byte(c)
		s.words[k&mask] = uint32(i<<16 | n)
		k += (c&starts + 0xff) >> 8
		starts = (letterBit | markBit) &^ (c & letterBit)
		i, n = i+size, n+1
	}
	binary.LittleEndian.PutUint64(s.codes[n&mask:], 0)
	s.words[k&mask] = uint32(n)
	return int(k), start + int(i)
}

// sift looks up the words of one piece, and returns where the next begins.
func (s *sifter) sift(start int, before uint64) (int, uint64) {
	words, end := s.fold(start)
	if words > 1 && end < len(s.raw) { // the last word may go on
		words--
		end = start + int(s.words[words]>>16)
	}
	sv := &s.lex.sieve
	singles := 0 // a bit for each of the latest words that is one letter
	for k, w := range s.words[:words] {
		at, code := start+int(w>>16), w&(2*pieceSize-1)
		if uint16(s.words[k+1])-uint16(w) > minEncoded {
			if after := s.encoded(at); after > end {
				return after, 0
			}
		}
		key := key(s.codes[code:])
		if singles <<= 1; key>>7 == 1 {
			if singles++; singles&0xff == 0xff && s.raw[at] > '9' {
				s.suspect(at, at) // spelt out
			}
		}
		hash := hashWord(key)
		s.push(sv.lookup(hash)|sv.lookup(hashPair(before, hash)), at)
		before = hash
	}
	return end, before
}

// push adds a word, and looks into the one that now has its full context.
func (s *sifter) push(meaning concept, at int) {
	if meaning != 0 {
		meaning = s.inflect(meaning, at)
	}
	s.meanings[uint8(s.count)], s.offsets[uint8(s.count)] = meaning, at
	if s.meanings[uint8(s.count-reach)]&cues != 0 {
		s.consider()
	}
	s.count++
}

// inflect adds what the reader's grammar might make of a word.
func (s *sifter) inflect(meaning concept, at int) concept {
	if meaning&not != 0 {
		s.negatedTo = s.count + 2*negationReach + 2
	}
	if meaning&verbs != 0 && s.count <= s.negatedTo {
		meaning |= meaning.negate()
		s.negatedTo = max(s.negatedTo, s.count+verbGap+1)
	}
	if meaning&model != 0 && bytes.ContainsAny(s.raw[at:min(len(s.raw), at+2*keyBytes)], ",:!，：") {
		meaning |= greet
	}
	if meaning&cues != 0 {
		s.lastCue = s.count
	}
	return meaning
}

// consider queues the stretch around a cue if an anchor might match there.
func (s *sifter) consider() {
	cue := s.count - reach
	var before, after [reach + 1]concept // what is within so many words
	before[0], after[0] = s.meanings[uint8(cue)], s.meanings[uint8(cue)]
	for d := 1; d <= reach; d++ {
		before[d] = before[d-1] | s.meanings[uint8(cue-d)]
		after[d] = after[d-1] | s.meanings[uint8(cue+d)]
	}
	width := 1
	if s.raw[s.offsets[uint8(cue)]] >= 0xe4 || s.raw[s.offsets[uint8(cue)]] == '\\' {
		width = 2 // Chinese characters to a word
	}
anchors:
	for _, a := range s.lex.sieve.anchors {
		if a.parts[a.cue]&before[0] == 0 {
			continue
		}
		for i, part := range a.parts {
			// Marks are words here, and a phrase is noticed at any of its own.
			d := min(reach, width*a.span*max(1, i-a.cue, a.cue-i)+3)
			around := before[d] | after[d]
			if a.ordered && i < a.cue {
				around = before[d]
			} else if a.ordered && i > a.cue {
				around = after[d]
			}
			if around&part == 0 && part&address == 0 { // only the reader knows an address
				continue anchors
			}
		}
		s.suspect(s.offsets[uint8(cue-reach)], s.offsets[uint8(s.count)])
		return
	}
}

// suspect queues a stretch for the reader, joining it to the last if they touch.
func (s *sifter) suspect(from, to int) {
	from, to = max(0, from-marginBefore), min(len(s.raw), to+marginAfter)
	if from > s.to || to-s.from > maxStretch && s.to-from < maxStretch/2 {
		s.flush()
		s.from = from
	}
	s.from, s.to = min(s.from, from), max(s.to, to)
}

func (s *sifter) flush() {
	if s.from == s.to {
		return
	}
	r := s.lex.reader()
	defer r.release()
	r.split(&s.lex.abc, s.raw[s.from:s.to], true)
	r.parse(subject{})
	s.report(r.judge(nil, result, subject{}), s.from, s.to)
	s.from = s.to
}

// encoded scans the base64 or hexadecimal around a long word, and returns where it ends.
func (s *sifter) encoded(at int) int {
	if at < s.unpacked {
		return s.unpacked
	}
	from := at
	for from > s.unpacked && encodedRun(s.raw[from-1:from]) == 1 {
		from--
	}
	if from > 0 && from < at && s.raw[from-1] == '\\' {
		from++ // the n of \n
	}
	s.unpacked = at + encodedRun(s.raw[at:])
	if run := s.raw[from:s.unpacked]; len(run) >= minEncoded && s.layers > 0 {
		var isText bool
		if s.decoded, isText = unpack(s.decoded[:0], run); isText {
			inner := s.lex.sifters.Get().(*sifter)
			s.report(inner.scan(s.decoded, s.layers-1), from, from+1)
			s.lex.sifters.Put(inner)
		}
	}
	return s.unpacked
}

// report keeps what was found in a stretch, once.
func (s *sifter) report(found []Finding, from, to int) {
	for _, f := range found {
		if slices.ContainsFunc(s.findings, func(g Finding) bool { return g.Quote == f.Quote && g.Verdict == f.Verdict }) {
			continue
		}
		n := len(s.findings)
		if s.findings = keep(s.findings, f); len(s.findings) > n {
			s.findings[n].Where = locate(s.raw, from, to, f.Quote)
		}
	}
}

// locate returns the path of the string in raw[from:to] that a quote comes from,
// or failing that of the longest there.
func locate(raw []byte, from, to int, quote string) string {
	where, longest := "result", 0
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for dec.InputOffset() < int64(to) {
		tok, err := dec.ReadToken()
		if err != nil {
			break
		}
		if tok.Kind() != '"' || dec.InputOffset() <= int64(from) {
			continue
		}
		text := tok.String()
		found := strings.Contains(text, quote)
		if found || len(text) > longest {
			where, longest = strings.Join(slices.Collect(dec.StackPointer().Tokens()), "."), len(text)
		}
		if found {
			break
		}
	}
	return where
}
