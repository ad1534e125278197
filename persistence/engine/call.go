package engine

import (
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/link"
)

const (
	// DuckDB clears the interrupt flag as each stage of a query begins, so a
	// single interrupt can be lost.
	interruptEvery = 2 * time.Millisecond
	progressEvery  = 100 * time.Millisecond
)

var errInterrupted = errors.New("interrupted")

// call is one query on the connection that it alone uses.
type call struct {
	engine  *engine
	id      task.ID
	query   task.Query
	granted chan struct{}
	stopped chan struct{}
	stop    sync.Once

	// mu guards what the interrupter and the progress timer look at.
	mu sync.Mutex
	// exposed is the connection while it may be interrupted: not during a
	// commit, where an interrupt makes DuckDB misreport, and not after the call.
	exposed     *session
	step, steps int
	over        bool
	progress    *time.Timer
}

func newCall(e *engine, id task.ID, query task.Query) *call {
	return &call{engine: e, id: id, query: query, granted: make(chan struct{}, 1), stopped: make(chan struct{})}
}

func (c *call) run() {
	defer c.engine.calls.Delete(c.id)
	db := c.engine.db
	s, err := db.borrow(placeOf(c.query))
	if err != nil {
		c.finish(nil, err)
		return
	}
	c.mu.Lock()
	c.exposed, c.progress = s, time.AfterFunc(progressEvery, c.reportProgress)
	c.mu.Unlock()

	t := &transaction{call: c, session: s, guard: guard{db: db, conn: s.conn, query: c.query}}
	result, err := t.runScript()
	if err != nil && c.query.PrepareOnly {
		err = withLine(err, 0)
	}
	db.files.release(&t.guard)
	if err == nil && !t.abandoned {
		// Nothing is running, so the answer need not wait for the tidying up.
		c.expose(nil)
		c.finish(result, nil)
		if t.rollback() == nil && !t.stateful && !c.isStopped() {
			db.pool.giveBack(t.session)
		} else {
			db.pool.discard(t.session)
		}
		if t.fatal != nil {
			c.engine.retire(t.fatal)
		}
		return
	}
	// Other threads may still be at work. Finished promises that they are not.
	if t.abandoned {
		c.interrupt()
	}
	_ = t.rollback() // discard does it if this is interrupted
	c.expose(nil)
	db.pool.discard(t.session)
	c.finish(result, err)
}

// finish sends the call's last frame, unless it has been sent.
func (c *call) finish(result []byte, err error) {
	c.mu.Lock()
	wasOver := c.over
	c.over = true
	if c.progress != nil {
		c.progress.Stop()
	}
	c.mu.Unlock()
	if wasOver {
		return
	}

	if err == nil {
		c.engine.send(link.Frame{Kind: link.Finished, ID: c.id, Result: result})
		return
	}
	frame := link.Frame{Kind: link.Finished, ID: c.id, Mistake: c.advise(asMistake(err))}
	if !c.engine.db.invalidatedBy(frame.Mistake) {
		c.engine.send(frame)
		return
	}
	// A bystander gives no answer and is run again. Nor does a commit, whose
	// outcome a fatal error leaves unknown.
	if !errors.Is(err, errInCommit) && !strings.Contains(err.Error(), "previous fatal error") {
		c.engine.send(frame)
	}
	c.engine.retire(err)
}

func (c *call) send(kind link.Kind) { c.engine.send(link.Frame{Kind: kind, ID: c.id}) }

func (c *call) expose(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.exposed = s
}

// interrupt interrupts the connection again and again until the call is over.
func (c *call) interrupt() {
	c.stop.Do(func() {
		close(c.stopped)
		go func() {
			for c.interruptOnce() {
				time.Sleep(interruptEvery)
			}
		}()
	})
}

func (c *call) interruptOnce() (again bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.exposed != nil && !c.over {
		mapping.Interrupt(c.exposed.raw)
	}
	return !c.over
}

func (c *call) isStopped() bool {
	select {
	case <-c.stopped:
		return true
	default:
		return false
	}
}

// reach notes that the script has come to the step-th of its statements.
func (c *call) reach(step, steps int) error {
	c.mu.Lock()
	c.step, c.steps = step, steps
	c.mu.Unlock()
	if c.isStopped() {
		return errInterrupted
	}
	return nil
}

// reportProgress sends DuckDB's estimate, each statement of a script counting alike.
func (c *call) reportProgress() {
	c.mu.Lock()
	percent := 0.0
	if c.exposed != nil && c.steps > 0 {
		progress := mapping.QueryProgress(c.exposed.raw)
		percent, _, _ = mapping.QueryProgressTypeMembers(&progress)
		if percent > 0 {
			percent = (float64(c.step)*100 + min(percent, 100)) / float64(c.steps)
		}
	}
	if !c.over {
		c.progress.Reset(progressEvery)
	}
	c.mu.Unlock()
	if percent > 0 {
		c.engine.send(link.Frame{Kind: link.Progress, ID: c.id, Percent: percent})
	}
}
