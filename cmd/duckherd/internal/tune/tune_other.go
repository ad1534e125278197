//go:build !linux

package tune

import "os/exec"

func dropCodePages() {}

// StartUntuned starts another program. Only on Linux is there tuning for it to inherit.
func StartUntuned(program *exec.Cmd) error { return program.Start() }
