// Package forward is the client's side of a daemon's socket. A [Forwarder] passes a host's MCP
// messages to the daemon, and a [Client] makes calls of its own through one. The forwarder parses just
// enough of each line to know which requests are open. If the daemon dies, it can then report their
// true outcomes, and start another daemon.
//
// That is why the forwarder stays on the path of every call. If it handed its
// descriptors to the daemon, nobody would know which calls to answer after a crash.
package forward

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/wire"
)

// Join connects to the daemon. It is given the parameters of the session's
// initialize, once there has been one.
type Join func(ctx context.Context, initialize json.RawMessage) (system.Conn, error)

// Forwarder serves one host.
type Forwarder struct {
	join   Join
	notice func(control.Notice)

	// write sends the host a line, if it is not nil.
	write func(line []byte, flush bool) error

	// sending is held while a line is passed on, which may include starting a daemon.
	sending        sync.Mutex
	link           atomic.Pointer[link]
	initialize     json.RawMessage
	batches, ended bool
	// joinError is why the last attempt to join a daemon failed. It is returned again until retryAt.
	joinError error
	retryAt   time.Time

	// relays counts the relay goroutines. Each ends once its daemon's requests are answered or sent again.
	relays sync.WaitGroup
}

// Start joins the daemon. Notices from it go to notice.
func Start(out io.Writer, join Join, notice func(control.Notice)) (*Forwarder, error) {
	host := &lineWriter{out: bufio.NewWriterSize(out, 32<<10)}
	f := &Forwarder{join: join, notice: notice, write: host.write}
	return f, f.connect(context.Background())
}

func (f *Forwarder) connect(ctx context.Context) error {
	began := time.Now()
	if began.Before(f.retryAt) {
		return f.joinError
	}
	conn, err := f.join(ctx, f.initialize)
	if err != nil {
		// Requests that queued up during this attempt get the same error, without another slow attempt each.
		f.joinError, f.retryAt = err, time.Now().Add(min(time.Since(began), time.Second))
		return err
	}
	l := newLink(conn, f.ping)
	f.link.Store(l)
	f.relays.Go(func() { f.relay(l) })
	return nil
}

// Forward passes on the host's lines until its input ends.
func (f *Forwarder) Forward(in io.Reader) {
	for lines := wire.NewLineReader(in, wire.MaxRequest); ; {
		line, err := lines.Next()
		if errors.Is(err, wire.ErrTooLong) {
			_ = f.write(wire.ErrorResponse("", wire.Invalid(err.Error())), true)
			continue
		} else if err != nil {
			return
		}
		f.send(line, !lines.More(), true)
	}
}

// Rejoin joins a new daemon if the last one has gone, so that an idle host still gets notifications.
func (f *Forwarder) Rejoin() {
	f.sending.Lock()
	defer f.sending.Unlock()
	if !f.ended && f.initialize != nil && !f.link.Load().expect(nil, nil) {
		_ = f.connect(context.Background()) // the next request tries again, and says why not
	}
}

// Finish tells the daemon that the input has ended, and returns when it has
// answered all that it was sent, or has failed to within limit.
func (f *Forwarder) Finish(limit time.Duration) {
	f.sending.Lock()
	f.ended = true
	l := f.link.Load()
	l.finishing.Store(true)
	defer time.AfterFunc(limit, l.conn.abandon).Stop()
	_ = l.out.Flush() // relay notices a dead daemon
	_ = l.conn.CloseWrite()
	f.sending.Unlock()
	f.relays.Wait()
}

// send passes on a line. If repeat is set and the daemon dies, a request that runs no SQL is sent once
// more to the next daemon, instead of failing.
func (f *Forwarder) send(line []byte, flush, repeat bool) {
	messages, isBatch := wire.Parse(line)
	f.sending.Lock()
	defer f.sending.Unlock()
	if flush {
		defer func() { _ = f.link.Load().out.Flush() }() // relay notices a dead daemon
	}
	if first := messages[0]; isBatch && !f.batches {
		_ = f.write(wire.ErrorResponse("", wire.NoBatches), true)
		return
	} else if !isBatch && (first.Fault != nil || (first.IsRequest() && f.link.Load().isOpen(first.ID))) {
		_ = f.write(wire.ErrorResponse(first.ID, cmp.Or(first.Fault, wire.IDInUse)), true)
		return
	}
	requests := requestsIn(messages, isBatch)
	if f.ended {
		f.fail(requests, task.ServerShutdown, nil)
		return
	}
	if repeat && !isBatch && requests != nil {
		requests[0].line = bytes.Clone(line)
	}
	for !f.link.Load().expect(messages, requests) {
		if requests == nil {
			return // no daemon is started for a notification
		}
		if err := f.connect(context.Background()); err != nil {
			f.fail(requests, task.ServerRestart, err)
			return
		}
	}
	if ok, batches := mcp.Handshake(messages[0]); ok {
		f.initialize, f.batches = messages[0].Params, batches
	}
	f.link.Load().write(line)
}

// inject sends the forwarder's own lines, which are not tracked as open requests.
func (f *Forwarder) inject(l *link, lines ...[]byte) {
	f.sending.Lock()
	defer f.sending.Unlock()
	for _, line := range lines {
		l.write(line)
	}
	_ = l.out.Flush() // relay notices a dead daemon
}

// ping asks a silent daemon for a sign of life.
func (f *Forwarder) ping(l *link) { f.inject(l, wire.Request(ownID, "ping", nil)) }

// ownID is the id of the forwarder's own pings.
const ownID wire.ID = `"` + control.Prefix + `alive"`

// lineWriter writes whole lines for several goroutines.
type lineWriter struct {
	mu  sync.Mutex
	out *bufio.Writer
}

func (w *lineWriter) write(line []byte, flush bool) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if line != nil {
		_, _ = w.out.Write(line) // the error is kept for the next write
		err = w.out.WriteByte('\n')
	}
	if flush {
		err = w.out.Flush()
	}
	return err
}
