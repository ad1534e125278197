package link

import (
	"fmt"
	"os"
	"syscall"
)

// childAttributes keeps a terminal's Ctrl-C from the engine, and has the
// kernel end it with the daemon even if it is frozen.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func residentBytes(pid int) int64 {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0
	}
	var virtual, resident int64
	_, _ = fmt.Sscan(string(statm), &virtual, &resident)
	return resident * int64(os.Getpagesize())
}
