package actors

import (
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/internal/recovery"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// The engine actor's messages, besides the recovery machine's events and the
// engine's own reports.
type (
	// submitted brings a call's query, and the actor that is to hear what becomes of it.
	submitted struct {
		query  recovery.Submitted
		caller *actor.PID
	}
	// callerGone says that such an actor has stopped.
	callerGone struct{ id op.ID }
	// launched brings the process that a goroutine has started, or its error.
	launched struct {
		process Engine
		err     error
	}
	// measured brings what a goroutine has read of one generation's process.
	measured struct {
		generation int
		size       recovery.Measured
	}
)

// engine owns the DuckDB process, and carries out what the recovery machine decides.
type engine struct {
	tree *tree
	// branch is zero for the engine of the main database.
	branch op.Target
	// node is set by the parent, before it sends the first message.
	node    *node
	machine *recovery.Machine
	start   func(readWrite bool, report func(task.EngineReport)) (Engine, error)
	callers map[op.ID]*actor.PID
	tick    alarm

	engineStatus
	view *engineView

	// While a process is being launched, its reports wait in early, and a kill in killEarly.
	launching, killEarly bool
	early                []task.EngineReport
}

// engineStatus is what the engine actor publishes.
type engineStatus struct {
	process    Engine
	generation int
	lastExit   string
	everReady  bool
	// openError is why the last attempt to open the database failed, and locked
	// says that another program's lock was the cause.
	openError *op.QueryError
	locked    bool
}

// engineView is how the engine actor shows its status to [Herd].
type engineView struct {
	status atomic.Pointer[engineStatus]
	// opened is closed once the first attempt to open the database has ended.
	opened chan struct{}
}

func newEngineView() *engineView {
	view := &engineView{opened: make(chan struct{})}
	view.status.Store(new(engineStatus))
	return view
}

func newEngine(t *tree, c Config, view *engineView) *engine {
	machine := recovery.NewMachine(recovery.Config{
		Autocommits: c.Autocommits, ReadWrite: c.ReadWrite, InitWrites: c.InitWrites, MemoryCeiling: c.MemoryCeiling,
		InterruptGrace: c.InterruptGrace, RecycleWait: c.RecycleWait, ReleaseAfter: c.ReleaseAfter,
		Cores: runtime.GOMAXPROCS(0),
	})
	return &engine{tree: t, machine: machine, start: c.StartEngine, callers: map[op.ID]*actor.PID{}, view: view}
}

func (e *engine) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case submitted:
		e.callers[message.query.ID] = message.caller
		e.step(message.query)
	case callerGone:
		delete(e.callers, message.id)
		return
	case recovery.Event:
		e.step(message)
	case task.EngineReport:
		e.hear(message)
	case launched:
		e.launched(message)
	case measured:
		if message.generation == e.generation {
			e.step(message.size)
		}
	case panicked: // its tick may not have been set
	case *actor.Stopped:
		e.tick.stop()
		return
	default:
		return
	}
	e.tick.ringBy(ctx, e.machine.Wake(), recovery.Tick{})
	if state := e.machine.State(); e.node.state.Load() != state {
		e.node.state.Store(state)
	}
}

func (e *engine) hear(report task.EngineReport) {
	if e.launching {
		e.early = append(e.early, report)
	} else {
		e.step(recovery.Reported{Report: report})
	}
}

func (e *engine) step(event recovery.Event) {
	carryOutAll(e.machine.Step(time.Now(), event), e.carryOut)
}

func (e *engine) carryOut(action recovery.Action) {
	t := e.tree
	switch a := action.(type) {
	case recovery.Launch:
		e.launch(a.ReadWrite)
	case recovery.Run:
		e.process.Run(a.ID, a.Request)
	case recovery.Interrupt:
		e.process.Interrupt(a.ID, a.Grace)
	case recovery.Grant:
		e.process.Grant(a.ID)
	case recovery.Demote:
		e.process.Demote(a.ID)
	case recovery.Measure:
		go e.measure(e.process, e.generation, a.WAL)
	case recovery.Ping:
		if !e.launching { // a start that is slow has no process yet
			e.process.Ping()
		}
	case recovery.Close:
		e.process.Close()
	case recovery.Kill:
		e.killEarly = e.launching
		if !e.launching {
			e.process.Kill()
		}

	case recovery.Tell:
		if caller := e.callers[a.ID]; caller != nil {
			t.tell(caller, a.Event)
		} else if op.IsSessionID(a.ID) {
			t.send(t.sessions, toSession{a.ID, a.Event})
		}
	case recovery.SessionLost:
		t.send(t.sessions, toSession{a.ID, stateLost{a.Cause}})
	case recovery.Announce:
		if ended, ok := a.Notice.(task.EngineEnded); ok && !ended.Released {
			e.node.restarts.Add(1)
		}
		e.announce(a.Notice)
	case recovery.Opened:
		e.everReady = true
		e.announce(task.EngineStarted{PID: e.process.PID(), Generation: e.generation, ReadWrite: a.ReadWrite})
		e.publishAttempt(nil, false)
	case recovery.OpenFailed:
		e.publishAttempt(a.QueryError, a.Locked)
	case recovery.Exited:
		e.process, e.lastExit = nil, a.Cause
		e.publish()
	case recovery.Stopped:
		t.send(e.parent(), engineStopped{e.branch.ID})
	}
}

func (e *engine) parent() *node {
	if e.branch.ID != "" {
		return e.tree.branches
	}
	return e.tree.root
}

func (e *engine) announce(notice task.Notice) {
	if e.branch.ID != "" {
		notice = task.OnBranch{Branch: e.branch.Name, Notice: notice}
	}
	e.tree.announce(notice)
}

// launch forks off the actor, which hears of the process as [launched].
func (e *engine) launch(readWrite bool) {
	t := e.tree
	e.launching, e.killEarly = true, false
	go func() {
		process, err := e.start(readWrite, func(report task.EngineReport) { t.send(e.node, report) })
		t.send(e.node, launched{process, err})
	}()
}

func (e *engine) launched(l launched) {
	early := e.early
	e.launching, e.early = false, nil
	if l.err != nil {
		queryErr, ok := errors.AsType[*op.QueryError](l.err)
		if !ok {
			queryErr = &op.QueryError{Type: recovery.EngineError, Message: l.err.Error()}
		}
		e.step(recovery.LaunchFailed{QueryError: queryErr})
		return
	}
	e.process = l.process
	e.generation++
	e.publish()
	if e.killEarly {
		e.process.Kill()
	}
	carryOutAll(early, e.hear)
}

// measure reads a process's size off the actor, since /proc can block for as
// long as the process is mapping memory.
func (e *engine) measure(process Engine, generation int, wal bool) {
	size := recovery.Measured{Memory: process.RSS()}
	if wal {
		size.WAL = new(process.WALSize())
	}
	e.tree.send(e.node, measured{generation, size})
}

func (e *engine) publish() { e.view.status.Store(new(e.engineStatus)) }

// publishAttempt makes known how an attempt to open the database went.
func (e *engine) publishAttempt(failure *op.QueryError, locked bool) {
	e.openError, e.locked = failure, locked
	e.publish()
	e.tree.send(e.parent(), neverOpened(!e.everReady))
	if !isClosed(e.view.opened) {
		close(e.view.opened)
	}
}

// describe returns the node of an engine's actor.
func (v *engineView) describe(actor *node) task.Node {
	status, described := v.status.Load(), actor.describe()
	described.EngineNode = &task.EngineNode{Generation: status.generation, LastExit: status.lastExit}
	if status.process != nil {
		described.PID, described.RSSBytes = status.process.PID(), status.process.RSS()
	}
	return described
}
