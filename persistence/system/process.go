package system

import (
	"io"
	"os"
	"syscall"
)

// Link is one end of the connection between a process and the child that [StartChild] has started.
// What one end has written can be read by the other even after the writer's death.
type Link interface {
	io.ReadWriteCloser
	// LeftUnread reports whether the other end went away without reading all that it was sent. It takes
	// the error that ended reading.
	LeftUnread(end error) bool
}

// ThreadState is one sample of a thread.
type ThreadState struct {
	Running bool
	Sleeps  int
}

// ExitStatus is the status that a shell would report for a process that has ended.
func ExitStatus(state *os.ProcessState) int {
	const signalled = 128
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return signalled + int(status.Signal())
	}
	return state.ExitCode()
}
