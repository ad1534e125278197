//go:build !linux

package system

import (
	"os"
	"path/filepath"

	"github.com/shirou/gopsutil/v4/process"
)

// RunningBinary leads nowhere.
const RunningBinary = ""

// SyncData makes a file's content durable.
func SyncData(file *os.File) error { return file.Sync() }

// CopyInKernel copies nothing, as only Linux can.
func CopyInKernel(_, _ *os.File, _, _ int64) (copied int64) { return 0 }

// WorkingDir returns the working directory of one of this user's processes.
func WorkingDir(pid int) (string, error) {
	dir, err := (&process.Process{Pid: int32(pid)}).Cwd()
	if dir == "" {
		return "", err
	}
	return filepath.Clean(dir), err
}

// HastenExit has nothing to do where a demoted thread does not hold up its process's end.
func HastenExit(int) {}

// LowerThread does nothing, as only Linux shares a CPU between threads by their weights.
func LowerThread(int) bool { return false }

// Threads returns none, as only Linux tells how often a thread has slept.
func Threads() map[int]ThreadState { return nil }
