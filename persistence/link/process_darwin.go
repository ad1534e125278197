package link

import "syscall"

// childAttributes keeps a terminal's Ctrl-C from the engine.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

// hastenExit has nothing to do where no thread is demoted.
func hastenExit(int) {}
