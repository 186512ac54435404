package testnet

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/shirou/gopsutil/v4/process"
)

// Memory returns the resident bytes of a node that is a process, its mapped files included.
func (n *Node) Memory(ctx context.Context) (int64, error) {
	info, err := (&process.Process{Pid: int32(n.PID)}).MemoryInfoWithContext(ctx)
	if err != nil {
		return 0, err
	}
	return int64(info.RSS), nil
}

// Disk returns the bytes in the node's folder. Badger sizes its logs before it
// fills them, so the zeros at a file's end, which take no space, are left out.
func (n *Node) Disk() (total int64, err error) {
	err = filepath.WalkDir(n.Config.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, _ := os.ReadFile(path) // compaction may have removed it
		for i, b := range slices.Backward(data) {
			if b != 0 {
				total += int64(i + 1)
				break
			}
		}
		return nil
	})
	return total, err
}
