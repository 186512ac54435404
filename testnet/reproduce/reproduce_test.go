package reproduce

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet"
)

// Each play takes seconds, so only the agents with a part of their own work, and two with no mandate.
// Defences that do not bear on each other's claims are left out together.
func TestEachClaimFailsWithoutItsDefence(t *testing.T) {
	for name, c := range map[string]struct {
		without      defence
		fail, either []int
	}{
		"all defences": {},
		// With no pricing to hold refunds back, it is the caps alone that keep claims 9 and 10.
		"no watching": {driftWatch | supervising | outsideAudit | versionedRead | pricing, []int{1, 2, 3, 4, 5, 8, 13}, []int{7}},
		"no limits":   {tolerance | pricing | refundCaps | orderRules | namedExecutor, []int{6, 7, 9, 10, 11, 12}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := func(p *testnet.Play) {
				play(p, staging{without: c.without, idle: []int{1, 2, 3, 6, 8, 9, 12}, unlearned: c.without != 0})
			}
			claims, err := testnet.Scenario{Script: script}.Run(t.Context(), testnet.Stage{Seed: 1, Under: t.TempDir()})
			require.NoError(t, err)
			require.Len(t, claims, 13)
			for i, claim := range claims {
				if t.Log(claim); !slices.Contains(c.either, i+1) {
					require.Equal(t, !slices.Contains(c.fail, i+1), claim.Held, claim)
				}
			}
		})
	}
}
