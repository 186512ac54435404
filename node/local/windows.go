//go:build windows

package local

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}

func shortRoot() string { return os.TempDir() }

// makePrivate relies on the folder inheriting the access list of the user's profile.
func makePrivate(string) error { return nil }
