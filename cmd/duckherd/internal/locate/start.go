package locate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/self"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/wire"
)

// DaemonCommand is the hidden command that runs a daemon in the background. It
// reads its settings from standard input, where no other user sees them, and
// closes its standard output once it listens, or writes there why not.
const DaemonCommand = "daemon"

func dialOrStart(ctx context.Context, s *settings.Settings) (system.Conn, error) {
	if s.Socket != "" {
		if conn, err := dial(s.Socket); !errors.Is(err, ErrNoDaemon) || !s.IsShared() {
			return conn, err
		}
	}
	home := HomeOf(s)
	for {
		if conn, err := home.dial(); !errors.Is(err, ErrNoDaemon) && !errors.Is(err, system.ErrBacklog) {
			return conn, err
		}
		started, err := home.start(ctx, s)
		if err != nil {
			return nil, err
		}
		if !started && pause(ctx) != nil {
			return nil, fmt.Errorf("a daemon holds %s but does not listen; its log is %s", home.lock(), home.Log())
		}
	}
}

// start starts the home's daemon, unless one is running or starting.
func (h Home) start(ctx context.Context, s *settings.Settings) (started bool, err error) {
	if err := h.Create(); err != nil {
		return false, err
	}
	starting, err := system.TryLockPath(h.File(layout.StartLock))
	if err == nil {
		defer starting.Close()
		var running *os.File
		running, err = system.TryLockPath(h.lock())
		_ = running.Close()
	}
	if errors.Is(err, system.ErrLocked) {
		return false, nil
	} else if err != nil {
		return false, err
	}

	log, err := system.OpenFile(h.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return false, err
	}
	defer log.Close()
	cmd, err := self.Command(h.work(), DaemonCommand)
	if err != nil {
		return false, err
	}
	cmd.Dir, cmd.Stdin, cmd.Stderr = "/", bytes.NewReader(wire.Marshal(s)), log
	system.Detach(cmd)
	report, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return false, fmt.Errorf("cannot start the daemon: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = report.Close() })()
	failure, _ := io.ReadAll(report)
	go func() { _ = cmd.Wait() }() // leaves no zombie behind a long-lived client
	if _, err := os.Lstat(h.address()); err != nil && len(failure) > 0 {
		return false, fmt.Errorf("the daemon could not start: %s", failure)
	}
	return ctx.Err() == nil, nil
}
