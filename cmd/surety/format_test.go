package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestFormat1Opens reads a data folder that a node of store format 1 wrote. Every
// later version must open it whole, so the folder is never written again. Its keys guard nothing.
func TestFormat1Opens(t *testing.T) {
	dir, err := os.MkdirTemp("", "format") // the on-demand node ends when this goes
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/format-1")))
	for _, step := range []struct {
		want string
		args []string
	}{
		{`found 0 faults`, []string{"fsck"}},
		{`ended +\S+ +revoked\n.*kept +\S+ +good\n.*paused +\S+ +suspended`, []string{"agent", "list"}},
		{`(?s) agent .* credential .* key\n.* order .* mandate `, []string{"feed"}},
		{`demo`, []string{"tools"}},
		{`decide`, []string{"allow"}},
		{`is good`, []string{"reinstate", "paused"}},
		{`#key-3`, []string{"key", "rotate"}},
	} {
		out, err := exec.Command("surety", append(step.args, "--dir", dir)...).CombinedOutput()
		require.NoError(t, err, "%v: %s", step.args, out)
		require.Regexp(t, step.want, string(out))
	}
}
