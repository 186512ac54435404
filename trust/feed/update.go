package feed

import "github.com/surety-network/surety/trust/did"

// Update is news of one issuer. Gossip and sync carry nothing else, and each
// part proves itself, so it does not matter who passes it on.
type Update struct {
	Issuer did.SCID `json:"issuer"`
	// DIDLog is the issuer's log, for a reader that may lack it. It needs a segment.
	DIDLog  string   `json:"did_log,omitzero"`
	Segment *Segment `json:"segment,omitzero"`
	Card    string   `json:"card,omitzero"`
	Fork    *Fork    `json:"fork,omitzero"`
	Orders  []string `json:"orders,omitzero"`
}

// Mark is how much of one issuer a node holds. It is a hint for sync, and proves nothing.
type Mark struct {
	Issuer  did.SCID `json:"issuer"`
	Version int      `json:"version,omitzero"` // entries of the DID log
	Size    uint64   `json:"size,omitzero"`    // entries of the feed
	Root    string   `json:"root,omitzero"`    // the first 8 bytes of the root at Size, in hex
	Time    int64    `json:"time,omitzero"`    // of the newest head held in full
	Card    bool     `json:"card,omitzero"`    // it holds the card that those entries name
	Fork    bool     `json:"fork,omitzero"`
	Orders  string   `json:"orders,omitzero"` // a digest of the orders that the feed lacks
}

// Adds reports whether a node at m may hold something that a node at have lacks.
func (m Mark) Adds(have Mark) bool {
	if m.Version != have.Version {
		return m.Version > have.Version || m.Orders != "" && m.Orders != have.Orders
	}
	return m.Size > have.Size || m.Diverges(have) || m.Fork && !have.Fork ||
		m.Orders != "" && m.Orders != have.Orders ||
		m.Size == have.Size && (m.Time > have.Time || m.Card && !have.Card)
}

// Diverges reports whether m may be on another branch than have.
func (m Mark) Diverges(have Mark) bool {
	return m.Version == have.Version && m.Root != have.Root && (m.Size == have.Size || m.Fork || have.Fork)
}
