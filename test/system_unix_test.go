//go:build unix

package test

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
)

// shortTemp is a folder for temporary files whose path leaves room for a socket's name.
const shortTemp = "/tmp"

// systemEnvironment is what a process needs of the environment on this system.
func systemEnvironment(string) []string { return nil }

// needUnix skips a test on Windows, and says what that lacks.
func needUnix(*testing.T, string) {}

const sigStop, sigCont = syscall.SIGSTOP, syscall.SIGCONT

func sendSignal(pid int, signal syscall.Signal) error { return syscall.Kill(pid, signal) }

// signal sends a signal to a process that the test started, or that one of those did.
func (w *world) signal(pid int, signal syscall.Signal) {
	w.t.Helper()
	must(w.t, sendSignal(pid, signal))
}

// interrupt ends a command as Ctrl-C does, and returns its error.
func interrupt(cmd *exec.Cmd) error {
	_ = cmd.Process.Signal(os.Interrupt) // it may have exited already
	return cmd.Wait()
}

func (w *world) fifo(name string) {
	w.t.Helper()
	must(w.t, syscall.Mkfifo(w.path(name), 0o600))
}

// freeze stops a process that the test started, or that one of those did.
func (w *world) freeze(pid int) (thaw func()) {
	w.t.Helper()
	must(w.t, syscall.Kill(pid, syscall.SIGSTOP))
	eventually(w.t, "the process has stopped", func() bool {
		status, _ := (&process.Process{Pid: int32(pid)}).Status()
		return slices.Contains(status, process.Stop)
	})
	return func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
}

// lockedByOthers reports whether DuckDB would be refused the file for writing.
func lockedByOthers(t *testing.T, path string) bool {
	t.Helper()
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	must(t, syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock))
	return lock.Type != syscall.F_UNLCK
}

func alive(pid int) bool {
	if pid == 0 || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return false
	}
	// A dead process lingers until it is reaped, and its first thread may die before the others.
	p := &process.Process{Pid: int32(pid)}
	status, err := p.Status()
	threads, _ := p.NumThreads()
	return err == nil && (!slices.Contains(status, process.Zombie) || threads > 1)
}
