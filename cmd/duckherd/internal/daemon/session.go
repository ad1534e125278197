package daemon

import (
	"context"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/self"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

const (
	// lastWords is how long a stopping daemon waits for a client to read its answers.
	lastWords = 300 * time.Millisecond
	forever   = time.Duration(1<<63 - 1)
)

var errDraining = &jsonrpc2.Error{Code: control.CodeDraining, Message: "the daemon is shutting down"}

// session is an MCP session with its place in the tree.
type session struct {
	*mcp.Session
	conn  *wire.Conn
	leave func()
}

// openSession gives a client its session. A client that comes during the
// shutdown gets one too, in which every call is refused, but joined is false.
func (d *Daemon) openSession(conn *wire.Conn, client *settings.Settings, forwarded bool) (s *session, joined bool, err error) {
	var (
		file         *tools.File
		releaseTools = func() {}
	)
	if client.Tools != "" {
		shared := client.SharesTools || client == d.settings // already checked against the daemon's mode
		if file, releaseTools, err = d.library.Open(client.Tools, client.ReadWrite || (client.SharesTools && (d.kind != Served || d.settings.ReadWrite)), shared); err != nil {
			return nil, false, err
		}
	}
	s = &session{conn: conn, Session: mcp.NewSession(conn, d.Herd, mcp.Options{
		Tools: tools.NewBox(tools.Settings{
			ReadWrite: client.ReadWrite, InMemory: d.settings.Database == link.InMemory, NoSQL: client.NoSQL,
			MaxRows: client.MaxRows, MaxChars: client.MaxChars, Dir: client.Dir,
		}, file),
		Timeout: client.QueryTimeout, TimeoutGiven: client.Gave("query-timeout"), MaxTimeout: client.MaxTimeout,
		TaskAfter: client.TaskAfter, TaskTTL: d.settings.TaskTTL,
		Forwarded: forwarded, Version: self.Version(), Log: d.log,
	})}
	counted := d.sessions.TryRLock()
	leaveTree, joined := d.Join(s.Name)
	s.leave = func() {
		releaseTools()
		if leaveTree(); counted {
			d.sessions.RUnlock()
		}
	}
	return s, joined, nil
}

// closeSession stops what is left of a session, and hangs up once the client
// has its answers, or shortly after hurry is closed.
func (d *Daemon) closeSession(s *session, reason task.Reason, hurry <-chan struct{}) {
	defer s.leave()
	defer s.conn.Close()
	s.Stop(reason)

	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	go func() {
		select {
		case <-hurry:
			time.AfterFunc(lastWords, giveUp)
		case <-ctx.Done():
		}
	}()
	s.Drain(ctx, forever)
	s.conn.Flush(ctx, s.conn.Mark())
}
