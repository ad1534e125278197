package system

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// RunningBinary leads to this process's binary, whatever has become of its name.
const RunningBinary = "/proc/self/exe"

// BrowserCommand opens the link that is appended to it.
var BrowserCommand = []string{"xdg-open"}

// childAttributes has the kernel end the child with its parent, even if it is frozen.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// WorkingDir returns the working directory of one of this user's processes.
func WorkingDir(pid int) (string, error) { return os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid)) }

// Memory is how many bytes a process takes, or 0 if that cannot be read. Here it is the resident size.
func Memory(pid int) int64 {
	memory, err := (&process.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0
	}
	return int64(memory.RSS)
}

// HastenExit helps a killed process to die. On a busy machine a demoted thread
// is the last to run, and so is left to free all the memory on next to no CPU.
// Each step needs a right or a kernel that may be lacking, and is then skipped.
func HastenExit(pid int) {
	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, entry := range entries {
		thread, _ := strconv.Atoi(entry.Name())
		if attributes, err := unix.SchedGetAttr(thread, 0); err == nil && attributes.Policy == unix.SCHED_IDLE {
			attributes.Policy = unix.SCHED_NORMAL
			_ = unix.SchedSetAttr(thread, attributes, 0)
		}
	}
	if fd, err := unix.PidfdOpen(pid, 0); err == nil {
		_, _, _ = unix.Syscall(unix.SYS_PROCESS_MRELEASE, uintptr(fd), 0, 0)
		_ = unix.Close(fd)
	}
}

// CurrentThread identifies the calling thread.
func CurrentThread() int { return unix.Gettid() }

// DemoteThread leaves a thread only the CPU that no other wants. It reports whether the system allowed it.
func DemoteThread(thread int) bool {
	return unix.SchedSetAttr(thread, &unix.SchedAttr{Policy: unix.SCHED_IDLE}, 0) == nil
}

// LowerThread leaves a thread a tenth of its weight, which is still enough to hear an
// interrupt soon. It reports whether the system allowed it.
func LowerThread(thread int) bool {
	attributes, err := unix.SchedGetAttr(thread, 0)
	return err == nil && unix.Setpriority(unix.PRIO_PROCESS, thread, int(attributes.Nice)+10) == nil
}

// Threads samples the threads of this process.
func Threads() map[int]ThreadState {
	entries, _ := os.ReadDir("/proc/self/task") // without it there are no samples
	states := make(map[int]ThreadState, len(entries))
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry.Name())
		status, _ := os.ReadFile("/proc/self/task/" + entry.Name() + "/status")
		_, sleeps, _ := strings.Cut(string(status), "\nvoluntary_ctxt_switches:")
		s := ThreadState{Running: strings.Contains(string(status), "\nState:\tR")}
		if _, err := fmt.Sscan(sleeps, &s.Sleeps); err == nil {
			states[id] = s
		}
	}
	return states
}

func peerCredentials(fd int) (pid, uid int, err error) {
	credentials, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return int(credentials.Pid), int(credentials.Uid), nil
}
