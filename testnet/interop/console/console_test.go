// Package console_test uses the web console in Chromium, on a testnet with data for every screen.
package console_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/outside"
	"github.com/surety-network/surety/testnet/shop"
)

func TestTypes(t *testing.T) {
	t.Parallel()
	tsc := outside.Interop(t, "console", filepath.Join("node_modules", "typescript", "bin", "tsc"))
	out, err := exec.CommandContext(t.Context(), "node", tsc).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// With SCREENSHOTS set to a folder, it also saves every screen there.
func TestInChromium(t *testing.T) {
	t.Parallel()
	script, chromium := outside.Interop(t, "console", "console.test.js"), outside.Program(t, "chromium")
	_, err := testnet.Scenario{Script: func(p *testnet.Play) {
		world := furnish(p)
		world.Chromium = chromium
		cmd := exec.CommandContext(p.Ctx, "node", "--test-reporter=spec", script)
		cmd.Env = append(os.Environ(), "WORLD="+string(shop.JSON(world)))
		out, err := cmd.CombinedOutput()
		t.Logf("%s", out)
		testnet.Check(err)
	}}.Run(t.Context(), testnet.Stage{Seed: 1, Program: outside.Surety(t)})
	require.NoError(t, err)
}
