package engine

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"time"

	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb"
	"github.com/duckherd/duckherd/persistence/engine/internal/trino"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
)

// Version returns the version of the DuckDB that is linked in.
func Version() string { return duck.Version() }

// shrinkAfter is how long after its last call an engine returns its free memory to the system.
const shrinkAfter = time.Second

// server serves one daemon over one link.
type server struct {
	link    system.Link
	sending sync.Mutex
	encoder link.Encoder

	backend backend.Backend
	jobs    sync.Map // op.ID → *backend.Job
	// work hands a job to an idle worker. There are as many workers as jobs have ever run at once.
	work     chan *backend.Job
	shrink   *time.Timer
	afterJob func()
}

// Serve runs the engine on the link that it inherited. It ends the process
// itself, because threads inside DuckDB cannot be made to return. It calls afterJob as each job ends.
func Serve(afterJob func()) error {
	// A service manager signals every process; the daemon decides when this one ends.
	signal.Ignore(os.Interrupt, system.Terminate, system.HangUp)

	conn, err := system.ParentLink()
	if err != nil {
		return fmt.Errorf("the engine can only be started by a daemon: %w", err)
	}

	s := &server{link: conn, work: make(chan *backend.Job), afterJob: afterJob}
	s.shrink = time.AfterFunc(shrinkAfter, s.shrinkIfIdle)
	for frames := link.NewDecoder(conn); ; {
		frame, err := frames.Next()
		if err != nil {
			os.Exit(0) // the daemon is gone: free the lock, whatever is running
		}
		s.dispatch(frame)
	}
}

// dispatch handles a frame. It never blocks, so that later frames and the end of the link are always noticed.
func (s *server) dispatch(frame link.Frame) {
	switch frame.Kind {
	case link.Open:
		go s.open(*frame.Config)
	case link.Run:
		s.start(backend.NewJob(frame.ID, *frame.Request, s))
	case link.Ping:
		go s.Send(link.Frame{Kind: link.Pong})
	case link.Close:
		go func() {
			s.backend.Close()
			os.Exit(0)
		}()
	default:
		if job, ok := s.jobs.Load(frame.ID); ok {
			job.(*backend.Job).Receive(frame)
		}
	}
}

func (s *server) open(config link.Config) {
	if crashes, err := system.OpenFile(config.CrashFile(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err == nil {
		_ = debug.SetCrashOutput(crashes, debug.CrashOptions{})
		_ = crashes.Close()
	}
	var open backend.Opener = duckdb.Open
	if trino.Serves(config.Database) {
		open = trino.Open
	}
	opened, warning := open(config, s)
	s.backend = opened
	s.Send(link.Frame{Kind: link.Ready, Text: warning})
}

func (s *server) start(job *backend.Job) {
	s.jobs.Store(job.ID, job)
	select {
	case s.work <- job:
	default:
		go func() {
			for ; ; job = <-s.work { // reusing a goroutine saves growing a new stack for each job
				s.serve(job)
			}
		}()
	}
}

func (s *server) serve(job *backend.Job) {
	defer s.afterJob()
	defer s.shrink.Reset(shrinkAfter)
	defer s.jobs.CompareAndDelete(job.ID, job)
	if refusal := s.backend.Capabilities().Refusal(job.Request); refusal != nil {
		job.Finish(backend.End{Error: refusal})
		return
	}
	s.backend.Serve(job)
}

func (s *server) shrinkIfIdle() {
	for range s.jobs.Range {
		return // a job is running, and its end resets the timer
	}
	debug.FreeOSMemory()
	duck.ReturnMemory()
}

// Send returns once the kernel has the frame, so the daemon reads it even if
// this process is killed the next instant.
func (s *server) Send(frame link.Frame) {
	s.sending.Lock()
	defer s.sending.Unlock()
	buffers := net.Buffers{s.encoder.Append(nil, frame), frame.Result}
	_, _ = buffers.WriteTo(s.link) // the reader notices a broken link
}

// Exit implements [backend.Daemon].
func (s *server) Exit(last link.Frame) {
	s.Send(last)
	os.Exit(1)
}
