// Package system is all that differs between Linux, macOS and Windows: files, locks, paths, processes,
// sockets and standard streams. No other package imports syscall.
//
// Each function means the same on every system. Its comment is in the file for Unix, and the one for
// Windows says only what is special there.
package system

import (
	"errors"
	"slices"
	"strings"
	"syscall"
)

// Signals that package os does not name. Windows sends only Terminate, when a console is closed or the user logs off.
const (
	Terminate  = syscall.SIGTERM
	HangUp     = syscall.SIGHUP
	BrokenPipe = syscall.SIGPIPE
)

// Failure is one cause of failure, as the errors by which this system reports it.
type Failure []syscall.Errno

// Caused reports whether it is the cause of an error.
func (f Failure) Caused(err error) bool {
	number, ok := errors.AsType[syscall.Errno](err)
	return ok && slices.Contains(f, number)
}

// IsNamedIn is Caused for a library that passes on errors only as text.
func (f Failure) IsNamedIn(text string) bool {
	return slices.ContainsFunc(f, func(number syscall.Errno) bool { return strings.Contains(text, number.Error()) })
}

// IsOwnError reports whether an error comes from a call to the system.
func IsOwnError(err error) bool {
	_, ok := errors.AsType[syscall.Errno](err)
	return ok
}

// control calls use with the descriptor or handle of a file or a socket, which stays open meanwhile.
func control(of syscall.Conn, use func(fd uintptr) error) error {
	raw, err := of.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = use(fd) }); closed != nil {
		return closed
	}
	return err
}
