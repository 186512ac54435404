package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts this program on PATH as surety, for scripts and for tests that start it.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"surety": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("SURETY_DIR", filepath.Join(env.WorkDir, "data"))
			return nil
		},
	})
}
