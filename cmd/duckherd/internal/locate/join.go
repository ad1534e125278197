package locate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/serve"
	"github.com/duckherd/duckherd/protocol/wire"
)

// JoinWait outlasts the slowest shutdown of a daemon that is in the way.
const JoinWait = 20 * time.Second

var errLeaving = errors.New("the daemon is shutting down")

// Member is a client of a database's daemon, and of each that follows it.
type Member struct {
	own *settings.Settings
	// id and pid say whom the member speaks for.
	id  string
	pid int
	// welcome is the last daemon's, and granted the settings in it. A daemon that
	// the member starts in that one's place gets the same sandbox from them.
	welcome control.Welcome
	granted atomic.Pointer[settings.Settings]
	warn    func(string)
	// replaced is set once the member has ended an older daemon. It does so once
	// only, so that it cannot fight another client that keeps starting one.
	replaced bool
}

// NewMember returns a client with these settings, that speaks for the process
// pid. Its user is told through warn of settings that have no effect.
func NewMember(own *settings.Settings, pid int, warn func(string)) *Member {
	m := &Member{own: own, id: string(task.NewID()), pid: pid, warn: warn}
	m.granted.Store(own)
	return m
}

// Granted returns the settings that the member has on its present daemon.
func (m *Member) Granted() *settings.Settings { return m.granted.Load() }

// Join returns an MCP connection, starting the file's daemon if there is none.
// It is the one way in for mcp and query. Calls to it must not overlap.
func (m *Member) Join(ctx context.Context, initialize json.RawMessage) (*net.UnixConn, error) {
	if m.welcome.Served {
		awaitRestart(ctx, m.Granted())
	}
	ctx, cancel := context.WithTimeout(ctx, JoinWait)
	defer cancel()
	for {
		conn, err := reach(ctx, m.Granted())
		if err != nil {
			return nil, err
		}
		if err = m.enter(ctx, conn, initialize); err == nil {
			return conn, nil
		}
		_ = conn.Close()
		if !errors.Is(err, errLeaving) || pause(ctx) != nil {
			return nil, err
		}
	}
}

// enter says hello on conn, and takes the settings that the daemon grants.
func (m *Member) enter(ctx context.Context, conn *net.UnixConn, initialize json.RawMessage) error {
	hello := control.Hello{
		Protocol: control.Protocol, Settings: wire.Marshal(m.own), Initialize: initialize, ClientID: m.id, ClientPID: m.pid,
		ToolsVersion: m.welcome.ToolsVersion,
	}
	if m.welcome.Settings != nil {
		hello.Granted = wire.Marshal(m.Granted())
	}
	welcome, err := greet(ctx, conn, hello)
	if err != nil {
		return err
	}
	granted, err := m.own.With(welcome.Settings) // an older daemon leaves out what it does not know
	if err != nil {
		return err
	}
	for _, warning := range welcome.Warnings {
		m.warn("warning: " + warning)
	}
	m.welcome = welcome
	m.granted.Store(granted)
	return m.checkVersion(ctx, conn)
}

// awaitRestart gives a service manager a moment to bring back a daemon that has
// gone, before a client starts one that would be in its way.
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

func greet(ctx context.Context, conn *net.UnixConn, hello control.Hello) (control.Welcome, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	pid, _ := serve.Peer(conn)
	welcome, err := control.Greet(conn, hello)
	refusal, refused := errors.AsType[*control.Refusal](err)
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("the daemon with pid %d %w: if it is frozen, end it with kill -9 %[1]d", pid, ErrSilent)
	case errors.Is(err, control.ErrGone), refused && refusal.Cause.Code == control.CodeDraining:
		err = errLeaving
	case refused && refusal.Cause.Code == jsonrpc2.CodeMethodNotFound:
		err = Incompatible(control.Status{PID: pid, Version: "unknown", Socket: conn.RemoteAddr().String()})
	}
	return welcome, err
}
