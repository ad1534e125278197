package actors

import (
	"errors"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/task"
)

// The life of the engine's process:
//
//	down → starting → ready → closing or killed → down
//	          └─ backingOff → down

const (
	// lockWait is how long a call waits for another program to let go of the file.
	lockWait = 2 * time.Second
	// The pause after a failed start doubles from minBackoff to maxBackoff.
	minBackoff, maxBackoff = 50 * time.Millisecond, time.Second
	// startAttempts is how often an engine may die without a word as it starts,
	// before the waiting calls are told.
	startAttempts = 3
	// A checkpoint gets this long before the engine is killed, which loses nothing.
	checkpointAtExit, checkpointAtRelease = 600 * time.Millisecond, 30 * time.Second
)

// engineError is the type of a mistake that is the engine's and not DuckDB's.
const engineError = "EngineError"

func (e *engine) start() {
	h := e.herd
	if e.state != down {
		return
	}
	e.readWrite = e.wantWrite
	process, err := h.config.StartEngine(e.readWrite, func(report task.EngineReport) { h.send(h.engine, report) })
	if err != nil {
		mistake, ok := errors.AsType[*task.Mistake](err)
		if !ok {
			mistake = &task.Mistake{Type: engineError, Message: err.Error()}
		}
		e.failedToOpen(mistake, false)
		return
	}
	e.state, e.process = starting, process
	e.generation++
	e.publish()
}

func (e *engine) opened() {
	if e.state != starting {
		return
	}
	e.herd.log.Info("engine ready", "pid", e.process.PID(), "generation", e.generation, "read_write", e.readWrite)
	e.state, e.failures, e.everReady = ready, 0, true
	e.publishAttempt(nil, false)
}

// publishAttempt makes known how an attempt to open the database went.
func (e *engine) publishAttempt(failure *task.Mistake, locked bool) {
	e.openError, e.locked = failure, locked
	e.publish()
	if !isClosed(e.herd.opened) {
		close(e.herd.opened)
	}
}

func (e *engine) exited(exit task.EngineExited) {
	was := e.state
	e.stateEnd.stop()
	e.state, e.process, e.lastExit = down, nil, e.ladder.explain(was, exit)
	e.publish()

	switch was {
	case starting:
		e.diedStarting(exit)
	case ready, killed:
		e.herd.log.Warn("engine exited", "cause", e.lastExit, "queries", len(e.running))
		e.herd.engine.restarts.Add(1)
		e.loseRunning(was, exit)
	}
	e.ladder.reset()
	if e.stopping {
		e.herd.send(e.herd.root, engineStopped{})
	} else if was == killed && !isClosed(e.herd.draining) {
		e.start() // a crash waits for the next call, so that it cannot loop by itself
	}
}

func (e *engine) diedStarting(exit task.EngineExited) {
	switch {
	case exit.OpenError != nil:
		e.failedToOpen(exit.OpenError, exit.Locked)
	case e.failures >= startAttempts: // until then, it may have been killed from outside
		e.failedToOpen(&task.Mistake{Type: engineError, Message: "The engine died as it opened the database: " + exit.How}, false)
	}
	e.backOff(exit.Locked)
}

// failedToOpen gives the waiting calls the real error, unless they may yet be served.
func (e *engine) failedToOpen(failure *task.Mistake, locked bool) {
	if e.openError == nil || *e.openError != *failure {
		e.herd.log.Error("the database cannot be opened", "error", failure.Message)
	}
	e.publishAttempt(failure, locked)
	e.herd.send(e.herd.root, openFailed{})
	// If it was the wish to write that failed, readers can still be served.
	fallBack := e.readWrite && !e.herd.config.ReadWrite
	e.waiting = slices.DeleteFunc(e.waiting, func(j *job) bool {
		if (locked && time.Since(j.since) < lockWait) || (fallBack && !j.query.MayWrite()) {
			return false
		}
		e.suspects.forget(j.id)
		e.herd.tell(j.owner, task.Finished{Mistake: failure})
		return true
	})
	e.wantWrite = e.herd.config.ReadWrite || slices.ContainsFunc(e.waiting, func(j *job) bool { return j.query.MayWrite() })
}

func (e *engine) backOff(locked bool) {
	pause := min(minBackoff<<min(e.failures, 10), maxBackoff)
	if locked {
		pause = min(pause, 4*minBackoff)
	}
	e.failures++
	e.state = backingOff
	e.stateEnd.set(e.ctx, pause, backoffOver{})
}

func (e *engine) endBackoff() {
	e.state = down
	if !isClosed(e.herd.opened) {
		e.start() // the first attempt must come to an end, even with no call waiting
	}
}

// releaseWhenIdle closes an idle engine, which unlocks the file for other programs.
func (e *engine) releaseWhenIdle() {
	switch after := e.herd.config.ReleaseAfter; {
	case e.state != ready || after == 0:
	case len(e.running)+len(e.waiting) > 0:
		e.stateEnd.stop()
	case !e.stateEnd.isSet():
		e.stateEnd.set(e.ctx, after, releaseDue{})
	}
}

// close has the engine checkpoint and exit, and kills it if that takes longer than limit.
func (e *engine) close(limit time.Duration) {
	if e.state == ready {
		e.process.Close()
	}
	e.state, e.checkpointLimit = closing, limit
	e.stateEnd.set(e.ctx, limit, checkpointOverdue{})
}

func (e *engine) stop() {
	e.stopping = true
	switch e.state {
	case down, backingOff:
		e.stateEnd.stop()
		e.herd.send(e.herd.root, engineStopped{})
	case starting:
		e.close(0)
	case ready, closing:
		e.close(checkpointAtExit)
	}
}
