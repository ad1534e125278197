package actors

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/task"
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

// Messages from the engine actor's own alarms.
type (
	backoffOver       struct{}
	releaseDue        struct{}
	checkpointOverdue struct{}
	killDue           struct{}
	memoryCheckDue    struct{}
	trialOver         struct{}
)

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

	stuck bool
	// askHeld is a request to commit, kept back because the engine is about to be killed.
	askHeld    bool
	committing bool
}

// engine owns the DuckDB process, and carries queries and their events between
// it and the task actors.
type engine struct {
	herd  *Herd
	ctx   actor.Context
	state engineState
	engineStatus

	// readWrite is the mode of the process, and wantWrite that of the next.
	readWrite, wantWrite bool
	waiting              []*job
	running              map[task.ID]*job

	ladder   ladder
	suspects suspects

	failures int
	stopping bool
	// stateEnd ends the present state: a backoff, idleness or a checkpoint's time.
	stateEnd alarm
	// checkpointLimit is the time that a closing engine was given.
	checkpointLimit time.Duration
}

// engineStatus is what the engine actor publishes.
type engineStatus struct {
	process    Engine
	generation int
	lastExit   string
	everReady  bool
	// openError is why the last attempt to open the database failed, and locked
	// says that another program's lock was the cause.
	openError *task.Mistake
	locked    bool
}

func newEngine(h *Herd) *engine {
	return &engine{
		herd: h, state: down, wantWrite: h.config.ReadWrite,
		running: map[task.ID]*job{}, suspects: suspects{records: map[task.ID]*suspect{}},
	}
}

func (e *engine) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case begin:
		e.ctx = ctx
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

	case backoffOver:
		e.endBackoff()
	case releaseDue:
		e.close(checkpointAtRelease)
	case checkpointOverdue:
		e.process.Kill()
	case killDue:
		e.ladder.due = true
	case memoryCheckDue:
		e.checkMemory()
	case trialOver:
		e.suspects.clearOnTrial()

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
	e.showState()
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
		if len(e.waiting) > 0 && e.checkpointLimit > checkpointAtExit {
			e.close(checkpointAtExit)
		}
	}
}

func (e *engine) showState() {
	state := string(e.state)
	if e.state == ready && e.ladder.reason != "" {
		state = "recycling"
	}
	if e.herd.engine.state.Load() != state {
		e.herd.engine.state.Store(state)
	}
}

func (e *engine) publish() { e.herd.engineStatus.Store(new(e.engineStatus)) }

// dispatch hands the engine every waiting query that may run now.
func (e *engine) dispatch() {
	if e.wantWrite && !e.readWrite {
		e.doom(task.EngineRecycled, "reopening the database for writing", e.herd.config.InterruptGrace)
		return
	}
	for !e.ladder.due && len(e.waiting) > 0 {
		at := e.suspects.admit(e.ctx, e.waiting)
		if at < 0 {
			return
		}
		j := e.waiting[at]
		e.waiting = slices.Delete(e.waiting, at, at+1)
		j.since, e.running[j.id] = time.Now(), j
		e.process.Run(j.id, j.query)
	}
}

// deliver passes a query's event on to its owner.
func (e *engine) deliver(report task.EngineEvent) {
	j := e.running[report.ID]
	if j == nil {
		return
	}
	switch report.Event.(type) {
	case task.CommitAsked:
		if e.ladder.due {
			j.askHeld = true
			return
		}
	case task.CommitDone:
		j.committing = false
	case task.Finished:
		delete(e.running, j.id)
		e.suspects.forget(j.id)
	}
	e.herd.tell(j.owner, report.Event)
}

func (e *engine) grant(id task.ID) {
	// Otherwise the engine is dead or dying, and the query's owner is about to hear.
	if j := e.running[id]; j != nil && e.state == ready {
		j.committing = true
		e.process.Grant(id)
	}
}

// indexOf returns where a query is among jobs, or -1.
func indexOf(jobs []*job, id task.ID) int {
	return slices.IndexFunc(jobs, func(j *job) bool { return j.id == id })
}
