// Package monitor looks at a job's query from outside its thread: it interrupts it, and reports its progress.
package monitor

import (
	"context"
	"sync"
	"time"

	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
)

const (
	interruptEvery = 2 * time.Millisecond
	progressEvery  = 100 * time.Millisecond
)

// Monitor follows one job from connection to connection.
type Monitor struct {
	Job *backend.Job

	mu sync.Mutex
	// exposed is the connection while it may be interrupted: not during a commit,
	// where an interrupt makes DuckDB misreport, and not after the job.
	exposed     *duck.Conn
	step, steps int
	progress    *time.Timer
}

// InterruptAfter calls interrupt from the end of ctx until stop is called, and never after stop has returned. It
// repeats because DuckDB forgets an interrupt that comes between two statements.
func InterruptAfter(ctx context.Context, interrupt func()) (stop func()) {
	stopped, left := make(chan struct{}), make(chan struct{})
	prevent := context.AfterFunc(ctx, func() {
		defer close(left)
		for {
			interrupt()
			select {
			case <-time.After(interruptEvery):
			case <-stopped:
				return
			}
		}
	})
	return func() {
		if !prevent() {
			close(stopped)
			<-left
		}
	}
}

// InterruptNow is [InterruptAfter] from now on.
func InterruptNow(interrupt func()) (stop func()) {
	ended, end := context.WithCancel(context.Background())
	end()
	return InterruptAfter(ended, interrupt)
}

// Interrupt interrupts what the job runs now, if that may be interrupted.
func (m *Monitor) Interrupt() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.exposed != nil && !m.Job.IsFinished() {
		m.exposed.Interrupt()
	}
}

// Expose says which connection the job is using now, or with nil that it must not be interrupted.
func (m *Monitor) Expose(conn *duck.Conn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.exposed = conn
	if m.progress == nil {
		m.progress = time.AfterFunc(progressEvery, m.reportProgress)
	}
}

// NoteStep says that a script has finished so many of its statements.
func (m *Monitor) NoteStep(step, steps int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.step, m.steps = step, steps
}

// reportProgress sends DuckDB's estimate, each statement of a script counting alike.
func (m *Monitor) reportProgress() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Job.IsFinished() {
		return
	}
	m.progress.Reset(progressEvery)
	if m.exposed == nil || m.steps == 0 {
		return
	}
	if percent := m.exposed.Progress(); percent > 0 {
		go m.Job.Progress((float64(m.step)*100 + min(percent, 100)) / float64(m.steps))
	}
}

// Close is called as the job finishes.
func (m *Monitor) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.exposed = nil
	if m.progress != nil {
		m.progress.Stop()
	}
}
