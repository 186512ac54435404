package bench

import (
	"crypto/ed25519"
	"errors"
	"net/http"
	"time"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/feed"
)

const mib = 1 << 20

// follower is the measures of new nodes that pull one feed.
type follower struct {
	took              time.Duration // at the median
	private, resident int64         // at their peak
}

func catchUp(p *testnet.Play) {
	const small, large = 100_000, 1_000_000
	issuer := testnet.Must(p.Loopback().Add(p.Ctx))
	floor := median(3, func() time.Duration { return signatureChecks(small) })
	first := follow(p, issuer, 0, small)
	p.Claim("100,000 revocations take half the time of as many signature checks", ratio(first.took, floor) <= 0.5,
		"%.2fx: %s, the checks %s", ratio(first.took, floor), first.took, floor)
	second := follow(p, issuer, small, large)
	p.Claim("ten times as many take at most twelve times as long", ratio(second.took, first.took) <= 12, "%.1fx: %s", ratio(second.took, first.took), second.took)
	p.Claim("memory stays bounded", second.private <= 300*mib, "%d MiB of its own, and %d for the smaller; %d MiB resident with the store's mapped files",
		second.private/mib, first.private/mib, second.resident/mib)
}

// follow brings the issuer's feed to a size, and times new processes from their start until they have it all.
func follow(p *testnet.Play, issuer *testnet.Node, from, to int) (f follower) {
	for batch := make([]feed.Entry, 0, feed.MaxEntries); from < to; batch = batch[:0] {
		for ; from < to && len(batch) < cap(batch); from++ {
			batch = append(batch, madeUp(from))
		}
		testnet.Check(issuer.Local.Issuer.Append(p.Ctx, batch...))
	}
	// The agent comes last in the feed, so it is good only once all before it is held.
	last := register(p, []*testnet.Node{issuer}, 1)[0]
	// The issuer shares the cores and the disk, so it first brings its status lists up to date.
	testnet.Must(issuer.Admin.Raw(p.Ctx, http.MethodGet, "/status/revocation/0", nil))
	f.took = median(3, func() time.Duration {
		began := time.Now()
		n := testnet.Must(p.Processes().Add(p.Ctx, testnet.Join(issuer), func(n *testnet.Node) { n.Config.Policy = *testnet.Trusting(issuer) }))
		for testnet.Must(n.Verify(p.Ctx, last.ID, nil)).Status != trust.Good {
			f.private, f.resident = max(f.private, testnet.Must(n.Private(p.Ctx))), max(f.resident, testnet.Must(n.Memory(p.Ctx)))
			if time.Since(began) > patience {
				testnet.Check(errTimeout)
			}
			p.Wait(50 * time.Millisecond)
		}
		took := time.Since(began)
		testnet.Check(n.Stop())
		return took
	})
	return f
}

func signatureChecks(count int) time.Duration {
	public, secret, err := ed25519.GenerateKey(nil)
	testnet.Check(err)
	message := testnet.Must(madeUp(0).Marshal())
	signature := ed25519.Sign(secret, message)
	began := time.Now()
	for range count {
		if !ed25519.Verify(public, message, signature) {
			testnet.Check(errors.New("a good signature failed"))
		}
	}
	return time.Since(began)
}
