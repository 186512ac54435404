package issuer

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/vc"
)

// Each credential gets a random index in the current status list, so that the
// index tells nothing of when it was issued. A list rolls over while it still
// has room, which keeps the draw quick.
const (
	slotsPerList = vc.ListSize / 4 * 3

	slots      = store.Table[slotUse]("issuer-slot")
	slotCounts = store.Table[int]("issuer-slots")
)

type slot struct{ list, index int }

type slotUse struct {
	Agent did.SCID  `json:"agent"`
	CID   canon.CID `json:"cid"`
}

func (s slot) key() string { return fmt.Sprintf("%d/%06d", s.list, s.index) }

func drawSlot(tx *store.Tx) (slot, error) {
	drawn, _, err := slotCounts.Get(tx, "drawn")
	s := slot{list: drawn / slotsPerList}
	for taken := true; taken && err == nil; {
		var random [4]byte
		rand.Read(random[:])
		s.index = int(binary.BigEndian.Uint32(random[:]) % vc.ListSize)
		_, taken, err = slots.Get(tx, s.key())
	}
	if err != nil {
		return s, err
	}
	return s, slotCounts.Put(tx, "drawn", drawn+1)
}

func (i *Issuer) statusEntries(s slot) (entries []vc.StatusEntry) {
	for _, purpose := range []string{vc.Revocation, vc.Suspension} {
		entries = append(entries, vc.NewStatusEntry(purpose, i.URL("status", purpose, strconv.Itoa(s.list)), s.index))
	}
	return entries
}
