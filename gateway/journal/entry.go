// Package journal is a node's private record of every call, approval and
// outcome: a Merkle log that holds salted hashes in place of content. It can be
// verified where it lies, exported and verified elsewhere, and quoted one entry
// at a time in receipts.
package journal

import (
	"crypto/sha256"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/scan"
)

// Event is what an entry is about.
type Event string

// The events. A read has one entry, written after it. An action has a Call
// that is durable before it is sent, and an Outcome after it.
const (
	Start    Event = "start"    // a gate began to serve
	Call     Event = "call"     // a decision on a call
	Outcome  Event = "outcome"  // how an allowed call ended
	Flag     Event = "flag"     // a result held hidden commands
	Approval Event = "approval" // the end of a request to a person
	Review   Event = "review"   // a change to what is known or allowed of a server
	Gap      Event = "gap"      // entries lost while the node was out of reach
)

// Decisions on a call.
const (
	Allowed  = "allowed"
	Held     = "held"
	Refused  = "refused"
	Served   = "served"   // answered by the gateway, from a cache or an exam's fixtures
	Repeated = "repeated" // answered with the state of an earlier call
)

// How a call ended.
const (
	OK      = "ok"
	Failed  = "failed"
	Unknown = "unknown" // sent, and no answer came
	NotSent = "not_sent"
)

// Entry is one line of the journal. No field holds arguments or results. The
// fields stand in the order of their names, which makes the JSON canonical.
type Entry struct {
	Arguments []byte `json:"arguments_hash,omitzero"`
	Call      string `json:"call,omitzero"`
	Caller    string `json:"caller,omitzero"` // a DID: of a remote caller, or of --as
	// Check names the check that refused or asked, or would have under observation.
	Check    string     `json:"check,omitzero"`
	Class    scan.Class `json:"class,omitzero"`
	Decision string     `json:"decision,omitzero"`
	Event    Event      `json:"event"`
	Exposure string     `json:"exposure,omitzero"`
	Flags    []string   `json:"flags,omitempty"` // the scanner's rules that the result met
	Outcome  string     `json:"outcome,omitzero"`
	Reason   string     `json:"reason,omitzero"`
	Remote   bool       `json:"remote,omitzero"`
	Request  string     `json:"request,omitzero"` // the approval or allowance
	Result   []byte     `json:"result_hash,omitzero"`
	Server   string     `json:"server,omitzero"`
	Time     time.Time  `json:"time"`
	Took     int64      `json:"took_ms,omitzero"` // by the server
	Tool     string     `json:"tool,omitzero"`
}

// Encode returns the entry as the log holds it.
func (e *Entry) Encode() []byte {
	e.Time, e.Tool, e.Reason = e.Time.UTC(), clip(e.Tool), clip(e.Reason)
	data, _ := json.Marshal(e, jsontext.AllowInvalidUTF8(true)) // every field has a JSON form
	return data
}

func clip(text string) string { return text[:min(len(text), maxText)] }

// Salt hides the content of one call. Without it, short arguments could be
// found by guessing; with it, a receipt's holder can show what they were.
type Salt [sha256.Size]byte

// NewSalt derives the salt of a call from the secret of its gate's run.
func NewSalt(secret [32]byte, call string) Salt {
	var buf [96]byte
	return sha256.Sum256(append(append(buf[:0], secret[:]...), call...))
}

// Hash returns SHA-256(salt || content), over the bytes as they were sent.
func (s Salt) Hash(content []byte) []byte {
	h := sha256.New()
	h.Write(s[:])
	h.Write(content)
	return h.Sum(nil)
}
