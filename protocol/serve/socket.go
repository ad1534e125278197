package serve

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/wire"
)

// hangUpCheck is how often a client whose input has ended is checked for having gone.
const hangUpCheck = 10 * time.Millisecond

// socketClient is one connection. It serves control methods until its first
// MCP message or its hello, and from then on only MCP.
type socketClient struct {
	server  *Server
	socket  system.Conn
	caller  identity.Principal
	control control.Server

	// session is set by handle, which then closes opened.
	session *session
	opened  chan struct{}
	// noticed is closed once the database has opened, or the client has been told why not. It is nil without a hello.
	noticed chan struct{}
}

// ServeSocket serves this user's connections until the listener is closed.
// Those that it has accepted go on.
func (s *Server) ServeSocket(listener system.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			s.Log.Error("cannot accept a client", "error", err)
			time.Sleep(100 * time.Millisecond) // out of descriptors, most likely
			continue
		}
		go s.serveConn(conn)
	}
}

func (s *Server) serveConn(socket system.Conn) {
	pid, err := socket.Peer()
	if err != nil {
		s.Log.Warn("client refused", "error", err)
		_ = socket.Close()
		return
	}
	dir, _ := system.WorkingDir(pid) // it may have gone already
	caller := identity.Principal{ID: string(op.NewID()), PID: pid, Cwd: dir}
	c := &socketClient{server: s, socket: socket, caller: caller, opened: make(chan struct{})}
	c.control.Service = control.Service{Daemon: s.Daemon, Caller: caller, Reach: identity.Reach{Everywhere: true}}
	conn := wire.NewConn(socket, wire.MaxRequest, c.handle)
	select {
	case <-c.opened:
	case <-conn.InputEnded():
	}
	if c.session != nil {
		c.session.close(c.awaitEnd(c.session), s.Daemon.Stopped())
		s.peers.Delete(c)
		return
	}
	c.control.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), finalFlush)
	defer cancel()
	conn.Flush(ctx, conn.Mark())
	conn.Close()
}

func (c *socketClient) open(s *session) {
	c.session = s
	c.server.peers.Store(c, nil)
	c.server.hadPeers.Store(true)
	close(c.opened)
}

func (c *socketClient) handle(conn *wire.Conn, message wire.Message) {
	switch {
	case c.session != nil:
		c.session.Handle(message)
	case message.Method == control.HelloMethod && message.ID != "":
		if err := c.hello(conn, message); err != nil {
			conn.Reply(message.ID, nil, err)
		}
	case strings.HasPrefix(message.Method, control.Prefix) && message.ID != "":
		c.control.Handle(conn, message)
	default:
		grant, err := c.server.Daemon.Admit(c.caller)
		if err != nil {
			conn.Reply(message.ID, nil, err)
			return
		}
		c.open(c.server.open(conn, c.caller, grant))
		c.session.Handle(message)
	}
}

// awaitEnd waits for the session's end, and returns the reason with which to stop its remaining
// requests. A client that has only closed its input gets the drain time first; one that has gone does
// not.
func (c *socketClient) awaitEnd(s *session) task.Reason {
	select {
	case <-s.conn.InputEnded():
	case <-s.conn.Broken():
		return task.Cancelled
	case <-c.server.Daemon.Stopped():
		return task.ServerShutdown
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.server.Drain)
	defer cancel()
	for !c.socket.IsGone() {
		if s.Drain(ctx, hangUpCheck) || ctx.Err() != nil {
			c.awaitNotice(ctx)
			return task.ServerShutdown
		}
	}
	return task.Cancelled
}

// awaitNotice waits for noticeOpening, so that even a client that leaves at once learns of a bad setting.
func (c *socketClient) awaitNotice(ctx context.Context) {
	if c.noticed == nil {
		return
	}
	select {
	case <-c.noticed:
	case <-c.server.Daemon.Stopped():
	case <-ctx.Done():
	}
}
