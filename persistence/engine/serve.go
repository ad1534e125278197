package engine

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/link"
)

// Version returns the version of the DuckDB that is linked in.
func Version() string { return mapping.LibraryVersion() }

// engine serves one daemon over one link.
type engine struct {
	link    net.Conn
	sending sync.Mutex

	db    *instance
	calls sync.Map // task.ID → *call
	// work reaches the idle workers, of which there are as many as calls have run at once.
	work chan *call
	// commits is held for reading by each commit, so that an exit can wait for them.
	commits sync.RWMutex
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

	e := &engine{link: conn, work: make(chan *call)}
	for reader := bufio.NewReaderSize(conn, 64<<10); ; {
		frame, err := link.ReadFrame(reader)
		if err != nil {
			os.Exit(0) // the daemon is gone: free the lock, whatever is running
		}
		e.dispatch(frame)
	}
}

// dispatch never blocks, so an interrupt or the link's end is always heard.
func (e *engine) dispatch(frame link.Frame) {
	switch frame.Kind {
	case link.Open:
		go e.open(*frame.Config)
	case link.Run:
		c := newCall(e, frame.ID, *frame.Query)
		e.calls.Store(frame.ID, c)
		select {
		case e.work <- c:
		default:
			go e.worker(c)
		}
	case link.Interrupt:
		if c, ok := e.calls.Load(frame.ID); ok {
			c.(*call).interrupt()
		}
	case link.Grant:
		if c, ok := e.calls.Load(frame.ID); ok {
			c.(*call).granted <- struct{}{}
		}
	case link.Close:
		go func() {
			e.db.close()
			os.Exit(0)
		}()
	}
}

// worker runs one call after another, which spares each the growing of a stack.
func (e *engine) worker(c *call) {
	for ; ; c = <-e.work {
		c.run()
	}
}

func (e *engine) open(config link.Config) {
	if crashes, err := os.Create(config.CrashFile()); err == nil {
		_ = debug.SetCrashOutput(crashes, debug.CrashOptions{})
		_ = crashes.Close()
	}
	if err := e.start(config); err != nil {
		kind := link.OpenFailed
		if errors.Is(err, errLocked) {
			kind = link.Locked
		}
		mistake := asMistake(err)
		mistake.Message = task.Redact(mistake.Message)
		e.send(link.Frame{Kind: kind, Mistake: mistake})
		os.Exit(1)
	}
	e.send(link.Frame{Kind: link.Ready, Text: e.db.notRestored})
}

// send returns once the kernel has the frame, so the daemon reads it even if
// this process is killed the next instant.
func (e *engine) send(frame link.Frame) {
	buffers := net.Buffers{frame.AppendHead(nil), frame.Result}
	e.sending.Lock()
	defer e.sending.Unlock()
	_, _ = buffers.WriteTo(e.link) // the reader notices a broken link
}

// retire ends an engine whose DuckDB instance refuses all further work.
func (e *engine) retire(cause error) {
	e.commits.Lock()
	e.send(link.Frame{Kind: link.Invalidated, Text: task.Redact(firstLine(cause.Error()))})
	os.Exit(1)
}
