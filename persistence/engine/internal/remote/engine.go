// Package remote is the engine of a Trino cluster. It answers the frames that
// DuckDB's engine does, and opens no database: each call owns one remote query
// at a time, whose rows go through the same encoder and the same deliveries.
package remote

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/kept"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/trino"
)

// signInWait bounds what a silent cluster adds to the engine's start.
const signInWait = 2 * time.Second

// Engine serves one daemon. Its exported fields are set before its first frame.
type Engine struct {
	// Send returns once the daemon is sure to get the frame.
	Send func(link.Frame)
	// Exit sends a last frame, and ends the process.
	Exit func(link.Frame)

	config   link.Config
	cluster  *trino.Cluster
	kept     *kept.Store
	calls    sync.Map // task.ID → *call
	sessions sync.Map // task.ID → *trino.Session
}

// Receive takes a frame from the daemon. It never blocks.
func (e *Engine) Receive(frame link.Frame) {
	switch frame.Kind {
	case link.Open:
		go e.open(*frame.Config)
	case link.Run:
		c := e.newCall(frame.ID, *frame.Query)
		e.calls.Store(c.id, c)
		go func() {
			defer e.calls.CompareAndDelete(c.id, c)
			c.serve()
		}()
	case link.Ping:
		go e.Send(link.Frame{Kind: link.Pong})
	case link.Close:
		go func() {
			e.cluster.Close()
			os.Exit(0)
		}()
	default:
		if c, ok := e.calls.Load(frame.ID); ok {
			c.(*call).receive(frame)
		}
	}
}

func (e *Engine) open(config link.Config) {
	cluster, err := trino.Open(config.Database, config.LedgerDir)
	if err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), signInWait)
		defer cancel()
		err = cluster.SignIn(ctx)
	}
	if err != nil {
		e.Exit(link.Frame{Kind: link.OpenFailed, Mistake: mistakeOf(err)})
	}
	e.config, e.cluster, e.kept = config, cluster, kept.Open(config)
	go cluster.Sweep()
	e.Send(link.Frame{Kind: link.Ready})
}

func (e *Engine) session(query task.Query) *trino.Session {
	if s, ok := e.sessions.Load(query.Session); ok {
		return s.(*trino.Session)
	}
	return e.cluster.NewSession()
}
