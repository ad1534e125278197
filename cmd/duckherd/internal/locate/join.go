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

	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/wire"
)

// JoinWait outlasts the slowest shutdown of a daemon that is in the way.
const JoinWait = 20 * time.Second

var errLeaving = errors.New("the daemon is shutting down")

// Member is a client of a database's daemon, and of each that follows it.
type Member struct {
	own *settings.Settings
	// welcome is the last daemon's, and granted the settings in it. A daemon that
	// the member starts in that one's place gets the same sandbox from them.
	welcome control.Welcome
	granted atomic.Pointer[settings.Settings]
	warn    func(string)
}

// NewMember returns a client with these settings, whose user is told through
// warn of those that have no effect.
func NewMember(own *settings.Settings, warn func(string)) *Member {
	m := &Member{own: own, warn: warn}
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
	hello := control.Hello{Protocol: control.Protocol, Settings: wire.Marshal(m.own), Granted: m.welcome.Settings, Initialize: initialize}
	for {
		conn, err := reach(ctx, m.Granted())
		if err != nil {
			return nil, err
		}
		welcome, err := greet(ctx, conn, hello)
		if err == nil {
			return conn, m.accept(welcome)
		}
		_ = conn.Close()
		if !errors.Is(err, errLeaving) || pause(ctx) != nil {
			return nil, err
		}
	}
}

func (m *Member) accept(welcome control.Welcome) error {
	for _, warning := range welcome.Warnings {
		m.warn("warning: " + warning)
	}
	var granted settings.Settings
	if err := json.Unmarshal(welcome.Settings, &granted); err != nil {
		return err
	}
	m.welcome = welcome
	m.granted.Store(&granted)
	return nil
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
	case json.Unmarshal(line, &answer) == nil && answer.Result != nil:
		return *answer.Result, nil
	case answer.Error == nil || answer.Error.Code == jsonrpc2.CodeMethodNotFound:
		return control.Welcome{}, Incompatible(control.Status{PID: pid, Version: "unknown", Socket: conn.RemoteAddr().String()})
	case answer.Error.Code == control.CodeDraining:
		return control.Welcome{}, errLeaving
	}
	return control.Welcome{}, errors.New(answer.Error.Message)
}
