package locate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/self"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/wire"
)

const (
	// JoinWait outlasts the slowest shutdown of a daemon that is in the way.
	JoinWait = 20 * time.Second
	// DaemonCommand is the hidden command that runs a daemon in the background.
	// It reads its settings from standard input, where no other user sees them,
	// and closes its standard output once it listens, or writes there why not.
	DaemonCommand = "daemon"
)

var errLeaving = errors.New("the daemon is shutting down")

// Join returns an MCP connection with the client's own settings, starting the
// file's daemon if there is none. It is the one way in for mcp and query.
func Join(ctx context.Context, s *settings.Settings, initialize json.RawMessage) (*net.UnixConn, control.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, JoinWait)
	defer cancel()
	for {
		conn, err := reach(ctx, s)
		if err != nil {
			return nil, control.Welcome{}, err
		}
		welcome, err := greet(ctx, conn, control.Hello{Protocol: control.Protocol, Settings: wire.Marshal(s), Initialize: initialize})
		if err == nil {
			return conn, welcome, nil
		}
		_ = conn.Close()
		if !errors.Is(err, errLeaving) || pause(ctx) != nil {
			return nil, welcome, err
		}
	}
}

// AwaitRestart gives a service manager a moment to bring back a daemon that has
// gone, before a client starts one that would be in its way.
func AwaitRestart(ctx context.Context, s *settings.Settings) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for pause(ctx) == nil {
		if d, err := Pick(ctx, s); err == nil {
			d.Close()
			return
		}
	}
}

func reach(ctx context.Context, s *settings.Settings) (*net.UnixConn, error) {
	if s.Socket != "" {
		if conn, err := dial(s.Socket); !errors.Is(err, ErrNoDaemon) || !s.IsFile() {
			return conn, err
		}
	}
	home := HomeOf(s)
	for {
		// A full backlog shows as EAGAIN.
		if conn, err := home.dial(); !errors.Is(err, ErrNoDaemon) && !errors.Is(err, syscall.EAGAIN) {
			return conn, err
		}
		started, err := home.start(ctx, s)
		if err != nil {
			return nil, err
		}
		if !started && pause(ctx) != nil {
			return nil, fmt.Errorf("a daemon holds %s but does not listen; its log is %s", home.lock().Path(), home.Log())
		}
	}
}

// start starts the home's daemon, unless one is there or on its way.
func (h Home) start(ctx context.Context, s *settings.Settings) (started bool, err error) {
	if err := h.Create(); err != nil {
		return false, err
	}
	starting, running := flock.New(h.file("start.lock")), h.lock()
	if locked, err := starting.TryLock(); !locked {
		return false, err
	}
	defer starting.Close()
	if locked, err := running.TryLock(); !locked {
		return false, err
	}
	if err := running.Unlock(); err != nil {
		return false, err
	}

	log, err := os.OpenFile(h.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return false, err
	}
	defer log.Close()
	cmd := self.Command(DaemonCommand)
	cmd.Dir, cmd.Stdin, cmd.Stderr = "/", bytes.NewReader(wire.Marshal(s)), log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // beyond the reach of the host's signals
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

// greet says hello, and reads not a byte past the answer.
func greet(ctx context.Context, conn *net.UnixConn, hello control.Hello) (control.Welcome, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	pid, _ := Peer(conn)
	_, err := fmt.Fprintf(conn, `{"jsonrpc":"2.0","id":0,"method":%q,"params":%s}`+"\n", control.HelloMethod, wire.Marshal(hello))
	var line []byte
	for next := []byte{0}; err == nil && next[0] != '\n'; line = append(line, next[0]) {
		_, err = conn.Read(next)
	}
	var answer struct {
		Result *control.Welcome
		Error  *jsonrpc2.Error
	}
	switch {
	case ctx.Err() != nil:
		return control.Welcome{}, fmt.Errorf("the daemon with pid %d %w: if it is frozen, end it with kill -9 %[1]d", pid, ErrSilent)
	case err != nil:
		return control.Welcome{}, errLeaving
	case json.Unmarshal(line, &answer) != nil || (answer.Result == nil && (answer.Error == nil || answer.Error.Code == jsonrpc2.CodeMethodNotFound)):
		return control.Welcome{}, Incompatible(control.Status{PID: pid, Version: "unknown", Socket: conn.RemoteAddr().String()})
	case answer.Result != nil:
		return *answer.Result, nil
	case answer.Error.Code == control.CodeDraining:
		return control.Welcome{}, errLeaving
	}
	return control.Welcome{}, errors.New(answer.Error.Message)
}
