package link

import (
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// childAttributes keeps a terminal's Ctrl-C from the engine, and has the
// kernel end it with the daemon even if it is frozen.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// hastenExit helps a killed engine to die. On a busy machine a demoted thread
// is the last to run, and so is left to free all the memory on next to no CPU.
// Each step needs a right or a kernel that may be lacking, and is then skipped.
func hastenExit(pid int) {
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
