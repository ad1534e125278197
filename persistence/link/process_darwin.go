package link

import (
	"syscall"

	"github.com/shirou/gopsutil/v4/process"
)

// childAttributes keeps a terminal's Ctrl-C from the engine.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

func residentBytes(pid int) int64 {
	memory, err := (&process.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0
	}
	return int64(memory.RSS)
}
