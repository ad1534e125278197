package engine

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/database"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/hint"
	"github.com/duckherd/duckherd/persistence/engine/internal/kept"
	"github.com/duckherd/duckherd/persistence/engine/internal/remote"
	"github.com/duckherd/duckherd/persistence/engine/internal/session"
	"github.com/duckherd/duckherd/persistence/engine/internal/threads"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/trino"
)

// Version returns the version of the DuckDB that is linked in.
func Version() string { return duck.Version() }

// restAfter is how long after its last call an engine gives its free memory back.
const restAfter = time.Second

// server serves one daemon over one link.
type server struct {
	link    net.Conn
	sending sync.Mutex

	engine  session.Engine
	calls   sync.Map // task.ID → *call
	threads threads.Tracker
	// work reaches the idle workers, of which there are as many as calls have run at once.
	work chan *call
	rest *time.Timer
}

// call is a call that is running, and its threads.
type call struct {
	*session.Call
	id      task.ID
	threads *threads.Call
}

// Serve runs the engine on the link that it inherited. It ends the process
// itself, because threads inside DuckDB cannot be made to return.
func Serve() error {
	// A service manager signals every process; the daemon decides when this one ends.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)

	file := os.NewFile(link.EngineFD, "link")
	conn, err := net.FileConn(file)
	if err != nil {
		return fmt.Errorf("the engine can only be started by a daemon: %w", err)
	}
	_ = file.Close()

	s := &server{link: conn, work: make(chan *call)}
	s.rest = time.AfterFunc(restAfter, s.shrinkIfIdle)
	s.engine.Send, s.engine.Exit = s.send, s.exit
	dispatch := s.dispatch
	for reader := bufio.NewReaderSize(conn, 64<<10); ; {
		frame, err := link.ReadFrame(reader)
		if err != nil {
			os.Exit(0) // the daemon is gone: free the lock, whatever is running
		}
		if frame.Kind == link.Open && trino.IsName(frame.Config.Database) {
			dispatch = (&remote.Engine{Send: s.send, Exit: s.exit}).Receive
		}
		dispatch(frame)
	}
}

// dispatch never blocks, so that every frame and the link's end are heard.
func (s *server) dispatch(frame link.Frame) {
	switch frame.Kind {
	case link.Open:
		go s.open(*frame.Config)
	case link.Run:
		s.run(frame.ID, *frame.Query)
	case link.Ping:
		go s.send(link.Frame{Kind: link.Pong})
	case link.Demote:
		if c, ok := s.calls.Load(frame.ID); ok {
			go c.(*call).threads.Demote(s.engine.DB)
		}
	case link.Close:
		go func() {
			s.threads.Close()
			s.engine.CloseSessions()
			s.engine.DB.Close()
			os.Exit(0)
		}()
	default:
		if c, ok := s.calls.Load(frame.ID); ok {
			c.(*call).Receive(frame)
		}
	}
}

func (s *server) run(id task.ID, query task.Query) {
	c := &call{Call: s.engine.NewCall(id, query), id: id, threads: s.threads.NewCall(query.Yields)}
	s.calls.Store(id, c)
	select {
	case s.work <- c:
	default:
		go s.workOn(c)
	}
}

// workOn runs one call after another, which spares each the growing of a stack.
func (s *server) workOn(c *call) {
	for ; ; c = <-s.work {
		demoted := c.threads.Run(c.Run)
		s.rest.Reset(restAfter)
		if s.calls.CompareAndDelete(c.id, c); demoted {
			return
		}
	}
}

func (s *server) shrinkIfIdle() {
	for range s.calls.Range {
		return // its end sets the timer again
	}
	debug.FreeOSMemory()
	duck.ReturnMemory()
}

func (s *server) open(config link.Config) {
	if crashes, err := os.Create(config.CrashFile()); err == nil {
		_ = debug.SetCrashOutput(crashes, debug.CrashOptions{})
		_ = crashes.Close()
	}
	db, err := database.Open(config, s.send)
	if err == nil {
		s.engine.Changes, err = db.TrackChanges()
	}
	if err != nil {
		failure := link.Frame{Kind: link.OpenFailed, Mistake: hint.Mistake(err)}
		if db == nil && duck.AsError(err).Cause == duck.Locked {
			failure.Kind = link.Locked
		}
		failure.Mistake.Message = task.Redact(failure.Mistake.Message)
		s.exit(failure)
	}
	s.engine.DB, s.engine.Kept = db, kept.Open(config)
	s.send(link.Frame{Kind: link.Ready, Text: db.NotRestored})
}

// send returns once the kernel has the frame, so the daemon reads it even if
// this process is killed the next instant.
func (s *server) send(frame link.Frame) {
	buffers := net.Buffers{frame.AppendHead(nil), frame.Result}
	s.sending.Lock()
	defer s.sending.Unlock()
	_, _ = buffers.WriteTo(s.link) // the reader notices a broken link
}

func (s *server) exit(lastWords link.Frame) {
	s.send(lastWords)
	os.Exit(1)
}
