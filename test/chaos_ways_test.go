package test

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/test/drive"
)

// dialer connects a client. It panics if it cannot, as it runs off the test's goroutine.
type dialer func() connection

type connection struct {
	*drive.Client
	// hangUp drops the connection abruptly.
	hangUp func()
	// rest, if set, closes the idle sockets that a burst of calls has left.
	rest func()
	// unordered says that a call may overtake an earlier one, as each has a socket of its own.
	unordered bool
}

func (w *world) viaStdio(flags ...string) dialer {
	return func() connection {
		process, err := drive.Start(w.command(append(append([]string{"mcp"}, chaosFlags()...), flags...)...))
		if err != nil {
			panic(err)
		}
		return connection{Client: process.Client, hangUp: process.Kill}
	}
}

func (w *world) viaSocket() dialer {
	socket := w.daemon().Socket
	return func() connection {
		conn, err := system.Dial(socket)
		if err != nil {
			panic(err)
		}
		return connection{Client: drive.NewClient(conn, conn), hangUp: func() { _ = conn.Close() }}
	}
}

func (m *team) viaHTTP(user string) dialer {
	token := m.token(user, "writer")
	return func() connection {
		bridge := drive.NewBridge(m.url+"/mcp", token)
		return connection{Client: bridge.Client, rest: bridge.Rest, unordered: true, hangUp: bridge.Leave}
	}
}

// unwanted marks the SQL that the overseer rejects.
const unwanted = " -- unwanted"

// oversee acts as the person who approves and rejects the supervised client's writes.
func (n *nemesis) oversee(acting *sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		acting.Wait()
		close(done)
	}()
	for {
		n.decide()
		select {
		case <-done:
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// decide answers every write that is waiting.
func (n *nemesis) decide() {
	ask(n.world.stateDir(), func(daemon control.Client, ctx context.Context) (waiting control.Waiting, err error) {
		waiting, err = daemon.Waiting(ctx)
		for _, write := range waiting.Writes {
			decision := control.Decision{
				Prefix: string(write.ID), Question: write.Question, Approve: !strings.Contains(write.SQL, unwanted),
			}
			if _, err := daemon.Decide(ctx, decision); err == nil { // the call may have ended, or its daemon
				n.history.count("decisions")
			}
		}
		return waiting, err
	})
}

func (p *chaosClient) beRejected() {
	row := p.history.newRow()
	p.history.promise(row, absent)
	if answer := p.await(p.sql(p.insert(row)+unwanted, ample), "Rejected"); answer.Error == nil &&
		!bytes.Contains(answer.Line, []byte(`"isError":true`)) {
		p.history.fault("a write that was never approved gave %.400s", answer.Line)
	}
}
