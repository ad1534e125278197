package actors

import (
	"errors"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/task"
)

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

// Messages from task actors.
type (
	run struct {
		id    task.ID
		query task.Query
		owner *actor.PID
	}
	interrupt struct{ id task.ID }
	grant     struct{ id task.ID }
	stuck     struct{ id task.ID }
	// withdraw says that a query that was lost will not be run again.
	withdraw struct{ id task.ID }
)

// stopEngine comes from the root, once no call is left.
type stopEngine struct{}

// alarm is a timer's message. It counts only while its slot still holds it.
type alarm struct {
	timer *time.Timer
	after time.Duration
	slot  **alarm
	ring  func()
}

type engineState string

const (
	down       engineState = "released" // no process, and the file is unlocked
	starting   engineState = "starting"
	ready      engineState = "running"
	closing    engineState = "closing"
	killed     engineState = "killed"
	backingOff engineState = "backing off"
)

// job is a query that the engine actor is responsible for.
type job struct {
	run
	since time.Time // when it began to wait, or to run

	interrupted, stuck bool
	// askHeld is a request to commit, kept back because the engine is about to be killed.
	askHeld    bool
	committing bool
}

// engine owns the DuckDB process. This file starts and stops it; ladder.go
// decides when to kill it, and suspects.go who was to blame for a crash.
type engine struct {
	herd    *Herd
	state   engineState
	process Engine
	view    engineStatus

	// readWrite is the mode of the process, and wantWrite that of the next.
	readWrite, wantWrite bool
	waiting              []*job
	running              map[task.ID]*job

	ladder   ladder
	suspects suspects

	failures int
	stopping bool
	// next is what ends the present state: a backoff, idleness or a checkpoint's time.
	next *alarm
}

func newEngine(h *Herd) *engine {
	return &engine{herd: h, state: down, wantWrite: h.config.ReadWrite, running: map[task.ID]*job{}}
}

func (e *engine) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case begin:
		e.start()
	case run:
		e.waiting = append(e.waiting, &job{run: message, since: time.Now()})
		e.wantWrite = e.wantWrite || message.query.MayWrite()
	case interrupt:
		e.interrupt(message.id)
	case grant:
		e.grant(message.id)
	case stuck:
		e.reportStuck(message.id)
	case withdraw:
		e.suspects.forget(message.id)

	case task.EngineReady:
		e.opened()
	case task.EngineEvent:
		e.deliver(message)
	case task.EngineExited:
		e.exited(message)

	case *alarm:
		if *message.slot == message {
			*message.slot = nil
			message.ring()
		}
	case drainOver:
		e.doom(task.ServerShutdown, "a second signal", 0)
	case commitsOverdue:
		e.kill(task.ServerShutdown, "a commit outlasted the shutdown")
	case stopEngine:
		e.stop()
	default:
		return
	}
	e.advance()
}

// advance does whatever the present state and the waiting calls ask for.
func (e *engine) advance() {
	switch e.state {
	case down:
		for e.state == down && len(e.waiting) > 0 && !e.stopping { // twice, if only readers can be served
			e.start()
		}
	case ready:
		e.dispatch()
		e.climb()
		e.watchMemory()
		e.releaseWhenIdle()
	case closing:
		if len(e.waiting) > 0 && e.next != nil && e.next.after > checkpointAtExit {
			e.close(checkpointAtExit)
		}
	}
	state := string(e.state)
	if e.state == ready && e.ladder.reason != "" {
		state = "recycling"
	}
	if e.herd.engine.state.Load() != state {
		e.herd.engine.state.Store(state)
	}
}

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
			mistake = &task.Mistake{Type: "EngineError", Message: err.Error()}
		}
		e.failedToOpen(mistake, false)
		e.cancel(&e.next) // no process was started, so there is nothing to back off from
		e.state = down
		return
	}
	e.state, e.process, e.view.process = starting, process, process
	e.view.generation++
	h.engineView.set(e.view)
}

func (e *engine) opened() {
	if e.state != starting {
		return
	}
	e.herd.log.Info("engine ready", "pid", e.process.PID(), "generation", e.view.generation, "read_write", e.readWrite)
	e.state, e.failures = ready, 0
	e.view.everReady = true
	e.publishAttempt(nil, false)
}

// publishAttempt makes known how an attempt to open the database went.
func (e *engine) publishAttempt(failure *task.Mistake, locked bool) {
	e.view.openError, e.view.locked = failure, locked
	e.herd.engineView.set(e.view)
	select {
	case <-e.herd.opened:
	default:
		close(e.herd.opened)
	}
}

// dispatch hands the engine every waiting query that may run now.
func (e *engine) dispatch() {
	if e.wantWrite && !e.readWrite {
		e.doom(task.EngineRecycled, "reopening the database for writing", e.herd.config.InterruptGrace)
		return
	}
	for !e.ladder.due && len(e.waiting) > 0 {
		at := e.suspects.next(e)
		if at < 0 {
			return
		}
		j := e.waiting[at]
		e.waiting = slices.Delete(e.waiting, at, at+1)
		j.since, e.running[j.id] = time.Now(), j
		e.process.Run(j.id, j.query)
	}
}

func (e *engine) deliver(report task.EngineEvent) {
	j := e.running[report.ID]
	if j == nil {
		return
	}
	switch report.Event.(type) {
	case task.CommitAsked:
		if j.askHeld = e.ladder.due; j.askHeld {
			return
		}
	case task.CommitDone:
		j.committing = false
	case task.Finished:
		delete(e.running, j.id)
		e.suspects.forget(j.id)
	}
	e.tell(j, report.Event)
}

func (e *engine) tell(j *job, event task.Event) { e.herd.system.Root.Send(j.owner, event) }

func (e *engine) exited(exit task.EngineExited) {
	was := e.state
	e.cancel(&e.next)
	e.state, e.process, e.view.process = down, nil, nil
	e.view.lastExit = e.ladder.explain(was, exit)
	e.herd.engineView.set(e.view)

	switch {
	case was == starting && exit.OpenError == nil && e.failures < startAttempts:
		e.backOff(false) // it may have been killed from outside
	case was == starting:
		if exit.OpenError == nil {
			exit.OpenError = &task.Mistake{Type: "EngineError", Message: "The engine died as it opened the database: " + exit.How}
		}
		e.failedToOpen(exit.OpenError, exit.Locked)
	case was != closing:
		e.herd.log.Warn("engine exited", "cause", e.view.lastExit, "queries", len(e.running))
		e.herd.engine.restarts.Add(1)
		e.loseRunning(was, exit)
	}
	e.ladder = ladder{}
	if e.stopping {
		e.herd.send(e.herd.root, engineStopped{})
	} else if was == killed && !e.shuttingDown() {
		e.start() // a crash waits for the next call, so that it cannot loop by itself
	}
}

func (e *engine) shuttingDown() bool {
	select {
	case <-e.herd.draining:
		return true
	default:
		return false
	}
}

// failedToOpen gives the waiting calls the real error, and backs off.
func (e *engine) failedToOpen(failure *task.Mistake, locked bool) {
	if last := e.view.openError; last == nil || *last != *failure {
		e.herd.log.Error("the database cannot be opened", "error", failure.Message)
	}
	e.publishAttempt(failure, locked)
	// If it was the wish to write that failed, readers can still be served.
	fallBack := e.readWrite && !e.herd.config.ReadWrite
	e.waiting = slices.DeleteFunc(e.waiting, func(j *job) bool {
		if (locked && time.Since(j.since) < lockWait) || (fallBack && !j.query.MayWrite()) {
			return false
		}
		e.suspects.forget(j.id)
		e.tell(j, task.Finished{Mistake: failure})
		return true
	})
	e.wantWrite = e.herd.config.ReadWrite || slices.ContainsFunc(e.waiting, func(j *job) bool { return j.query.MayWrite() })
	e.backOff(locked)
}

func (e *engine) backOff(locked bool) {
	pause := min(minBackoff<<min(e.failures, 10), maxBackoff)
	if locked {
		pause = min(pause, 4*minBackoff)
	}
	e.failures++
	e.state = backingOff
	e.set(&e.next, pause, func() {
		if e.state = down; e.view.openError == nil && !e.view.everReady {
			e.start() // the first attempt must come to an end, even with no call waiting
		}
	})
}

// releaseWhenIdle closes an idle engine, which unlocks the file for other programs.
func (e *engine) releaseWhenIdle() {
	switch after := e.herd.config.ReleaseAfter; {
	case e.state != ready || after == 0:
	case len(e.running)+len(e.waiting) > 0:
		e.cancel(&e.next)
	case e.next == nil:
		e.set(&e.next, after, func() { e.close(checkpointAtRelease) })
	}
}

func (e *engine) close(limit time.Duration) {
	if e.state == ready {
		e.process.Close()
	}
	e.state = closing
	e.set(&e.next, limit, e.process.Kill)
}

func (e *engine) stop() {
	e.stopping = true
	switch e.state {
	case down, backingOff:
		e.cancel(&e.next)
		e.herd.send(e.herd.root, engineStopped{})
	case starting:
		e.close(0)
	case ready, closing:
		e.close(checkpointAtExit)
	}
}

// set puts an alarm in a slot, in the place of any that was there. The alarm
// rings inside Receive.
func (e *engine) set(slot **alarm, after time.Duration, ring func()) {
	e.cancel(slot)
	*slot = &alarm{after: after, slot: slot, ring: ring}
	(*slot).timer = e.herd.sendAfter(after, e.herd.engine.pid, *slot)
}

func (e *engine) cancel(slot **alarm) {
	if *slot != nil {
		(*slot).timer.Stop()
		*slot = nil
	}
}
