package upstream

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A tree is a program and its descendants: a job object, which Windows kills
// when its handle closes, as it does however this process dies.
type tree struct {
	job  windows.Handle
	once sync.Once
}

func startTree(cmd *exec.Cmd) (*tree, error) {
	if ext := strings.ToLower(filepath.Ext(cmd.Path)); ext == ".cmd" || ext == ".bat" {
		line, err := batchCommandLine(cmd.Path, cmd.Args[1:])
		if err != nil {
			return nil, err
		}
		system, err := windows.GetSystemDirectory()
		if err != nil {
			return nil, err
		}
		cmd.Path, cmd.SysProcAttr = filepath.Join(system, "cmd.exe"), &syscall.SysProcAttr{CmdLine: line}
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &tree{job: job}
	if err := t.start(cmd); err != nil {
		t.release()
		return nil, err
	}
	return t, nil
}

func (t *tree) start(cmd *exec.Cmd) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if held := cmd.Process.WithHandle(func(handle uintptr) { err = windows.AssignProcessToJobObject(t.job, windows.Handle(handle)) }); held != nil {
		err = held
	}
	if err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	return err
}

// signal kills the tree either way: Windows cannot ask a program without a console to end.
func (t *tree) signal(bool) { t.release() }

// release kills what is left after the program has exited.
func (t *tree) release() { t.once.Do(func() { _ = windows.CloseHandle(t.job) }) }
