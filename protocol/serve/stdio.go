package serve

import (
	"context"
	"io"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/wire"
)

// Host is the program that started a private daemon, as its one client.
type Host struct {
	PID int
	In  io.Reader
	Out io.Writer
	// Gone is closed once nobody reads Out. Signalled is closed once the daemon gets a signal to end,
	// after which it does not wait for a slow reader.
	Gone, Signalled <-chan struct{}
}

// ServeStdio serves a host, and returns when the daemon has stopped. The end of the host's input starts the shutdown.
func (s *Server) ServeStdio(host Host, grant Grant) {
	var (
		d      = s.Daemon
		opened = make(chan struct{})
		client *session
	)
	conn := wire.NewConn(stdio{host.In, host.Out}, wire.MaxRequest, func(_ *wire.Conn, message wire.Message) {
		<-opened
		client.Handle(message)
	})
	client = s.open(conn, identity.Principal{PID: host.PID, Cwd: grant.Options.Tools.Dir}, grant)
	close(opened)
	go func() {
		select {
		case <-host.Gone:
		case <-conn.Broken():
		}
		client.stop(task.Cancelled)
		d.Shutdown()
	}()
	hurry := d.Stopped()
	select {
	case <-conn.InputEnded():
		hurry = host.Signalled // the next program in a pipeline may be slow to read
		s.drainInput(client)
		d.Shutdown()
	case <-d.Draining():
	}
	<-d.Stopped()
	client.close(task.ServerShutdown, hurry)
}

// drainInput gives the calls that were read before the input ended the drain time to finish. The
// shutdown waits for that, because it would refuse those that are still queued.
func (s *Server) drainInput(client *session) {
	d := s.Daemon
	ctx, cancel := context.WithTimeout(context.Background(), s.Drain)
	defer cancel()
	time.AfterFunc(s.Drain, func() {
		d.Shutdown()
		d.EndDrain()
	})
	select {
	case <-d.Opened():
		client.Drain(ctx, forever)
	case <-d.Draining():
	case <-ctx.Done():
	}
}

type stdio struct {
	io.Reader
	io.Writer
}

func (stdio) Close() error { return nil }
