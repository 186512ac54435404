package testnet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Command returns the command line that runs the node as a process. It carries
// the part of Config that scenarios set.
func (n *Node) Command() []string {
	cfg := n.Config
	args := []string{n.cluster.Program, "node", "--dir", cfg.Dir, "--name", cfg.Name, "--http", cfg.HTTP, "--allow-private-targets"}
	for _, addr := range cfg.Network.Join {
		args = append(args, "--join", addr)
	}
	if cfg.Pool > 0 {
		args = append(args, "--pool", strconv.FormatInt(cfg.Pool>>20, 10))
	}
	if cfg.Policy.TrustedIssuers != nil {
		args = append(args, "--policy", n.policyPath())
	}
	return args
}

func (n *Node) policyPath() string { return filepath.Join(n.cluster.Dir, n.Name+".policy.json") }

// LogPath is where a process writes its log.
func (n *Node) LogPath() string { return filepath.Join(n.cluster.Dir, n.Name+".log") }

func (n *Node) spawn(ctx context.Context) error {
	if err := os.MkdirAll(n.cluster.Dir, 0o700); err != nil {
		return err
	}
	if n.Config.Policy.TrustedIssuers != nil {
		policy, err := json.Marshal(n.Config.Policy)
		if err := errors.Join(err, os.WriteFile(n.policyPath(), policy, 0o600)); err != nil {
			return err
		}
	}
	log, err := os.OpenFile(n.LogPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	args := append(n.Command(), "--json")
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SURETY_") })
	cmd.Stderr = log
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })() // it may have ended already

	var greeting struct {
		URL string `json:"url"`
	}
	if err := json.UnmarshalDecode(jsontext.NewDecoder(stdout), &greeting); err != nil {
		text, _ := os.ReadFile(n.LogPath()) // without it, the exit status has to do
		return errors.Join(cmd.Wait(), fmt.Errorf("its log ends: %s", text[max(0, len(text)-500):]))
	}
	n.reachedAt(greeting.URL)
	n.watch(cmd)
	return nil
}

func (n *Node) watch(cmd *exec.Cmd) {
	var exit error
	done := make(chan struct{})
	go func() {
		defer close(done)
		exit = cmd.Wait()
	}()
	n.PID, n.done = cmd.Process.Pid, done
	n.end = func(kill bool) error {
		// Windows has no interrupt to send, and a process that has ended takes none.
		if kill = kill || cmd.Process.Signal(os.Interrupt) != nil; kill {
			_ = cmd.Process.Kill()
		}
		if <-done; kill || !cmd.ProcessState.Exited() { // a second interrupt, after the terminal's, ends it at once
			return nil
		}
		return exit
	}
}
