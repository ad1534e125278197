// Package host is a process's ties to the program that started it: its
// standard streams, and the signals that ask it to end.
package host

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Stdin returns standard input, set up so that one thread serves both
// directions. Forwarding is all waiting, and waking a second thread for each
// line costs more than the line does.
func Stdin() *os.File {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 { // a terminal is shared with the shell
		return os.Stdin
	}
	// One socket may serve as both, and then output would not block either.
	if out, err := os.Stdout.Stat(); err != nil || os.SameFile(info, out) || syscall.SetNonblock(syscall.Stdin, true) != nil {
		return os.Stdin
	}
	runtime.GOMAXPROCS(1)
	return os.NewFile(uintptr(syscall.Stdin), "stdin")
}

// Gone returns a channel that is closed once nobody reads standard output. That
// tells a host that has died from one that has only ended its input.
func Gone() <-chan struct{} {
	gone := make(chan struct{})
	go func() {
		stdout := []unix.PollFd{{Fd: int32(unix.Stdout)}} // errors and hang-ups are reported unasked
		for {
			if _, err := unix.Poll(stdout, -1); !errors.Is(err, unix.EINTR) {
				break
			}
		}
		if stdout[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			close(gone)
		}
	}()
	return gone
}
