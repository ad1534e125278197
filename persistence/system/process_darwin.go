package system

import (
	"syscall"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// BrowserCommand opens the link that is appended to it.
var BrowserCommand = []string{"open"}

// childAttributes cannot have the kernel end the child. It exits when its link closes.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// Memory is a process's physical footprint. Its resident size would leave out the pages that macOS has compressed.
func Memory(pid int) int64 {
	memory, err := (&process.Process{Pid: int32(pid)}).MemoryInfoEx()
	if err != nil {
		return 0
	}
	return int64(memory.PhysFootprint)
}

// CurrentThread is the same for all threads, as none can be demoted.
func CurrentThread() int { return 0 }

// DemoteThread does nothing: macOS lets no thread lower another's class, so a stuck query keeps its share of the CPU.
func DemoteThread(int) bool { return false }

func peerCredentials(fd int) (pid, uid int, err error) {
	credentials, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	pid, err = unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return pid, int(credentials.Uid), err
}
