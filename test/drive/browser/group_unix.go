//go:build unix

package browser

import (
	"os/exec"
	"syscall"
)

// startsGroup makes a command and the processes that it starts a group, for killGroup.
func startsGroup(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func killGroup(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
