package bench

import (
	"crypto/ed25519"
	"errors"
	"time"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/feed"
)

const mib = 1 << 20

func catchUp(p *testnet.Play) {
	const small, large = 100_000, 1_000_000
	issuer := testnet.Must(p.Loopback().Add(p.Ctx))
	followers := p.Processes()
	// follow brings the issuer's feed to a size, and times a new process from its start until it has it all.
	follow := func(from, to int) (took time.Duration, peak, resident int64) {
		for batch := make([]feed.Entry, 0, feed.MaxEntries); from < to; batch = batch[:0] {
			for ; from < to && len(batch) < cap(batch); from++ {
				batch = append(batch, madeUp(from))
			}
			testnet.Check(issuer.Local.Issuer.Append(p.Ctx, batch...))
		}
		// The agent comes last in the feed, so it is good only once all before it is held.
		last := register(p, []*testnet.Node{issuer}, 1)[0]
		began := time.Now()
		n := testnet.Must(followers.Add(p.Ctx, testnet.Join(issuer), func(n *testnet.Node) { n.Config.Policy = *testnet.Trusting(issuer) }))
		for testnet.Must(n.Verify(p.Ctx, last.ID, nil)).Status != trust.Good {
			peak, resident = max(peak, testnet.Must(n.Private(p.Ctx))), max(resident, testnet.Must(n.Memory(p.Ctx)))
			if time.Since(began) > patience {
				testnet.Check(errTimeout)
			}
			p.Wait(50 * time.Millisecond)
		}
		took = time.Since(began).Round(time.Millisecond)
		testnet.Check(n.Stop())
		return took, peak, resident
	}

	floor := signatureChecks(small)
	first, firstPeak, _ := follow(0, small)
	p.Claim("100,000 revocations take half the time of as many signature checks", ratio(first, floor) <= 0.5,
		"%.2fx: %s, the checks %s", ratio(first, floor), first, floor.Round(time.Millisecond))
	second, secondPeak, resident := follow(small, large)
	p.Claim("ten times as many take at most twelve times as long", ratio(second, first) <= 12, "%.1fx: %s", ratio(second, first), second)
	p.Claim("memory stays bounded", secondPeak <= 300*mib,
		"%d MiB of its own, and %d for the smaller; %d MiB resident with the store's mapped files", secondPeak/mib, firstPeak/mib, resident/mib)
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
