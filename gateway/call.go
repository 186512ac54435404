// Package gateway decides on each call that an agent makes to an MCP server.
//
// It has two halves. A Guard stands in the relay, in a `surety gate` process or
// in the node: it scans, passes reads by itself and waits for people. The
// node's Keeper holds all that must last and be shared: pins, the ledger, the
// approval queue and the journal. Both run the one list of checks in checks.go.
package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/trust/scan"
)

// Node is one guard's line to the keeper: Keeper.Link within the node, and
// package link from outside. Its methods are safe for concurrent use.
type Node interface {
	// Attach comes first, and again when the policy changes.
	Attach(ctx context.Context, run Run) (News, error)
	// Offer reports what the server lists.
	Offer(ctx context.Context, listing pins.Listing) (News, error)
	// Admit decides on a call. One that it allows is reserved and journalled durably.
	Admit(ctx context.Context, call Call) (Answer, error)
	// Stopped says why the guard's agent may not call, or returns "".
	Stopped(ctx context.Context) (string, error)
	// Await returns true once a held or running call is worth another Admit, or false after a while.
	Await(ctx context.Context, claim approvals.Claim) (bool, error)
	// Decide passes on a person's word, or the withdrawal of a call.
	Decide(ctx context.Context, word Word) error
	// Record stores a batch, once however often it is sent.
	Record(ctx context.Context, batch Batch) (News, error)
	// Prove journals one entry at once, and returns its receipt.
	Prove(ctx context.Context, entry []byte) (journal.Receipt, error)
	// Watch returns when there may be news since the cursor, or after a while.
	Watch(ctx context.Context, since Cursor) (News, error)
}

// Run is one guard's life, from its start to its end.
type Run struct {
	ID      string
	Secret  [32]byte // salts the hashes in the journal
	Started time.Time
	Server  string
	Caller  Caller
	// Remote and Onward are as in Party.
	Remote, Onward bool
	Policy         []byte
}

// Caller is an agent with an identity.
type Caller struct {
	ID  string // its SCID
	DID string
}

// Grant is what an operator lets a remote caller use.
type Grant struct {
	// Tools are granted by name. That is the operator's consent, which takes
	// the place of the default budgets.
	Tools []string
	// All grants every tool, resource and prompt, under the default budgets.
	All bool
	// Quotas count every tool call, reads too.
	Quotas []limits.Limit
}

// covers reports whether a tool may be used. The owner's own agents need no grant.
func (g *Grant) covers(tool string) bool { return g == nil || g.All || g.names(tool) }

func (g *Grant) names(tool string) bool { return g != nil && slices.Contains(g.Tools, tool) }

// Tool is what the scanner makes of a tool as the server lists it now.
type Tool struct {
	Name        string
	Fingerprint string // empty if the server lists no such tool
	Class       scan.Class
	Poison      string // what the description asks for, if the scanner blocks it
}

// Call is one call of a tool.
type Call struct {
	ID        string
	Tool      Tool
	Arguments jsontext.Value
	Meta      jsontext.Value
	Grant     *Grant
	// Reaches says that the arguments name one of the guard's Places, which only it can look at.
	Reaches bool
	// Staged says that a stage must see the call, even if it is a read.
	Staged bool
	Facts  []Lookup // what the stages asked for, answered
	// Carries is the approved request that the gate is carrying out, if it is.
	Carries string
}

// Answer is the keeper's decision on a call.
type Answer struct {
	// Lookups, if there are any, must be answered before anything is decided.
	Lookups []Lookup

	Decision   string // in the journal's words
	Check      string
	Reason     string
	RetryAfter time.Duration
	Claim      approvals.Claim

	// Request is the one that holds the call, or that it has just used up.
	Request *approvals.Request
	Opened  bool // the request is new
	// Outcome is that of the earlier call that this one repeats.
	Outcome *approvals.Outcome

	Result jsontext.Value // with which a stage serves the call

	// Unrecorded marks an allowed read, which the guard journals behind the call.
	Unrecorded  bool
	Follows     []Follow
	Reservation limits.Reservation
	Kept        bool  // a repeat will be answered with this call's outcome
	Lease       int64 // further reads that are paid for
}

// Word is an answer to a request, or the end of an allowance.
type Word struct {
	ID      string
	Verdict Verdict
	// More and Always extend an approval to later calls of the same tool.
	More   int
	Always bool
	Note   string
	Via    string // how the word came, for the journal
}

// Verdict is what a Word says.
type Verdict string

// The verdicts, as the journal writes them.
const (
	Approve  Verdict = "approved"
	Deny     Verdict = "denied"
	Withdraw Verdict = "withdrawn"
)

// Batch is what a guard records behind its calls.
type Batch struct {
	N     uint64 // from 1 within a run
	Notes []Note
}

// Note is one journal entry and what follows from it.
type Note struct {
	Entry    []byte // nil if a receipt has put it there already
	Decision string // the entry's, for the node's counts
	Alarm    bool   // a result held hidden commands
	End      *End
}

// End settles an admitted call. Only one that was never sent gets anything back:
// a server must not be able to free a reservation by reporting an error.
type End struct {
	Call, Tool  string
	Follows     []Follow
	Outcome     string
	Key         string // of a kept outcome
	Result      jsontext.Value
	Reservation limits.Reservation
	Request     *approvals.Request // the approval that it used
}

// Cursor says what a guard already knows.
type Cursor struct{ Turn, Version int64 }

// News is what a guard learns from the keeper.
type News struct {
	Turn   int64
	Reads  *Reads              // those that the stages must see; nil if not said
	Server *pins.Server        // nil if unchanged
	Notes  []pins.Note         // what this very request changed, to tell the owner
	Due    []approvals.Request // approved, and to be carried out
}
