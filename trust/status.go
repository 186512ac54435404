package trust

import (
	"fmt"
	"slices"
	"time"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/vc"
)

// Status is what a verifier can say of an agent or a credential. Only Good lets a caller through.
type Status string

// The statuses, from the one that overrides all others.
const (
	Revoked   Status = "revoked"
	Forked    Status = "forked"
	Suspended Status = "suspended"
	Unknown   Status = "unknown"
	Stale     Status = "stale"
	Good      Status = "good"
)

// Standing is a status with its grounds.
type Standing struct {
	Status Status    `json:"status" enum:"good,revoked,suspended,stale,unknown,forked"`
	AsOf   time.Time `json:"as_of,omitzero" doc:"Time of the issuer's newest head whose entries are all held."`
	Reason string    `json:"reason,omitzero"`
}

// Notice is a revocation, a suspension or a warning.
type Notice struct {
	By     string    `json:"by"` // "issuer", "owner", or the SCID of a warning's author
	Time   time.Time `json:"time,omitzero"`
	Reason string    `json:"reason,omitzero"`
}

// Facts is what a verifier holds of an issuer's word on one subject.
type Facts struct {
	Listed    bool // the issuer's feed holds the subject
	Revoked   *Notice
	Suspended *Notice
	Forked    bool
	Unknown   string    // why the issuer's word could not be had, if so
	AsOf      time.Time // zero until some head is held in full
	Warnings  []Notice
	// Witnessed has, for each witness, the time of the newest head that it cosigned.
	Witnessed map[did.SCID]time.Time
}

// Standing judges facts at the time now.
func (p Policy) Standing(f Facts, now time.Time) Standing {
	is := func(status Status, format string, args ...any) Standing {
		return Standing{Status: status, AsOf: f.AsOf, Reason: fmt.Sprintf(format, args...)}
	}
	warning := slices.IndexFunc(f.Warnings, func(w Notice) bool { return names(p.WarningsFrom, did.SCID(w.By)) })
	switch {
	case f.Revoked != nil:
		return is(Revoked, "revoked by its %s", f.Revoked)
	case f.Forked:
		return is(Forked, "its issuer signed two histories that cannot both be true")
	case f.Suspended != nil:
		return is(Suspended, "suspended by its %s", f.Suspended)
	case warning >= 0:
		return is(Suspended, "the policy heeds a warning by %s", &f.Warnings[warning])
	case f.Unknown != "":
		return is(Unknown, "%s", f.Unknown)
	case !f.Listed:
		return is(Unknown, "no feed held here records it")
	case f.AsOf.IsZero():
		return is(Unknown, "its issuer's feed is still arriving")
	case p.tooOld(f.AsOf, now):
		return is(Stale, "its issuer was last heard from %s ago, and the policy allows %s", now.Sub(f.AsOf).Truncate(time.Second), p.MaxAge())
	}
	if count := p.witnesses(f, now); count < p.Witnesses.Required {
		return is(Stale, "%d of the %d witnesses that the policy requires have cosigned a recent head", count, p.Witnesses.Required)
	}
	return Standing{Status: Good, AsOf: f.AsOf}
}

func (p Policy) tooOld(t, now time.Time) bool { return now.Sub(t) > p.MaxAge() }

func (p Policy) witnesses(f Facts, now time.Time) (count int) {
	for witness, at := range f.Witnessed {
		if names(p.Witnesses.Of, witness) && !p.tooOld(at, now) {
			count++
		}
	}
	return count
}

func (n *Notice) String() string {
	text := n.By
	if !n.Time.IsZero() {
		text += " at " + n.Time.UTC().Format(time.RFC3339)
	}
	if n.Reason != "" {
		text += fmt.Sprintf(" (%q)", n.Reason)
	}
	return text
}

// ListFacts reads a credential's bits in its status lists, which fetch supplies
// by URL. AsOf is the date of the oldest list, or zero if it points to none.
func ListFacts(c vc.Parsed, fetch func(url string) (vc.List, error)) Facts {
	f := Facts{Listed: true}
	for _, entry := range c.Status() {
		if !entry.Decides() {
			continue
		}
		set := false
		list, err := fetch(entry.List)
		if err == nil {
			set, err = list.Bit(entry)
		}
		switch notice := (&Notice{By: "issuer's status list"}); {
		case err != nil:
			f.Unknown = fmt.Sprintf("its status list %.200q could not be had: %v", entry.List, err)
		case set && entry.Purpose == vc.Revocation:
			f.Revoked = notice
		case set:
			f.Suspended = notice
		}
		f.AsOf = earlier(f.AsOf, list.Signed)
	}
	return f
}
