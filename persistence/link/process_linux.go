package link

import "syscall"

// childAttributes keeps a terminal's Ctrl-C from the engine, and has the
// kernel end it with the daemon even if it is frozen.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
