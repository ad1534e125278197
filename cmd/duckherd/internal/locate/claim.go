package locate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/system"
)

// Claim is a daemon's ownership of its home folder. Any of its paths may be removed or taken over by a
// newer daemon, so it remembers which file each path named.
type Claim struct {
	home Home
	// work is kept open, so that no new folder can be given its inode.
	work *os.File

	mu       sync.Mutex
	lock     *os.File
	socket   *socket
	released bool
}

// Claim makes this process the home's only daemon, and removes what a crashed one left. If another
// daemon is still shutting down, it waits for that.
func (h Home) Claim(ctx context.Context) (*Claim, error) {
	if err := h.Create(); err != nil {
		return nil, err
	}
	c := &Claim{home: h}
	for {
		var err error
		if c.lock, err = system.TryLockPath(h.lock()); err == nil {
			break
		} else if !errors.Is(err, system.ErrLocked) {
			return nil, err
		}
		if daemon, err := h.Inspect(ctx); err == nil {
			daemon.Close()
			return nil, fmt.Errorf("%s is already served by the daemon with pid %d on %s. Use that one, "+
				"or end it with duckherd stop",
				daemon.Database, daemon.PID, daemon.Socket)
		}
		if err := pause(ctx); err != nil {
			return nil, fmt.Errorf("another daemon holds %s and does not answer", h.lock())
		}
	}
	h.sweep()
	go sweepAbandoned(filepath.Dir(string(h)))
	// The work folder is named by pid, so that an earlier daemon that is still ending cannot touch it.
	work := filepath.Join(h.work(), fmt.Sprint(os.Getpid()))
	err := os.MkdirAll(work, 0o700)
	if err == nil {
		c.work, err = system.Open(work)
	}
	if err != nil {
		return nil, errors.Join(err, c.lock.Close())
	}
	return c, nil
}

// Work is the folder for files that last only as long as the daemon.
func (c *Claim) Work() string { return c.work.Name() }

// Listen listens on path, or on the home's own socket if path is empty, and
// leaves the address in the home.
func (c *Claim) Listen(path string) (system.Listener, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	socket, err := c.home.listen(path)
	if err != nil {
		return nil, err
	}
	c.socket = socket
	return socket.listener, nil
}

// Socket is the path on which the daemon listens.
func (c *Claim) Socket() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.socket.path
}

// Intact reports whether the work folder, the lock and the socket are all still in place.
func (c *Claim) Intact() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hasWork() && c.hasLock() && c.hasSocket()
}

func (c *Claim) hasWork() bool { return stillAt(c.Work(), c.work.Stat) }
func (c *Claim) hasLock() bool { return stillAt(c.lock.Name(), c.lock.Stat) }

func (c *Claim) hasSocket() bool {
	address, _ := system.ReadAddress(c.home.address())
	return address == c.socket.path && c.socket.inPlace()
}

// stillAt reports whether path names the file that stat describes.
func stillAt(path string, stat func() (os.FileInfo, error)) bool {
	ours, err := stat()
	found, foundErr := os.Stat(path)
	return err == nil && foundErr == nil && os.SameFile(ours, found)
}

// Restore puts back a lock or a socket that was removed. It returns a new listener if the old one can
// no longer be reached. It fails if the work folder has gone, or if another daemon has taken the lock.
func (c *Claim) Restore() (system.Listener, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.released {
		return nil, nil
	}
	if !c.hasWork() {
		return nil, fmt.Errorf("%s was removed or replaced", c.Work())
	}
	if !c.hasLock() {
		lock, err := system.TryLockPath(c.home.lock())
		if err != nil {
			return nil, fmt.Errorf("%s was replaced, and cannot be locked: %w", c.home.lock(), err)
		}
		_ = c.lock.Close()
		c.lock = lock
	}
	if c.socket.inPlace() {
		return nil, c.home.publish(c.socket.path)
	}
	c.socket.close()
	socket, err := c.home.listen(c.socket.asked)
	if err != nil {
		return nil, err
	}
	c.socket = socket
	return socket.listener, nil
}

// Release stops listening, and removes the files that are still the daemon's.
func (c *Claim) Release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.released = true
	if c.socket != nil {
		c.socket.close()
	}
	_, _ = c.work.Close(), os.RemoveAll(c.Work())
	if c.hasLock() {
		c.home.sweep()
	}
	_ = c.lock.Close()
	if c.home.isPrivate() {
		_ = os.RemoveAll(string(c.home))
	}
}

func (h Home) isPrivate() bool {
	return strings.HasPrefix(filepath.Base(string(h)), layout.PrivateHomePrefix)
}

func (h Home) sweep() {
	if socket, err := h.socket(); err == nil {
		_ = os.Remove(socket)
	}
	_ = os.Remove(h.address())
	_ = os.RemoveAll(h.work())
}

// sweepAbandoned removes the homes of private daemons that crashed. A daemon takes the lock before it
// creates its work folder, so a work folder without a held lock means that the daemon is dead.
func sweepAbandoned(stateDir string) {
	for _, h := range homesIn(stateDir) {
		if _, err := os.Stat(h.work()); err != nil || !h.isPrivate() {
			continue
		}
		if lock, err := system.TryLockPath(h.lock()); err == nil {
			h.sweep()
			_, _ = lock.Close(), os.RemoveAll(string(h))
		}
	}
}
