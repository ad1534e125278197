package locate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/duckherd/duckherd/persistence/system"
)

// ErrNoDaemon says that nothing listens where a daemon was looked for.
var ErrNoDaemon = errors.New("no daemon is running")

// socket is a listener and its socket file.
type socket struct {
	listener system.Listener
	// asked is the path of --socket, or empty for the home's own.
	asked, path string
	file        system.Info
	// lock is held while a socket outside the home is in use. A refused connection is no proof that a
	// socket is dead, because macOS also refuses when the backlog is full.
	lock *os.File
}

func (h Home) listen(asked string) (_ *socket, err error) {
	s := &socket{asked: asked, path: asked}
	if asked == "" {
		s.path, err = h.socket()
		_ = os.Remove(s.path) // we hold the home's lock, so anything there is stale
	} else {
		err = os.MkdirAll(filepath.Dir(asked), 0o700)
	}
	if err != nil {
		return nil, err
	}
	if len(s.path) > system.MaxSocketPath {
		return nil, fmt.Errorf("--socket %s is too long: a socket's path holds at most %d bytes",
			s.path, system.MaxSocketPath)
	}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if asked != "" {
		if err := s.takePath(); err != nil {
			return nil, err
		}
	}
	if s.listener, err = system.Listen(s.path); err != nil {
		return nil, err
	}
	if s.file, err = system.Stat(s.path); err != nil {
		return nil, err
	}
	return s, h.publish(s.path)
}

// takePath locks the path of --socket, and removes what a dead daemon left there.
func (s *socket) takePath() error {
	lock, err := system.TryLockPath(s.path + ".lock")
	if err != nil && !errors.Is(err, system.ErrLocked) {
		return err
	}
	if err != nil || !stillAt(lock.Name(), lock.Stat) { // its previous holder may have just removed the file
		_ = lock.Close()
		return socketInUse(s.path)
	}
	s.lock = lock
	return removeStale(s.path)
}

func socketInUse(path string) error {
	return fmt.Errorf("--socket %s is in use by another daemon: choose another path, "+
		"or end that one with duckherd stop", path)
}

// publish leaves the socket's address in the home.
func (h Home) publish(path string) error {
	if address, _ := system.ReadAddress(h.address()); address == path {
		return nil
	}
	return system.WriteAddress(h.address(), path)
}

func (s *socket) inPlace() bool {
	return stillAt(s.path, func() (os.FileInfo, error) { return s.file.FileInfo, nil })
}

func (s *socket) close() {
	if s.inPlace() {
		_ = os.Remove(s.path)
	}
	if s.listener != nil {
		_ = s.listener.Close()
	}
	if s.lock != nil {
		if stillAt(s.lock.Name(), s.lock.Stat) {
			_ = os.Remove(s.lock.Name())
		}
		_ = s.lock.Close()
	}
	s.file, s.lock = system.Info{}, nil
}

func removeStale(path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil && !system.IsSocket(path) {
		return fmt.Errorf("--socket %s exists and is not a socket", path)
	}
	conn, err := dial(path)
	if errors.Is(err, ErrNoDaemon) {
		return os.Remove(path)
	} else if err == nil {
		_ = conn.Close()
	}
	return socketInUse(path)
}

// dial connects to a daemon of this user's.
func dial(path string) (system.Conn, error) {
	if len(path) > system.MaxSocketPath {
		return nil, fmt.Errorf("%w on %s, which is too long for a socket", ErrNoDaemon, path)
	}
	conn, err := system.Dial(path)
	if errors.Is(err, system.ErrNoListener) {
		return nil, fmt.Errorf("%w on %s", ErrNoDaemon, path)
	} else if err != nil {
		return nil, err
	}
	if _, err := conn.Peer(); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return conn, nil
}

func (h Home) dial() (system.Conn, error) {
	path, err := system.ReadAddress(h.address())
	if err != nil {
		return nil, ErrNoDaemon
	}
	return dial(path)
}
