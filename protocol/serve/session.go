package serve

import (
	"context"
	"time"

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
	*mcp.Session
	conn *wire.Conn
	// client is nil for a caller that came during the shutdown. Its every call is refused.
	client  Client
	release func()
}

func (s *Server) open(conn *wire.Conn, caller task.Principal, grant Grant) *session {
	opened := &session{conn: conn, release: grant.Release}
	if s.sessions.TryRLock() {
		opened.release = func() {
			grant.Release()
			s.sessions.RUnlock()
		}
	}
	var backend mcp.Backend = s.Daemon
	if client, ok := s.Connect(caller); ok {
		opened.client, backend = client, client
	}
	opened.Session = mcp.NewSession(conn, backend, grant.Options)
	return opened
}

// stop stops the client's open calls, and the requests that run no query.
func (s *session) stop(reason task.Reason) {
	if s.client != nil {
		s.client.StopCalls(reason)
	}
	s.Stop(reason)
}

// close stops what is left of a session, and hangs up once the client has its
// answers, or shortly after hurry is closed.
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
	if s.client != nil {
		s.client.Leave()
	}
	s.release()
}
