package locate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/redact"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/control"
)

// statusWait is how long a daemon has to answer a status request.
const statusWait = 3 * time.Second

// ErrSilent says that a daemon accepted the connection but did not answer.
var ErrSilent = errors.New("does not answer")

// Daemon is a control connection to a daemon, with that daemon's status.
type Daemon struct {
	Client control.Client
	control.Status
	// OnClose, if set, stops a daemon that was started for this connection.
	OnClose func()
}

// Close hangs up.
func (d Daemon) Close() {
	d.Client.Close()
	if d.OnClose != nil {
		d.OnClose()
	}
}

// Inspect connects to the home's daemon.
func (h Home) Inspect(ctx context.Context) (Daemon, error) {
	conn, err := h.dial()
	if err != nil {
		return Daemon{}, err
	}
	return inspect(ctx, conn)
}

func inspect(ctx context.Context, conn system.Conn) (d Daemon, err error) {
	ctx, cancel := context.WithTimeout(ctx, statusWait)
	defer cancel()
	pid, _ := conn.Peer()
	d.Client = control.NewClient(conn)
	if d.Status, err = d.Client.Status(ctx); err == nil {
		return d, nil
	}
	d.Close()
	if errors.Is(err, control.ErrGone) {
		return d, ErrNoDaemon
	}
	return d, fmt.Errorf("the daemon with pid %d on %s %w as duckherd does: "+
		"if it is frozen or of another version, end it with %s", pid, conn.RemoteAddr(), ErrSilent,
		system.KillCommand(pid))
}

// All connects to every daemon of the state folder. The error names those that listen but do not answer.
func All(ctx context.Context, stateDir string) ([]Daemon, error) {
	homes := homesIn(stateDir)
	found, errs := make([]Daemon, len(homes)), make([]error, len(homes))
	var asking sync.WaitGroup
	for i, h := range homes {
		asking.Go(func() { found[i], errs[i] = h.Inspect(ctx) })
	}
	asking.Wait()
	var daemons []Daemon
	for i, d := range found {
		// A crashed daemon's address may lead to a socket that another daemon now uses, so skip duplicates.
		if errs[i] == nil && !slices.ContainsFunc(daemons, func(other Daemon) bool { return other.PID == d.PID }) {
			daemons = append(daemons, d)
		} else if errors.Is(errs[i], ErrNoDaemon) {
			errs[i] = nil
		}
	}
	return daemons, errors.Join(errs...)
}

// Pick connects to the daemon that --socket or --db-path names, or else to the
// only one running. It starts none.
func Pick(ctx context.Context, s *settings.Settings) (Daemon, error) {
	if s.Socket != "" {
		return pickBySocket(ctx, s)
	}
	if s.Gave("db-path") {
		if d, err := HomeOf(s).Inspect(ctx); !errors.Is(err, ErrNoDaemon) {
			return d, err
		}
	}
	daemons, err := All(ctx, s.StateDir)
	if s.Gave("db-path") {
		daemons = slices.DeleteFunc(daemons, func(d Daemon) bool { return d.Database != redact.Text(s.Database) })
		err = nil // it does not matter if another database's daemon fails to answer
	}
	switch {
	case err != nil:
		return Daemon{}, err
	case len(daemons) == 1:
		return daemons[0], nil
	case len(daemons) == 0 && s.Gave("db-path"):
		return Daemon{}, fmt.Errorf("%w for %s. duckherd status lists those that are",
			ErrNoDaemon, redact.Text(s.Database))
	case len(daemons) == 0:
		return Daemon{}, fmt.Errorf("%w. duckherd mcp, query and serve start one", ErrNoDaemon)
	}
	var candidates strings.Builder
	for _, d := range daemons {
		fmt.Fprintf(&candidates, "\n  %s (pid %d)\n      --socket %s", d.Database, d.PID, d.Socket)
	}
	return Daemon{}, fmt.Errorf("%d daemons are running; choose one with --db-path or --socket:%s",
		len(daemons), &candidates)
}

func pickBySocket(ctx context.Context, s *settings.Settings) (Daemon, error) {
	conn, err := dial(s.Socket)
	if err != nil {
		return Daemon{}, err
	}
	d, err := inspect(ctx, conn)
	if named := redact.Text(s.Database); err == nil && s.Gave("db-path") && d.Database != named {
		d.Close()
		return Daemon{}, fmt.Errorf("the daemon on %s serves %s, not %s: give only one of --socket and --db-path",
			s.Socket, d.Database, named)
	}
	return d, err
}
