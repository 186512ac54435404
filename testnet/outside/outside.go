// Package outside gives tests the programs and data that a fresh clone lacks.
// A test that needs one skips on a user's machine and fails in CI, so that a
// green CI has run them all.
package outside

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Shared returns the path of a file under ../shared, the folder of published
// vectors and data sets that sits beside the checkout.
func Shared(t testing.TB, name string) string {
	t.Helper()
	return need(t, filepath.Join(Root(), "..", "shared", name))
}

// Interop returns the path of a file in testnet/interop/SUITE, a folder of
// Node.js programs whose packages `npm ci` has installed.
func Interop(t testing.TB, suite, name string) string {
	t.Helper()
	Program(t, "node")
	dir := filepath.Join(Root(), "testnet", "interop", suite)
	need(t, filepath.Join(dir, "node_modules"))
	return filepath.Join(dir, name)
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, err)
	}
	return path
}

// Missing ends a test whose outside part is absent.
func Missing(t testing.TB, cause error) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must provide this: %v", cause)
	}
	t.Skipf("needs something outside the checkout: %v", cause)
}

// Root returns the top folder of the checkout.
func Root() string {
	dir, _ := os.Getwd() // a test runs in its package's folder
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

func need(t testing.TB, path string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		Missing(t, err)
	}
	return path
}
