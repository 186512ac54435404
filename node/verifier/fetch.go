package verifier

import (
	"context"

	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Fetch fills in those of an issuer's exhibits that are not held, as far as peers supply them.
func (v *Verifier) Fetch(ctx context.Context, issuer did.SCID, exhibits []trust.Exhibit) error {
	return v.fetch(ctx, issuer, exhibits[max(0, len(exhibits)-trust.MaxCredentials):])
}
