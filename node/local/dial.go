package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	startTime = 30 * time.Second
	maxLog    = 8 << 20 // past this, a new node starts the log afresh
)

// Dial connects to the folder's node. If none runs, it starts this program as one.
func Dial(ctx context.Context, dir string) (net.Conn, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path, err := socketPath(dir)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	var exited <-chan error
	for {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
		if err == nil {
			return conn, nil
		}
		if exited == nil && !Claimed(dir) {
			if exited, err = start(dir); err != nil {
				return nil, fmt.Errorf("start a node: %w", err)
			}
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("no node answers for %s: %w", dir, ctx.Err())
		case err := <-exited:
			if err != nil {
				return nil, fmt.Errorf("the node for %s did not start: %s", dir, lastLine(logPath(dir)))
			}
			exited = nil // another had the store; it may be on its way out
		case <-time.After(poll):
		}
	}
}

func logPath(dir string) string { return filepath.Join(dir, "node.log") }

// start runs a node that outlives this process and holds none of its pipes.
func start(dir string) (<-chan error, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	flags := os.O_CREATE | os.O_WRONLY | os.O_APPEND
	if info, err := os.Stat(logPath(dir)); err == nil && info.Size() > maxLog {
		flags |= os.O_TRUNC
	}
	log, err := os.OpenFile(logPath(dir), flags, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, "node", "--on-demand", "--dir", dir)
	// The variables of one command's flags must not configure a node that all share.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SURETY_") })
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = dir, log, log, detached()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	return exited, nil
}

func lastLine(path string) string {
	text, err := os.ReadFile(path)
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return errors.Join(errors.New("it wrote nothing to "+path), err).Error()
	}
	return strings.TrimPrefix(string(text[bytes.LastIndexByte(text, '\n')+1:]), "surety: ")
}
