// Package admit decides which remote agents get in: it proves who signed a
// request, and holds the operator's grants and blocks.
//
// Nothing is stored or buffered for a request until its signature has been
// verified and a grant covers its signer.
package admit

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// ErrUnknown means that no feed at hand records an agent.
var ErrUnknown = errors.New("no such agent is known")

// Agent is what is known of an agent at this moment.
type Agent struct {
	ID, Issuer     did.SCID
	DID, IssuerDID string
	Name           string
	Ancestors      []did.SCID
	KeyID          string // the DID URL of Key
	Key            httpsig.Key
	Standing       trust.Standing
}

// Caller is an agent whose signature on a request has been verified.
type Caller struct {
	Agent
	signature httpsig.ID
	created   time.Time
}

// Door authenticates requests.
type Door struct {
	// Find looks an agent up by the SCID in a signature's keyid, or fails with ErrUnknown.
	Find    func(did.SCID) (Agent, error)
	Self    httpsig.Origin
	Replays *httpsig.Replays
}

// Identify returns who signed r's method, target and body digest. It says
// nothing yet of the body, of replays or of the caller's rights.
func (d *Door) Identify(r *http.Request) (Caller, *Refusal) {
	s, err := httpsig.Parse(r.Header)
	if errors.Is(err, httpsig.ErrUnsigned) {
		return Caller{}, Refuse(Unsigned, "%v", err)
	} else if err != nil {
		return Caller{}, Refuse(BadSignature, "%v", err)
	}
	scid, err := did.ParseSCID(s.KeyID)
	if err != nil {
		return Caller{}, Refuse(BadSignature, "the keyid must be the DID URL of an agent's key (did:webvh:...#key-1), not %.100q", s.KeyID)
	}
	agent, refusal := d.Holder(scid, s.KeyID)
	if refusal != nil {
		return Caller{}, refusal
	}
	id, err := s.Verify(r, d.Self, agent.Key, time.Now())
	if err != nil {
		return Caller{}, Refuse(BadSignature, "%v", err)
	}
	return Caller{Agent: agent, signature: id, created: s.Created}, nil
}

// Holder returns an agent as it stands now, if keyID names its current key.
func (d *Door) Holder(id did.SCID, keyID string) (Agent, *Refusal) {
	agent, err := d.Find(id)
	switch {
	case errors.Is(err, ErrUnknown):
		return agent, Refuse(NotTrusted, "agent %s is unknown here: its issuer is not trusted by this gateway, or has not been heard from", id)
	case err != nil:
		return agent, &Refusal{Cause: Unavailable, Reason: "the gateway cannot look agents up at present", Err: err}
	case keyID != agent.KeyID:
		return agent, Refuse(BadSignature, "the keyid is not the agent's current key, which is %s", agent.KeyID)
	}
	return agent, nil
}

// Enter checks r's body, of at most limit bytes, and uses up its signature.
func (d *Door) Enter(r *http.Request, c Caller, limit int64) *Refusal {
	if _, err := httpsig.ReadBody(r, limit); err != nil {
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			return Refuse(TooLarge, "the body is over %d bytes", limit)
		}
		return Refuse(BadSignature, "%v", err)
	}
	switch err := d.Replays.Accept(string(c.ID), c.signature, c.created, time.Now()); {
	case errors.Is(err, httpsig.ErrReplay):
		return Refuse(Replayed, "%v", err)
	case err != nil:
		return &Refusal{Cause: Unavailable, Reason: "the gateway cannot record requests at present", Err: err}
	}
	return nil
}

// TurnAway uses up the signature of a refused request, so that nobody else can
// present it once the refusal's cause has passed.
func (d *Door) TurnAway(c Caller) { d.Replays.Spoil(string(c.ID), c.signature, c.created) }

// Admit returns the grant under which an agent may use a server now. With a
// refusal it still returns any grant that the agent has.
func (r *Rules) Admit(server string, a Agent) (Grant, *Refusal) {
	g, granted := r.GrantFor(server, a.ID, a.Issuer)
	switch {
	case r.Blocked(a.ID):
		return g, Refuse(Blocked, "this gateway's operator has blocked agent %s", a.ID)
	case slices.ContainsFunc(a.Ancestors, r.Blocked):
		return g, Refuse(Blocked, "this gateway's operator has blocked an ancestor of the agent")
	case r.Blocked(a.Issuer):
		return g, Refuse(Blocked, "this gateway's operator has blocked the agent's issuer, %s", a.IssuerDID)
	case !granted:
		return g, Refuse(NotTrusted, "neither the agent nor its issuer, %s, is trusted with %s: no grant names them", a.IssuerDID, server)
	}
	return g, a.CheckStatus()
}

// CheckStatus refuses any status but good.
func (a Agent) CheckStatus() *Refusal {
	if a.Standing.Status == trust.Good {
		return nil
	}
	return &Refusal{Cause: Cause(a.Standing.Status), Reason: fmt.Sprintf("the agent's status is %s: %s", a.Standing.Status, a.Standing.Reason)}
}
