//go:build unix

package system

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

// PollsPipes says that waiting for a pipe takes no thread, so that a process can do with one.
const PollsPipes = true

// NoReader is how writing to a pipe fails once nobody reads it.
var NoReader = Failure{unix.EPIPE}

// PolledStdin returns standard input in non-blocking mode, or nil if it must stay as it is.
func PolledStdin() *os.File {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return nil // a terminal's mode is shared with the shell
	}
	// If input and output are the same socket, output would become non-blocking too.
	if out, err := os.Stdout.Stat(); err != nil || os.SameFile(info, out) || unix.SetNonblock(unix.Stdin, true) != nil {
		return nil
	}
	return os.NewFile(uintptr(unix.Stdin), "stdin")
}

// AwaitNoReader returns true once nobody reads standard output, or false if that cannot be told.
func AwaitNoReader() bool {
	// macOS reports only the events that are asked for, and POLLHUP there also fires when input arrives.
	// So a second poll, for writing, confirms the hang-up.
	for pollStdout(unix.POLLHUP, -1)&unix.POLLNVAL == 0 {
		if pollStdout(unix.POLLOUT, 0)&(unix.POLLERR|unix.POLLHUP) != 0 {
			return true
		}
		time.Sleep(100 * time.Millisecond)
	}
	return false
}

// pollStdout returns the events of standard output, having waited up to timeout milliseconds for one.
func pollStdout(events int16, timeout int) int16 {
	stdout := []unix.PollFd{{Fd: int32(unix.Stdout), Events: events}}
	for {
		if _, err := unix.Poll(stdout, timeout); !errors.Is(err, unix.EINTR) {
			return stdout[0].Revents
		}
	}
}

// FailBackgroundReads makes a read from the terminal fail in the background, and not suspend the process.
func FailBackgroundReads() { signal.Ignore(unix.SIGTTIN) }

// EnableEscapes has a terminal obey escape sequences, and reports whether it does.
func EnableEscapes(*os.File) bool { return true }
