package serve

import (
	"context"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/wire"
)

const (
	// finalFlush is how long a stopping daemon waits for a client to read its answers.
	finalFlush = 300 * time.Millisecond
	forever    = time.Duration(1<<63 - 1)
)

// session is an MCP session on a connection.
type session struct {
	*mcp.Stream
	conn   *wire.Conn
	client Client
	// joined is false for a caller that came during the shutdown.
	joined  bool
	release func()
}

func (s *Server) open(conn *wire.Conn, caller identity.Principal, grant Grant) *session {
	opened := &session{conn: conn, release: grant.Release}
	if s.sessions.TryRLock() {
		opened.release = func() {
			grant.Release()
			s.sessions.RUnlock()
		}
	}
	opened.client, opened.joined = s.Daemon.Connect(caller)
	opened.Stream = mcp.NewStream(conn, opened.client, grant.Options)
	return opened
}

// stop stops the client's open calls, and the requests that run no query.
func (s *session) stop(reason task.Reason) {
	s.client.StopCalls(reason)
	s.Stop(reason)
}

// close stops a session's remaining requests. It hangs up once the client has read the answers, or
// shortly after hurry is closed.
func (s *session) close(reason task.Reason, hurry <-chan struct{}) {
	s.stop(reason)

	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	go func() {
		select {
		case <-hurry:
			time.AfterFunc(finalFlush, giveUp)
		case <-ctx.Done():
		}
	}()
	s.Drain(ctx, forever)
	s.conn.Flush(ctx, s.conn.Mark())
	s.conn.Close()
	s.client.Leave()
	s.release()
}
