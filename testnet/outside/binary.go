package outside

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Surety builds the surety command and returns its path.
func Surety(t testing.TB) string {
	t.Helper()
	return Build(t, "./cmd/surety")
}

// Build builds a main package of this module or of one that it requires.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir+string(filepath.Separator), pkg)
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", pkg, err, out)
	}
	path, err := exec.LookPath(filepath.Join(dir, filepath.Base(pkg)))
	if err != nil {
		t.Fatal(err)
	}
	return path
}
