//go:build unix

package upstream

import (
	"io"
	"os/exec"
	"syscall"
)

// A tree is a program and its descendants: a process group.
type tree struct {
	group    int
	watchdog *exec.Cmd // nil on a system without a shell
	lifeline io.Closer
}

// watchdogScript kills its process group when its input ends, as it does
// however this process dies, SIGKILL included.
const watchdogScript = `trap '' TERM INT HUP; read _; kill -s KILL 0`

func startTree(cmd *exec.Cmd) (*tree, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t := &tree{group: cmd.Process.Pid}
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.Env, watchdog.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true, Pgid: t.group}
	if lifeline, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		t.watchdog, t.lifeline = watchdog, lifeline
	}
	return t, nil
}

func (t *tree) signal(force bool) {
	sig := syscall.SIGTERM
	if force {
		sig = syscall.SIGKILL
	}
	_ = syscall.Kill(-t.group, sig) // fails only if nothing is left
}

// release kills what is left after the program has exited.
func (t *tree) release() {
	t.signal(true)
	if t.watchdog != nil {
		_, _ = t.lifeline.Close(), t.watchdog.Wait()
	}
}
