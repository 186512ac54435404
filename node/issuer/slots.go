package issuer

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"

	"github.com/surety-network/surety/trust/vc"
)

// slot is a credential's place in the status lists. It follows from its index in
// the feed, so lists roll over by themselves, and a node that got its feed back
// from peers knows every slot again.
type slot struct {
	list uint64
	bit  int
}

// slotOf shuffles the indexes within a list, so that a credential does not show
// when it was issued. Each round of the Feistel network permutes the 17 bits.
func (i *Issuer) slotOf(index uint64) slot {
	const lowBits, highBits, rounds = 8, 9, 6
	list, x := index/vc.ListSize, uint32(index%vc.ListSize)
	seed := binary.BigEndian.AppendUint64([]byte(i.Feeds.Self()), list)
	for round := range byte(rounds) {
		low, high := x%(1<<lowBits), x>>lowBits
		sum := sha256.Sum256(append(seed, round, byte(low)))
		x = low<<highBits | (high^binary.BigEndian.Uint32(sum[:]))%(1<<highBits)
	}
	return slot{list: list, bit: int(x)}
}

// statusEntries points to a slot in the lists beneath a path of the node's API.
func (i *Issuer) statusEntries(path string, s slot) (entries []vc.StatusEntry) {
	for _, purpose := range []string{vc.Revocation, vc.Suspension} {
		entries = append(entries, vc.NewStatusEntry(purpose, i.listURL(path, purpose, s.list), s.bit))
	}
	return entries
}

func (i *Issuer) listURL(path, purpose string, list uint64) string {
	return i.URL(path, purpose, strconv.FormatUint(list, 10))
}
