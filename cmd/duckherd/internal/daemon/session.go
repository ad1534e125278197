package daemon

import (
	"context"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/self"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

const (
	// lastWords is how long a stopping daemon waits for a client to read its answers.
	lastWords = 300 * time.Millisecond
	forever   = time.Duration(1<<63 - 1)
)

// session is an MCP session with its place in the tree.
type session struct {
	*mcp.Session
	conn *wire.Conn
	// joined is false for a client that came during the shutdown. Its every call is refused.
	joined bool
	leave  func()
}

func (d *Daemon) openSession(conn *wire.Conn, client *settings.Settings, forwarded bool) (*session, error) {
	file, releaseTools, err := d.openTools(client)
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn, Session: mcp.NewSession(conn, d.Herd, mcp.Options{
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
	s.joined, s.leave = joined, func() {
		releaseTools()
		leaveTree()
		if counted {
			d.sessions.RUnlock()
		}
	}
	return s, nil
}

// openTools returns a client's tools file, or nil if it has none.
func (d *Daemon) openTools(client *settings.Settings) (file *tools.File, release func(), err error) {
	if client.Tools == "" {
		return nil, func() {}, nil
	}
	// The file of a serve is checked against its mode and not the client's, even
	// on the daemon that a client has started in its place.
	mayWrite := client.ReadWrite || (client.SharesTools && (d.kind != Served || d.settings.ReadWrite))
	// The daemon's own file stays as last loaded, and a broken edit refuses no client.
	asIs := client.SharesTools || client == d.settings
	return d.library.Open(client.Tools, mayWrite, asIs)
}

// close stops what is left of a session, and hangs up once the client has its
// answers, or shortly after hurry is closed.
func (s *session) close(reason task.Reason, hurry <-chan struct{}) {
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
