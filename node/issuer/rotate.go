package issuer

import (
	"context"
	"errors"
	"time"

	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

// Rotate retires the node's signing key. With a recovery it also starts a new
// epoch of the feed. If the node has since been given a domain, its DID moves there.
func (i *Issuer) Rotate(ctx context.Context, seed proof.SecretKey, recovery *feeds.Recovery) (*did.Identity, error) {
	if err := i.await(ctx); err != nil {
		return nil, err
	}
	i.rotating.Lock()
	defer i.rotating.Unlock()
	signing, err := i.ring.Add()
	if err != nil {
		return nil, err
	}
	now, location := time.Now(), did.Location(i.cfg.URL)
	if location == did.NoHost {
		location = ""
	}
	successor := func(current *did.Identity, next did.Feed) (*did.Identity, error) {
		return current.Rotate(seed, location, did.Keys{Signing: signing, Feed: next}, now)
	}
	if recovery == nil {
		err = i.Author.Rotate(now, successor)
	} else {
		err = i.Author.Recover(now, *recovery, successor)
	}
	if err != nil {
		return nil, err // both keys stay: after a failed commit, either may be the current one
	}
	id, err := i.Identity()
	return id, errors.Join(err, i.ring.KeepOnly(signing))
}
