package test

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/windows"

	"github.com/duckherd/duckherd/persistence/system"
)

// These are as in system_unix_test.go.

const shortTemp = ""

func systemEnvironment(home string) []string {
	return []string{"USERPROFILE=" + home, "TEMP=" + home, "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}
}

func needUnix(t *testing.T, what string) {
	t.Helper()
	t.Skip("Windows has no " + what)
}

const sigStop, sigCont = syscall.Signal(19), syscall.Signal(18)

func sendSignal(pid int, signal syscall.Signal) error {
	switch p := (&process.Process{Pid: int32(pid)}); signal {
	case syscall.SIGKILL:
		return p.Kill()
	case sigStop:
		return p.Suspend()
	case sigCont:
		return p.Resume()
	}
	return errors.ErrUnsupported
}

func (w *world) signal(int, syscall.Signal) {
	needUnix(w.t, "signal that one process can send another")
}

func interrupt(cmd *exec.Cmd) error {
	_, _ = cmd.Process.Kill(), cmd.Wait()
	return nil
}

func (w *world) fifo(string) { needUnix(w.t, "pipe with a name in a folder") }

func (w *world) freeze(pid int) (thaw func()) {
	w.t.Helper()
	must(w.t, sendSignal(pid, sigStop))
	return func() { _ = sendSignal(pid, sigCont) }
}

func lockedByOthers(t *testing.T, path string) bool {
	t.Helper()
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return true
	}
	must(t, errors.Join(err, file.Close()))
	return false
}

func alive(pid int) bool { return pid != 0 && system.Exists(pid) }
