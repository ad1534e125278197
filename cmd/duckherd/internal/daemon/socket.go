package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/wire"
)

// hangUpCheck is how often a client whose input has ended is checked for having gone.
const hangUpCheck = 10 * time.Millisecond

// socketClient is one connection. It serves control methods until its first
// MCP message or its hello, and from then on only MCP.
type socketClient struct {
	daemon *Daemon
	socket *net.UnixConn
	pid    int

	// session is touched only by handle, which passes it on through opened.
	session *session
	opened  chan *session
}

func (d *Daemon) serveSocket(socket *net.UnixConn) {
	pid, err := locate.Peer(socket)
	if err != nil {
		d.log.Warn("client refused", "error", err)
		_ = socket.Close()
		return
	}
	c := &socketClient{daemon: d, socket: socket, pid: pid, opened: make(chan *session, 1)}
	conn := wire.NewConn(socket, wire.MaxRequest, c.handle)
	select {
	case s := <-c.opened:
		d.closeSession(s, c.awaitEnd(s), d.Stopped())
	case <-conn.InputEnded():
		if len(c.opened) > 0 {
			s := <-c.opened
			d.closeSession(s, c.awaitEnd(s), d.Stopped())
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), lastWords)
		defer cancel()
		conn.Flush(ctx, conn.Mark())
		conn.Close()
	}
}

func (c *socketClient) handle(conn *wire.Conn, message wire.Message) {
	d := c.daemon
	switch {
	case c.session != nil:
		c.session.Handle(message)
	case message.Method == control.HelloMethod && message.ID != "":
		c.hello(conn, message)
	case strings.HasPrefix(message.Method, control.Prefix) && message.ID != "":
		(&control.Server{Backend: d.Herd, Status: d.status}).Handle(conn, message)
	default:
		s, _, err := d.openSession(conn, c.directSettings(), false)
		if err != nil {
			conn.Reply(message.ID, nil, err)
			return
		}
		c.session = s
		c.opened <- s
		s.Handle(message)
	}
}

// directSettings are those of a client that speaks MCP straight on the socket.
func (c *socketClient) directSettings() *settings.Settings {
	if c.daemon.kind == Served {
		return c.daemon.settings
	}
	s := settings.Default()
	var err error
	if s.Dir, err = locate.WorkingDir(c.pid); err != nil {
		s.Dir = "/"
	}
	return s
}

func (c *socketClient) hello(conn *wire.Conn, message wire.Message) {
	d := c.daemon
	var (
		hello   control.Hello
		joining settings.Settings
	)
	if json.Unmarshal(message.Params, &hello) != nil || hello.Protocol != control.Protocol || json.Unmarshal(hello.Settings, &joining) != nil {
		conn.Reply(message.ID, nil, locate.Incompatible(d.status()))
		return
	}
	granted, warnings, err := d.settings.Join(joining, d.kind == Served)
	if err != nil {
		conn.Reply(message.ID, nil, err)
		return
	}
	s, joined, err := d.openSession(conn, &granted, true)
	if err == nil && !joined {
		s.leave()
		err = errDraining
	}
	if conn.Reply(message.ID, wire.Marshal(control.Welcome{Settings: wire.Marshal(granted), Served: d.kind == Served, Warnings: warnings}), err); err != nil {
		return
	}
	if hello.Initialize != nil {
		s.Resume(hello.Initialize)
	}
	c.session = s
	c.opened <- s
	go func() {
		select {
		case <-d.Opened():
			if locked, err := d.OpenError(); err != nil {
				conn.Notify(control.NoticeMethod, control.Notice{Message: err.Error(), Broken: !locked})
			}
		case <-conn.Broken():
		}
	}()
}

// awaitEnd returns why the session's remaining requests must stop. A client
// that has only ended its input gets the drain; one that has gone gets none.
func (c *socketClient) awaitEnd(s *session) task.Reason {
	select {
	case <-s.conn.InputEnded():
	case <-s.conn.Broken():
		return task.Cancelled
	case <-c.daemon.Stopped():
		return task.ServerShutdown
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.daemon.settings.Drain)
	defer cancel()
	for !c.gone() {
		if s.Drain(ctx, hangUpCheck) || ctx.Err() != nil {
			return task.ServerShutdown
		}
	}
	return task.Cancelled
}

// gone tells a closed socket from a half-closed one, on which writing still works.
func (c *socketClient) gone() bool {
	raw, err := c.socket.SyscallConn()
	if err != nil {
		return true
	}
	// Not socket.Write, which would wait behind a write that the client is not reading.
	if controlErr := raw.Control(func(fd uintptr) { _, err = syscall.Write(int(fd), nil) }); controlErr != nil {
		return true
	}
	return err != nil && !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EINTR)
}
