//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/outside"
)

func pages(t *testing.T) []string {
	paths, err := filepath.Glob(filepath.Join(outside.Root(), "docs", "*.md"))
	require.NoError(t, err)
	return append(paths, filepath.Join(outside.Root(), "README.md"))
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// TestGuides follows each page from an empty folder: it runs the blocks marked "sh guide" as one script.
func TestGuides(t *testing.T) {
	block := regexp.MustCompile("(?s)```sh guide\n(.*?)```")
	for _, page := range pages(t) {
		script := ""
		for _, match := range block.FindAllStringSubmatch(read(t, page), -1) {
			script += match[1]
		}
		if script == "" {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			if strings.Contains(script, "curl ") {
				outside.Program(t, "curl")
			}
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
			defer cancel()
			// An on-demand node may still be writing when the folder goes, which t.TempDir would not forgive.
			dir, err := os.MkdirTemp("", "guide")
			require.NoError(t, err)
			defer os.RemoveAll(dir)
			cmd := exec.CommandContext(ctx, outside.Program(t, "bash"), "-exc", "trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n"+script)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "SURETY_DIR="+filepath.Join(dir, "data"))
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", out)
		})
	}
}

// TestDocsNameWhatExists checks every link between pages, and the command and flags of every "surety ..." in code.
func TestDocsNameWhatExists(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]+)[^):]*\)`)
	usage := regexp.MustCompile("(?m)(?:^|`|\\$ |\\$\\()surety ([a-z][^`|#\n]*)")
	root := rootCommand()
	root.InitDefaultCompletionCmd()
	for _, page := range pages(t) {
		text := read(t, page)
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			require.FileExists(t, filepath.Join(filepath.Dir(page), match[1]), page)
		}
		for _, match := range usage.FindAllStringSubmatch(text, -1) {
			line, _, _ := strings.Cut(match[1], " -- ")
			line, _, _ = strings.Cut(line, " && ")
			cmd, args, err := root.Find(strings.Fields(line))
			require.NoError(t, err, "%s: %s", page, match[0])
			require.NotSame(t, root, cmd, "%s: %s", page, match[0])
			for _, arg := range args {
				if name, isFlag := strings.CutPrefix(strings.TrimRight(arg, "])"), "--"); isFlag && name != "help" && name != "" {
					require.NotNil(t, cmd.Flag(name), "%s: %s: --%s", page, match[0], name)
				}
			}
		}
	}
}

func TestTheManualListsEverySettingOfTheNode(t *testing.T) {
	page := read(t, filepath.Join(outside.Root(), "docs", "operating.md"))
	new(app).nodeCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden && flag.Name != "config" {
			require.True(t, strings.Contains(page, "`"+flag.Name+"`"), flag.Name)
		}
	})
}
