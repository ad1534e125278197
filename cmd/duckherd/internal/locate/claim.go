package locate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Claim makes this process the home's one daemon, and sweeps away what a
// crashed one left. It waits for a daemon that is on its way out.
func (h Home) Claim(ctx context.Context) (release func(), err error) {
	if err := h.Create(); err != nil {
		return nil, err
	}
	lock := h.lock()
	for {
		if locked, err := lock.TryLock(); err != nil {
			return nil, err
		} else if locked {
			break
		}
		if daemon, err := h.Inspect(ctx); err == nil {
			daemon.Close()
			return nil, fmt.Errorf("%s is already served by the daemon with pid %d on %s. Use that one, or end it with duckherd stop",
				daemon.Database, daemon.PID, daemon.Socket)
		}
		if err := pause(ctx); err != nil {
			return nil, fmt.Errorf("another daemon holds %s and does not answer", lock.Path())
		}
	}
	h.sweep()
	go sweepAbandoned(filepath.Dir(string(h)))
	return func() {
		h.sweep()
		if h.isPrivate() {
			_ = os.RemoveAll(string(h))
		}
		_ = lock.Unlock()
	}, os.MkdirAll(h.Work(), 0o700)
}

func (h Home) isPrivate() bool { return strings.HasPrefix(filepath.Base(string(h)), privatePrefix) }

func (h Home) sweep() {
	if socket, err := h.socket(); err == nil {
		_ = os.Remove(socket)
	}
	_ = os.Remove(h.address())
	_ = os.RemoveAll(h.Work())
}

// sweepAbandoned removes the homes of private daemons that crashed. One that
// has a work folder has been locked, so if it is not now, its daemon is dead.
func sweepAbandoned(stateDir string) {
	for _, h := range homesIn(stateDir) {
		if _, err := os.Stat(h.Work()); err != nil || !h.isPrivate() {
			continue
		}
		lock := h.lock()
		if locked, _ := lock.TryLock(); locked {
			h.sweep()
			_ = os.RemoveAll(string(h))
			_ = lock.Unlock()
		}
	}
}
