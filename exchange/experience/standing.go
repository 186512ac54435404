package experience

import (
	"errors"
	"time"

	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
)

const peers = store.Table[Peer]("experience-peer")

// Peer is what this node's own audits and trials say of another. Nobody else's word enters it.
type Peer struct {
	Accepted int                         `json:"accepted" doc:"Its recipes that passed a trial here."`
	Rejected int                         `json:"rejected"`
	Verdicts map[canon.CID]trial.Verdict `json:"verdicts,omitempty" doc:"By recipe."`

	Audited    time.Time `json:"audited,omitzero"`
	Through    uint64    `json:"through,omitzero" doc:"Of the record that was audited."`
	Sampled    int       `json:"sampled" doc:"Experiments that the last audit opened."`
	Controlled int       `json:"controlled" doc:"Those of them that are controlled proof."`
	Doubt      string    `json:"doubt,omitzero" doc:"Why the last audit did not pass."`

	Lie    string    `json:"lie,omitzero"`
	Caught time.Time `json:"caught,omitzero"`
}

// Standing is from -1 to 1. It rises only by trials here, since a peer that
// invents its experiments consistently passes any audit.
func (p Peer) Standing(now time.Time) float64 {
	if p.Lie != "" && now.Sub(p.Caught) < Validity {
		return -1
	}
	return float64(p.Accepted) / float64(p.Accepted+p.Rejected+1)
}

// Promise orders peers of equal standing: by audited proof, less for each recipe that failed here.
func (p Peer) Promise() float64 {
	return float64(p.Controlled) / float64((p.Controlled+1)*(p.Rejected+1))
}

// Note records a lie, if err is one.
func (p *Peer) Note(err error, now time.Time) {
	if errors.Is(err, ErrLie) {
		p.Lie, p.Caught, p.Controlled = err.Error(), now, 0
	}
}

// Tried records the verdict on one of the peer's recipes.
func (p *Peer) Tried(recipe canon.CID, verdict trial.Verdict) {
	// To offer one good recipe many times earns nothing more.
	if verdict == trial.Accepted && p.Verdicts[recipe] != verdict {
		p.Accepted++
	} else if verdict == trial.Rejected {
		p.Rejected++
	}
	if p.Verdicts == nil || len(p.Verdicts) >= maxEntries {
		p.Verdicts = map[canon.CID]trial.Verdict{}
	}
	if verdict != trial.Undecided {
		p.Verdicts[recipe] = verdict
	}
}

// PeerOf returns what is known of a node.
func PeerOf(db *store.DB, id did.SCID) (Peer, error) {
	p, _, err := peers.Read(db, string(id))
	return p, err
}

// ChangePeer applies fn to what is known of a node.
func ChangePeer(tx *store.Tx, id did.SCID, fn func(*Peer)) (Peer, error) {
	p, _, err := peers.Get(tx, string(id))
	fn(&p)
	return p, errors.Join(err, peers.Put(tx, string(id), p))
}

// SweepPeers forgets the nodes that are gone, unless a trial or a lie still counts for or against them.
func SweepPeers(db *store.DB, gone func(did.SCID) bool, now time.Time) error {
	return peers.Sweep(db, func(id string, p Peer) bool {
		return p.Accepted+p.Rejected == 0 && p.Standing(now) == 0 && gone(did.SCID(id))
	})
}
