package link

import (
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/system"
)

// Process is one engine. No method blocks, even if the engine is frozen.
type Process struct {
	cmd  *exec.Cmd
	conn system.Link
	// database and workDir are where its logs are.
	database, workDir string
	demoted           atomic.Bool

	mu      sync.Mutex
	encoder Encoder
	outbox  []byte
	dead    bool
	wake    chan struct{}
	// sent is when the last frame but one was sent, and the last. undelivered says that a write has failed.
	sent        [2]time.Time
	undelivered bool
}

// Run starts a request on a connection of its own.
func (p *Process) Run(id op.ID, request op.Request) {
	p.send(Frame{Kind: Run, ID: id, Request: &request})
}

// Interrupt has the query's connection interrupted until the query has stopped. The engine reports
// [task.Defied] if that takes too much of the grace.
func (p *Process) Interrupt(id op.ID, grace time.Duration) {
	p.send(Frame{Kind: Interrupt, ID: id, Grace: grace})
}

// Grant lets the query commit.
func (p *Process) Grant(id op.ID) { p.send(Frame{Kind: Grant, ID: id}) }

// Close asks the engine to checkpoint and exit.
func (p *Process) Close() { p.send(Frame{Kind: Close}) }

// Kill ends the engine at once. Its exit is reported as any other.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	if p.demoted.Swap(false) {
		go system.HastenExit(p.PID())
	}
}

// PID is the engine's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// RSS is the engine's memory in bytes, or 0 if it cannot be read.
func (p *Process) RSS() int64 { return system.Memory(p.PID()) }

func (p *Process) send(frame Frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dead {
		return
	}
	p.outbox, p.sent = p.encoder.Append(p.outbox, frame), [2]time.Time{p.sent[1], time.Now()}
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// write sends what has gathered in the outbox, many frames at a time.
func (p *Process) write() {
	for range p.wake {
		p.mu.Lock()
		frames := p.outbox
		p.outbox = nil
		p.mu.Unlock()
		if _, err := p.conn.Write(frames); err != nil { // the reader notices a broken link
			p.mu.Lock()
			p.undelivered = true
			p.mu.Unlock()
		}
	}
}

// heardUntil is [task.EngineExited.HeardUntil] of a link that has just ended with an error.
func (p *Process) heardUntil(end error) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn.LeftUnread(end) || p.undelivered || len(p.outbox) > 0 {
		return p.sent[0]
	}
	return p.sent[1]
}

// reap makes sure of the engine's death, and says how it came about.
func (p *Process) reap() string {
	p.mu.Lock()
	p.dead = true
	close(p.wake)
	p.mu.Unlock()

	p.Kill() // an engine that is already exiting keeps its own status
	_ = p.cmd.Wait()
	_ = p.conn.Close()
	return p.cmd.ProcessState.String()
}

// Ping has the engine report [task.EngineAlive], whatever its queries do.
func (p *Process) Ping() { p.send(Frame{Kind: Ping}) }

// Demote leaves a stuck query only the CPU that no other wants.
func (p *Process) Demote(id op.ID) {
	p.demoted.Store(true)
	p.send(Frame{Kind: Demote, ID: id})
}

// WALSize is the size in bytes of the logs of the database and of those in the work folder.
func (p *Process) WALSize() int64 {
	size := system.SizeOf(p.database + ".wal")
	for _, path := range system.PathsIn(p.workDir) {
		if strings.HasSuffix(path, ".wal") {
			size += system.SizeOf(path)
		}
	}
	return size
}
