package browser

import "os/exec"

func startsGroup(*exec.Cmd) {}

// killGroup kills the first process. Firefox keeps the others in a job that ends with it.
func killGroup(cmd *exec.Cmd) { _ = cmd.Process.Kill() }
