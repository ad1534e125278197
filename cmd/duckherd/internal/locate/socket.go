package locate

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

// ErrNoDaemon says that nothing listens where a daemon was looked for.
var ErrNoDaemon = errors.New("no daemon is running")

// Listen listens on path, or on the home's own socket if path is empty, and
// leaves the address in the home.
func (h Home) Listen(path string) (*net.UnixListener, error) {
	var err error
	if path == "" {
		path, err = h.socket()
	} else {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return nil, err
	}
	if len(path) > maxSocketPath {
		return nil, fmt.Errorf("--socket %s is too long: a socket's path holds at most %d bytes", path, maxSocketPath)
	}
	// Without the lock, two daemons could each find the socket stale, and the
	// second remove the first's.
	folder := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if folder.Lock() == nil {
		defer folder.Close()
	}
	if err := removeStale(path); err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Chmod(path, 0o600), os.Symlink(path, h.address())); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func removeStale(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil && info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("--socket %s exists and is not a socket", path)
	}
	conn, err := dial(path)
	if errors.Is(err, ErrNoDaemon) {
		return os.Remove(path)
	} else if err == nil {
		_ = conn.Close()
	}
	return fmt.Errorf("--socket %s is in use by another daemon: choose another path, or end that one with duckherd stop", path)
}

// dial connects to a daemon of this user's.
func dial(path string) (*net.UnixConn, error) {
	if len(path) > maxSocketPath {
		return nil, fmt.Errorf("%w on %s, which is too long for a socket", ErrNoDaemon, path)
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("%w on %s", ErrNoDaemon, path)
	} else if err != nil {
		return nil, err
	}
	if _, err := Peer(conn); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return conn, nil
}

func (h Home) dial() (*net.UnixConn, error) {
	path, err := os.Readlink(h.address())
	if err != nil {
		return nil, ErrNoDaemon
	}
	return dial(path)
}

// Peer returns the pid at the other end, unless that is another user's.
func Peer(conn *net.UnixConn) (pid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var uid int
	if controlErr := raw.Control(func(fd uintptr) { pid, uid, err = peerCredentials(int(fd)) }); controlErr != nil {
		return 0, controlErr
	}
	if err == nil && uid != os.Geteuid() {
		err = fmt.Errorf("the other end belongs to the user with id %d", uid)
	}
	return pid, err
}
