//go:build unix

package local

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// shortRoot ignores TMPDIR, which a gate and its node may not share.
func shortRoot() string { return "/tmp" }

// makePrivate closes the socket's folder to others. It refuses one that another
// user has put in its place; root may use the one inside another's data folder.
func makePrivate(folder string) error {
	info, err := os.Lstat(folder)
	if err != nil {
		return err
	}
	foreign := int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid()
	if !info.IsDir() || foreign && (os.Getuid() != 0 || filepath.Dir(folder) == shortRoot()) {
		return fmt.Errorf("%s belongs to another user, or is not a folder", folder)
	}
	if info.Mode().Perm() == 0o700 {
		return nil
	}
	return os.Chmod(folder, 0o700)
}
