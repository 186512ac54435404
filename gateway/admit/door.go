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
	"time"

	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Agent is what is known of an agent at this moment.
type Agent struct {
	*did.Identity
	Name     string
	Standing trust.Standing
}

// Issuer returns the DID of the agent's node.
func (a Agent) Issuer() string { return a.Current().Home }

// Caller is an agent whose signature on a request has been verified.
type Caller struct {
	Agent
	id      httpsig.ID
	created time.Time
}

// Door authenticates requests.
type Door struct {
	// Find looks an agent up by the SCID in a signature's keyid.
	Find    func(did.SCID) (Agent, bool)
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
	agent, found := d.Find(scid)
	if !found {
		return Caller{}, Refuse(NotTrusted, "agent %s is unknown here: its issuer is not one that this gateway trusts, or has not been heard from", scid)
	}
	keys := agent.Current()
	if s.KeyID != keys.SigningID {
		return Caller{}, Refuse(BadSignature, "the keyid is not the agent's current key, which is %s", keys.SigningID)
	}
	id, err := s.Verify(r, d.Self, keys.Signing, time.Now())
	if err != nil {
		return Caller{}, Refuse(BadSignature, "%v", err)
	}
	return Caller{Agent: agent, id: id, created: s.Created}, nil
}

// Enter checks r's body, of at most limit bytes, and uses up its signature.
func (d *Door) Enter(r *http.Request, c Caller, limit int64) *Refusal {
	if _, err := httpsig.ReadBody(r, limit); err != nil {
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			return Refuse(TooLarge, "the body is over %d bytes", limit)
		}
		return Refuse(BadSignature, "%v", err)
	}
	switch err := d.Replays.Accept(string(c.SCID), c.id, c.created, time.Now()); {
	case errors.Is(err, httpsig.ErrReplay):
		return Refuse(Replayed, "%v", err)
	case err != nil:
		return &Refusal{Cause: Unavailable, Reason: "the gateway cannot record requests at present", Err: err}
	}
	return nil
}

// TurnAway uses up the signature of a refused request, so that nobody else can
// present it once the refusal's cause has passed.
func (d *Door) TurnAway(c Caller) { d.Replays.Spoil(string(c.SCID), c.id, c.created) }

// Admit returns the grant under which an agent may use a server now. With a
// refusal it still returns any grant that the agent has.
func (r *Rules) Admit(server string, a Agent) (Grant, *Refusal) {
	g, granted := r.GrantFor(server, a.SCID, a.Home())
	switch {
	case r.Blocked(a.SCID):
		return g, Refuse(Blocked, "this gateway's operator has blocked agent %s", a.SCID)
	case r.Blocked(a.Home()):
		return g, Refuse(Blocked, "this gateway's operator has blocked the agent's issuer, %s", a.Issuer())
	case !granted:
		return g, Refuse(NotTrusted, "neither the agent nor its issuer, %s, is trusted with %s: no grant names them", a.Issuer(), server)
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
