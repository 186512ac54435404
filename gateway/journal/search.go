package journal

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/store"
)

// maxSearched is the most entries that one search looks at, so that its cost does not grow with history.
const maxSearched = 32 * 1024

// Query chooses the entries numbered between After and Before in which every word occurs, in any letter case.
type Query struct {
	Words  []string
	After  uint64
	Before uint64 // 0 for no bound
	Limit  int
}

// Found is one stretch of a search.
type Found struct {
	Entries []Numbered `json:"entries" doc:"Newest first."`
	Size    uint64     `json:"size" doc:"The number of the journal's last entry."`
	Next    uint64     `json:"next,omitzero" doc:"Pass as before to search on. There may be more even if none was found."`
}

// Search reads backwards until it has Limit entries, or has looked at its share.
func (j *Journal) Search(q Query) (found Found, err error) {
	words := newSieve(q.Words)
	err = j.DB.View(func(tx *store.Tx) error {
		tree, err := j.log.Tree(tx)
		if err != nil {
			return err
		}
		first, err := j.log.First(tx)
		found.Size = tree.End()
		top, floor := min(found.Size, q.Before-1), max(first, q.After) // a Before of 0 wraps around
		// The log reads only forwards, so it is read in ever longer steps back.
		for end, step := top, uint64(q.Limit); err == nil && end > floor; step *= 2 {
			if top-end >= maxSearched {
				found.Next = end + 1
				break
			}
			begin := end - min(step, blockSize, end-floor)
			var matches []Numbered
			matches, err = j.sift(tx, begin, end, words)
			slices.Reverse(matches)
			if found.Entries = append(found.Entries, matches...); len(found.Entries) >= q.Limit {
				if found.Entries = found.Entries[:q.Limit]; found.Entries[q.Limit-1].N > floor+1 {
					found.Next = found.Entries[q.Limit-1].N
				}
				break
			}
			end = begin
		}
		return err
	})
	return found, err
}

// sift returns the entries in [begin, end) that have the words.
func (j *Journal) sift(tx *store.Tx, begin, end uint64, words sieve) (matches []Numbered, err error) {
	scanErr := j.log.Scan(tx, begin, func(index uint64, _, data []byte) bool {
		if words.mayMatch(data) {
			e := Numbered{N: index + 1}
			if err = json.Unmarshal(data, &e.Entry); err != nil {
				err = fmt.Errorf("entry %d: %w", e.N, err)
			} else if words.match(e.Entry) {
				matches = append(matches, e)
			}
		}
		return err == nil && index+1 < end
	})
	return matches, cmp.Or(err, scanErr)
}

// sieve is a query's words in lower case, also as JSON spells them.
type sieve struct {
	words   []string
	encoded [][]byte
}

func newSieve(words []string) (s sieve) {
	for _, word := range words {
		word = strings.ToLower(word)
		quoted, _ := jsontext.AppendQuote(nil, word) // invalid UTF-8 is replaced, as in entries
		s.words, s.encoded = append(s.words, word), append(s.encoded, quoted[1:len(quoted)-1])
	}
	return s
}

// mayMatch spares most entries their decoding. It also finds words in names of fields and in hashes.
func (s sieve) mayMatch(data []byte) bool {
	data = bytes.ToLower(data)
	return !slices.ContainsFunc(s.encoded, func(word []byte) bool { return !bytes.Contains(data, word) })
}

func (s sieve) match(e Entry) bool {
	text := strings.ToLower(strings.Join(append([]string{
		e.Call, e.Caller, e.Check, string(e.Class), e.Decision, string(e.Event), e.Outcome,
		e.Reason, e.Request, e.Server, e.Tool, e.Time.Format(time.DateOnly),
	}, e.Flags...), "\n"))
	return !slices.ContainsFunc(s.words, func(word string) bool { return !strings.Contains(text, word) })
}
