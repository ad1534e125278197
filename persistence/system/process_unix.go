//go:build unix

package system

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// linkFD is a child's end of its link. It is not stdout, to which DuckDB may print.
const linkFD = 3

type socketLink struct{ *net.UnixConn }

// LeftUnread relies on the kernel, which resets a socket that is closed with input unread.
func (socketLink) LeftUnread(end error) bool { return errors.Is(end, unix.ECONNRESET) }

func linkOf(file *os.File) (Link, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if socket, ok := conn.(*net.UnixConn); ok {
		return socketLink{socket}, nil
	}
	return nil, fmt.Errorf("its link is no local socket: %w", cmp.Or(err, os.ErrInvalid))
}

// StartChild starts a process that a terminal's Ctrl-C does not reach, and that ends with this one. On
// Linux it ends with the calling thread, to which the goroutine must stay locked.
func StartChild(cmd *exec.Cmd) (Link, error) {
	syscall.ForkLock.RLock()
	pair, pairErr := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	lone, loneErr := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if pairErr != nil {
		pair = [2]int{-1, -1}
	}
	ours, theirs, unusable := ownSocket(pair[0]), ownSocket(pair[1]), ownSocket(lone)
	syscall.ForkLock.RUnlock()
	defer theirs.Close()
	defer unusable.Close()
	if err := errors.Join(pairErr, loneErr); err != nil {
		_ = ours.Close()
		return nil, err
	}
	link, err := linkOf(ours)
	if err != nil {
		return nil, err
	}
	// SQL that names /dev/stdin or /dev/stdout must fail, as it does on a socket that is connected to nothing.
	// On /dev/null it would find no rows, or lose them, without a word.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = unusable, unusable, unusable
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirs}, childAttributes()
	if err := cmd.Start(); err != nil {
		_ = link.Close()
		return nil, err
	}
	return link, nil
}

// ownSocket keeps a descriptor from children. It returns nil for -1.
func ownSocket(fd int) *os.File {
	unix.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "socket")
}

// ParentLink returns the child's end of the link that [StartChild] has made.
func ParentLink() (Link, error) { return linkOf(os.NewFile(linkFD, "link")) }

// Detach makes a command outlive this process, whatever happens to its terminal or its process group.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// WasKilled reports whether a process was ended by force, and did not exit or crash by itself.
func WasKilled(state *os.ProcessState) bool {
	status := state.Sys().(syscall.WaitStatus)
	return status.Signaled() && status.Signal() == unix.SIGKILL
}

// Exists reports whether a process is still there.
func Exists(pid int) bool { return unix.Kill(pid, 0) == nil }

// KillCommand is what a person types to end a process by force.
func KillCommand(pid int) string { return fmt.Sprintf("kill -9 %d", pid) }

// CPUTime is how much this process has used.
func CPUTime() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // it fails only on a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
