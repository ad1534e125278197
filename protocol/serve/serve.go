// Package serve connects clients to a daemon, on its standard streams and on
// its socket. It finds out who each caller is, opens a session for it, and
// decides when that session has ended.
package serve

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/mcp"
)

// Daemon is the running tree that clients are served by.
type Daemon interface {
	control.Daemon
	// Connect adds a caller to the tree. Once the daemon is shutting down, joined is
	// false, and the client's calls are refused.
	Connect(identity.Principal) (client Client, joined bool)
	// Admit returns the grant for a caller that sends no settings, and Welcome for one that sends a hello.
	Admit(identity.Principal) (Grant, error)
	Welcome(control.Hello) (Grant, control.Welcome, error)
	// Opened is closed once the first attempt to open the database has ended, and
	// OpenError says why it has never opened.
	Opened() <-chan struct{}
	OpenError() (locked bool, err error)
	// EndDrain cuts short the time that a shutdown gives running queries.
	EndDrain()
	Draining() <-chan struct{}
	Stopped() <-chan struct{}
}

// Client is a caller's actor in the supervision tree, which owns its open calls.
type Client interface {
	mcp.Client
	StopCalls(task.Reason)
	Leave()
}

// Grant is the settings that a caller's session runs with.
type Grant struct {
	Options mcp.Options
	// Release is called when its session has ended.
	Release func()
}

// Server serves one daemon. Its fields must all be set, and then left alone.
type Server struct {
	Daemon Daemon
	// Drain is how long a client that has ended its input has to get its answers.
	Drain time.Duration
	// ExitsWhenIdle says that the daemon ends by itself once it has no client.
	ExitsWhenIdle bool
	Log           *slog.Logger

	// peers has each *socketClient that has a session, and hadPeers says that there has been one.
	peers    sync.Map
	hadPeers atomic.Bool
	// sessions is held for reading by each session until it has sent its last
	// answer, so that Wait can wait for them all.
	sessions sync.RWMutex
}

// Wait returns once the daemon has stopped and every session has ended.
func (s *Server) Wait() {
	<-s.Daemon.Stopped()
	s.sessions.Lock() // and never unlocked
}
