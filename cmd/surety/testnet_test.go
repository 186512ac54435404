package main

import (
	"os/exec"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet"
)

func TestNetworkScenarios(t *testing.T) {
	for _, name := range []string{"revocation", "partners", "partition", "churn", "kill-switch", "key-theft", "fork", "restore", "sybil", "nat"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command("surety", "testnet", "run", name, "--json", "--seed", "7")
			cmd.Stderr = t.Output()
			out, err := cmd.Output()
			require.NoError(t, err, "%s", out)
			var result struct {
				Claims []testnet.Claim `json:"claims"`
			}
			require.NoError(t, json.Unmarshal(out, &result))
			require.NotEmpty(t, result.Claims)
		})
	}
}
