//go:build unix

package system

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// MaxSocketPath is what fits in a socket address on both Linux and macOS.
const MaxSocketPath = 103

// Refused is how connecting fails where nothing listens.
var Refused = Failure{unix.ECONNREFUSED}

// Listen makes a socket that only this user can reach. Nothing may be at its path.
func Listen(path string) (Listener, error) {
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	l.SetUnlinkOnClose(false)
	return listener{l}, nil
}

// IsSocket reports whether [Listen] may have made the file at a path.
func IsSocket(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}

// Dial connects to a socket. Nothing may be sent before [Conn.Peer] has said whose it is.
func Dial(path string) (Conn, error) {
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	switch {
	case errors.Is(err, fs.ErrNotExist), Refused.Caused(err):
		return nil, ErrNoListener
	case errors.Is(err, unix.EAGAIN):
		return nil, ErrBacklog
	case err != nil:
		return nil, err
	}
	return &conn{UnixConn: socket}, nil
}

type listener struct{ *net.UnixListener }

func (l listener) Accept() (Conn, error) {
	socket, err := l.AcceptUnix()
	if err != nil {
		return nil, err
	}
	return &conn{UnixConn: socket}, nil
}

type conn struct {
	*net.UnixConn
	shut atomic.Bool
}

func (c *conn) Peer() (pid int, err error) {
	var uid int
	err = control(c, func(fd uintptr) (err error) {
		pid, uid, err = peerCredentials(int(fd))
		return err
	})
	if err == nil && uid != os.Geteuid() {
		err = fmt.Errorf("the other end belongs to the user with id %d", uid)
	}
	return pid, err
}

func (c *conn) IsGone() bool {
	// Not c.Write, which would wait behind a write that the other end is not reading.
	err := control(c, func(fd uintptr) error {
		_, err := unix.Write(int(fd), nil)
		return err
	})
	return err != nil && !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR)
}

func (c *conn) CloseRead() error {
	c.shut.Store(true)
	return c.UnixConn.CloseRead()
}

// KeptInput is false on macOS after CloseRead, which discards what has just arrived.
func (c *conn) KeptInput() bool { return runtime.GOOS == "linux" || !c.shut.Load() }
