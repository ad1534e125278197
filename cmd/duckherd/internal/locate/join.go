package locate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/self"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/wire"
)

// JoinWait bounds joining a daemon. It is longer than the slowest shutdown of a previous one.
const JoinWait = 20 * time.Second

var errLeaving = errors.New("the daemon is shutting down")

// Member is a client of a database's daemon. It keeps its identity and settings from one daemon to the next.
type Member struct {
	own *settings.Settings
	// id and pid identify the client to the daemon.
	id  string
	pid int
	// welcome is the last daemon's answer to our hello, and granted holds the settings in it. If the
	// member has to start a new daemon it uses those, so that the sandbox stays the same.
	welcome control.Welcome
	granted atomic.Pointer[settings.Settings]
	warn    func(string)
}

// NewMember returns a client with these settings, on behalf of the process pid. warn is called for
// each setting that has no effect.
func NewMember(own *settings.Settings, pid int, warn func(string)) *Member {
	m := &Member{own: own, id: string(op.NewID()), pid: pid, warn: warn}
	m.granted.Store(own)
	return m
}

// Granted returns the settings that the member has on its present daemon.
func (m *Member) Granted() *settings.Settings { return m.granted.Load() }

// Join returns an MCP connection, and starts the database's daemon if there is none. Calls to it must not overlap.
func (m *Member) Join(ctx context.Context, initialize json.RawMessage) (system.Conn, error) {
	if m.welcome.Served {
		awaitRestart(ctx, m.Granted())
	}
	ctx, cancel := context.WithTimeout(ctx, JoinWait)
	defer cancel()
	// At most one outdated daemon is replaced. If the next is of another version too, then so is the
	// binary on disk, and replacing it would loop.
	for mayReplace := true; ; {
		conn, err := dialOrStart(ctx, m.Granted())
		if err != nil {
			return nil, err
		}
		err = m.enter(ctx, conn, initialize)
		if err == nil {
			return conn, nil
		}
		if _, refused := errors.AsType[*control.Refusal](err); refused {
			err = m.explainRefusal(ctx, conn, err, mayReplace)
			mayReplace = false
		}
		_ = conn.Close()
		if !errors.Is(err, errLeaving) || pause(ctx) != nil {
			return nil, err
		}
	}
}

// explainRefusal checks whether the daemon that refused a hello is of another version. It returns
// errLeaving if that daemon has been stopped, so that the caller can try again.
func (m *Member) explainRefusal(ctx context.Context, conn system.Conn, refusal error, mayReplace bool) error {
	d, err := inspect(ctx, conn)
	if err == nil {
		defer d.Close()
		if mayReplace && m.Granted().IsShared() {
			err = d.StopIfOutdated(ctx, m.warn)
		} else {
			err = d.CheckVersion()
		}
	}
	if errors.Is(err, ErrNoDaemon) {
		return errLeaving
	}
	return cmp.Or(err, refusal)
}

// enter says hello on conn, and takes the settings that the daemon grants.
func (m *Member) enter(ctx context.Context, conn system.Conn, initialize json.RawMessage) error {
	hello := control.Hello{
		Protocol: control.Protocol, Version: self.Version(), Settings: wire.Marshal(m.own), Initialize: initialize,
		ClientID: m.id, ClientPID: m.pid, ToolsVersion: m.welcome.ToolsVersion,
	}
	if m.welcome.Settings != nil {
		hello.Granted = wire.Marshal(m.Granted())
	}
	welcome, err := greet(ctx, conn, hello)
	if err != nil {
		return err
	}
	granted := new(settings.Settings)
	if err := json.Unmarshal(welcome.Settings, granted); err != nil {
		return err
	}
	for _, warning := range welcome.Warnings {
		m.warn("warning: " + warning)
	}
	m.welcome = welcome
	m.granted.Store(granted)
	return nil
}

// awaitRestart gives a service manager a moment to restart a serve that has gone. A daemon that the
// client started itself would block that restart.
func awaitRestart(ctx context.Context, s *settings.Settings) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for pause(ctx) == nil {
		if d, err := Pick(ctx, s); err == nil {
			d.Close()
			return
		}
	}
}

func greet(ctx context.Context, conn system.Conn, hello control.Hello) (control.Welcome, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	pid, _ := conn.Peer()
	welcome, err := control.Greet(conn, hello)
	refusal, refused := errors.AsType[*control.Refusal](err)
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("the daemon with pid %d %w: if it is frozen, end it with %s", pid, ErrSilent,
			system.KillCommand(pid))
	case errors.Is(err, control.ErrGone), refused && refusal.Cause.Code == control.CodeDraining:
		err = errLeaving
	case refused && refusal.Cause.Code == jsonrpc2.CodeMethodNotFound:
		err = otherVersion(control.Status{PID: pid, Version: "unknown", Socket: conn.RemoteAddr().String()})
	}
	return welcome, err
}
