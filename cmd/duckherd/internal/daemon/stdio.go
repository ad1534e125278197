package daemon

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/host"
	"github.com/duckherd/duckherd/protocol/wire"
)

// stillFlowing is how soon after one answer the next must come for the end of
// input to go on admitting the calls that were piped in before it.
const stillFlowing = 100 * time.Millisecond

// ServeStdio serves a private daemon's own client, and returns when the daemon
// has stopped. The end of the client's input sends the poison pill.
func (d *Daemon) ServeStdio() error {
	opened := make(chan struct{})
	var s *session
	conn := wire.NewConn(stdio{os.Stdin, os.Stdout}, wire.MaxRequest, func(_ *wire.Conn, message wire.Message) {
		<-opened
		if s != nil {
			s.Handle(message)
		}
	})
	s, err := d.openSession(conn, d.settings, false)
	close(opened)
	if err != nil {
		d.Shutdown()
		return err
	}
	go func() {
		select {
		case <-host.Gone():
		case <-conn.Broken():
		}
		s.Stop(task.Cancelled)
		d.Shutdown()
	}()
	hurry := d.Stopped()
	select {
	case <-conn.InputEnded():
		hurry = d.signalled // the end of a pipeline may take its time to read
		d.drainInput(s)
		d.Shutdown()
	case <-d.Draining():
	}
	<-d.Stopped()
	s.close(task.ServerShutdown, hurry)
	return nil
}

// drainInput starts the drain's clock, but holds the pill back while quick
// calls keep finishing, since it would refuse those still queued behind them.
func (d *Daemon) drainInput(s *session) {
	ctx, cancel := context.WithTimeout(context.Background(), d.settings.Drain)
	defer cancel()
	time.AfterFunc(d.settings.Drain, func() {
		d.Shutdown()
		d.EndDrain()
	})
	select {
	case <-d.Opened():
		s.Drain(ctx, stillFlowing)
	case <-d.Draining():
	case <-ctx.Done():
	}
}

type stdio struct {
	io.Reader
	io.Writer
}

func (stdio) Close() error { return nil }
