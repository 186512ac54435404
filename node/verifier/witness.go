package verifier

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// The verifier asks its own witnesses, so an issuer cannot choose who vouches
// for it, and a network with no such policy carries no cosignatures at all.
const (
	cachedCosignatures = 4096
	askAgainAfter      = time.Second
)

type witnessed = lru.Cache[testimony, cosignature]

// testimony is one witness on one key of one issuer.
type testimony struct {
	witness, issuer did.SCID
	version         int
}

type cosignature struct {
	head  time.Time // of the newest head that it cosigned
	asked time.Time
}

func newWitnessed() *witnessed {
	cache, _ := lru.New[testimony, cosignature](cachedCosignatures) // fails only for a size below 1
	return cache
}

// witnessTimes returns, for each of the policy's witnesses, the time of the
// newest head of the issuer that it has cosigned. Nobody witnesses itself.
func (v *Verifier) witnessTimes(p trust.Policy, issuer did.SCID) map[did.SCID]time.Time {
	times, mark := map[did.SCID]time.Time{}, v.feeds.Mark(issuer)
	for _, witness := range trust.SCIDs(p.Witnesses.Of) {
		c, ok := v.witnessed.Get(testimony{witness, issuer, mark.Version})
		switch {
		case witness == issuer:
		case witness == v.feeds.Self():
			times[witness] = time.Unix(mark.Time, 0)
		case ok:
			times[witness] = c.head
		}
	}
	return times
}

// askWitnesses renews the cosignatures that are past half of the policy's age.
// It returns once enough are fresh, or all have answered.
func (v *Verifier) askWitnesses(ctx context.Context, p trust.Policy, issuer did.SCID) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	enough := func() bool {
		fresh := 0
		for _, at := range v.witnessTimes(p, issuer) {
			if time.Since(at) < p.MaxAge()/2 {
				fresh++
			}
		}
		return fresh >= p.Witnesses.Required
	}
	if enough() {
		return
	}
	var wg sync.WaitGroup
	for _, witness := range trust.SCIDs(p.Witnesses.Of) {
		key := testimony{witness, issuer, v.feeds.Mark(issuer).Version}
		last, _ := v.witnessed.Get(key)
		if witness == issuer || witness == v.feeds.Self() || time.Since(last.asked) < askAgainAfter || !v.fetches.Allow() {
			continue
		}
		wg.Go(func() {
			if v.witnessed.Add(key, v.ask(ctx, key, last)); enough() {
				cancel()
			}
		})
	}
	wg.Wait()
}

// ask leaves the last cosignature in place if the witness gives no newer one.
func (v *Verifier) ask(ctx context.Context, t testimony, last cosignature) cosignature {
	if witness, _ := v.feeds.Identity(t.witness); witness != nil {
		if c, err := v.network.Cosignature(ctx, witness, v.addrs(t.witness), t.issuer); err == nil && c.Head.Time.After(last.head) {
			last.head = c.Head.Time
		}
	}
	last.asked = time.Now()
	return last
}

// Run keeps cosignatures at hand for the issuers that the gateway admits, since
// a call never waits on the network.
func (v *Verifier) Run(ctx context.Context) error {
	for v.Policy.Witnesses.Required > 0 {
		for _, issuer := range v.feeds.Issuers() {
			if v.feeds.Named(issuer) {
				limited, cancel := context.WithTimeout(ctx, fetchTime)
				v.askWitnesses(limited, v.Policy, issuer)
				cancel()
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(min(v.Policy.MaxAge()/8, 2*askAgainAfter)):
		}
	}
	return nil
}
