package upstream

import (
	"context"
	"os/exec"
)

// Run runs a program until it or the context ends, and leaves none of its
// descendants behind. Set the command's WaitDelay if they may hold its pipes.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	t, err := startTree(cmd)
	if err != nil {
		return err
	}
	defer t.release()
	defer context.AfterFunc(ctx, func() { t.signal(true) })()
	return cmd.Wait()
}
