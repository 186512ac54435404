package learning

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet"
)

func TestLiarsGainNothing(t *testing.T) {
	t.Parallel()
	claims, err := testnet.Scenario{Script: liars}.Run(t.Context(), testnet.Stage{Seed: 1})
	require.NoError(t, err)
	require.NotEmpty(t, claims)
	for _, claim := range claims {
		require.True(t, claim.Held, "%s: %s", claim.Name, claim.Measured)
	}
}
