// Package feed holds the formats of a node's public log: its entries, its
// signed heads, the proof of a fork, and the orders of an agent's owner.
// docs/protocol.md specifies them.
package feed

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/supervision"
)

// Kind says what an entry records.
type Kind string

// The kinds of entry. Readers keep, and otherwise pass over, any other.
const (
	KindKey        Kind = "key"        // Log: the node's DID log after a rotation
	KindAgent      Kind = "agent"      // Subject, Name, Log, Parent: an agent joins or rotates
	KindCredential Kind = "credential" // Subject, CID, Until
	KindCard       Kind = "card"       // CID of the node's card, or none to leave
	KindRevoke     Kind = "revoke"     // Subject, Reason; final
	KindSuspend    Kind = "suspend"    // Subject, Reason
	KindReinstate  Kind = "reinstate"  // Subject
	KindWarn       Kind = "warn"       // Subject, Reason: about any node's agent, or a node
	KindUnwarn     Kind = "unwarn"     // Subject
	KindOrder      Kind = "order"      // Subject, Order: the owner's word, copied
	KindSupervise  Kind = "supervise"  // Subject, State, Reason: about a descendant
	KindJournal    Kind = "journal"    // CID of the salted journal checkpoint
	KindAssignment Kind = "assignment" // CID: the salted hash of a trial's assignment
	KindOutcome    Kind = "outcome"    // CID: the salted hash of its outcome
)

// Entry is one leaf of a feed.
type Entry struct {
	Kind Kind  `json:"kind"`
	Time int64 `json:"time"` // Unix seconds, as the issuer claims
	// Subject is an SCID or, to change one credential's status, its CID.
	Subject string    `json:"subject,omitzero"`
	Reason  string    `json:"reason,omitzero"`
	CID     canon.CID `json:"cid,omitzero"`
	Until   int64     `json:"until,omitzero"`
	Name    string    `json:"name,omitzero"`
	Log     string    `json:"log,omitzero"`
	Order   string    `json:"order,omitzero"`
	// Parent is the agent of the same feed that hired this one. It counts on an agent's first entry.
	Parent did.SCID          `json:"parent,omitzero"`
	State  supervision.State `json:"state,omitzero"`
}

// Marshal returns the entry's bytes.
func (e Entry) Marshal() ([]byte, error) {
	if err := e.check(); err != nil {
		return nil, err
	}
	data, err := json.Marshal(e)
	if err == nil && len(data) > MaxEntry {
		err = fmt.Errorf("a feed entry has at most %d KiB", MaxEntry>>10)
	}
	return data, err
}

// ParseEntry reads an entry. One that fails still has its place in the feed,
// and no effect.
func ParseEntry(data []byte) (e Entry, err error) {
	if err := json.Unmarshal(data, &e); err != nil {
		return Entry{}, err
	}
	if err := e.check(); err != nil {
		return Entry{}, err
	}
	return e, nil
}

func (e Entry) check() error {
	if len(e.Reason) > MaxText || len(e.Name) > MaxText {
		return fmt.Errorf("a reason or a name has at most %d bytes", MaxText)
	}
	if e.Time < 0 || e.Time > maxTime || e.Until < 0 || e.Until > maxTime || e.CID != "" && !e.CID.Valid() {
		return errors.New("the entry has a malformed time or CID")
	}
	valid := true
	switch e.Kind {
	case KindAgent, KindOrder, KindWarn, KindUnwarn:
		valid = did.SCID(e.Subject).Valid()
	case KindSupervise:
		valid = did.SCID(e.Subject).Valid() && e.State.Valid()
	case KindCredential:
		valid = did.SCID(e.Subject).Valid() && e.CID != ""
	case KindRevoke, KindSuspend, KindReinstate:
		valid = did.SCID(e.Subject).Valid() || canon.CID(e.Subject).Valid()
	}
	if !valid {
		return fmt.Errorf("%.80q cannot be the subject of an entry of kind %s", e.Subject, e.Kind)
	}
	return nil
}
