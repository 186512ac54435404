package expose

import (
	"net/http"

	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/trust/did"
)

// Signer returns the agent in good standing that signed a request to another of
// the node's routes, and uses up the signature. The body has at most limit bytes.
func (g *Gateway) Signer(r *http.Request, limit int64) (did.SCID, *admit.Refusal) {
	caller, refusal := g.door.Identify(r)
	if refusal != nil {
		return "", refusal
	}
	if refusal := caller.CheckStatus(); refusal != nil {
		return "", refusal
	}
	return caller.ID, g.door.Enter(r, caller, limit)
}
