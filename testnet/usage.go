package testnet

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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

// Private returns the bytes that the Go runtime holds for a node that is a process.
// The rest of Memory is pages of files, which the system takes back when it needs them.
func (n *Node) Private(ctx context.Context) (int64, error) {
	taken, err1 := n.Metric(ctx, "go_memstats_sys_bytes")
	returned, err2 := n.Metric(ctx, "go_memstats_heap_released_bytes")
	return int64(taken - returned), errors.Join(err1, err2)
}

// Metric reads one figure from the node's /metrics.
func (n *Node) Metric(ctx context.Context, name string) (float64, error) {
	text, err := n.Admin.Raw(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseFloat(value, 64)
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
