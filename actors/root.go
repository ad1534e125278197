package actors

import (
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/internal/admission"
	"github.com/duckherd/duckherd/actors/internal/recovery"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

const (
	// commitWait is how much longer a shutdown waits for a commit under way.
	commitWait = 10 * time.Second
	// journalWait is how long it then waits for ends that cannot be stored.
	journalWait = time.Second
	// firstClientWait is the least that the client which started the daemon has to arrive.
	firstClientWait = time.Second
)

// The steps of a shutdown, in order.
type (
	poisonPill struct{}
	// drainOver interrupts whatever still runs. With force it kills as well.
	drainOver struct{ force bool }
	// commitsOverdue kills the engine even under a commit.
	commitsOverdue struct{}
	// journalOverdue gives up on calls whose ends are not on disk.
	journalOverdue struct{}
	// tasksDrained says that every call has been answered and has left the engine.
	tasksDrained struct{}
	// engineStopped says that the last engine of a branch, or of the main database, has exited.
	engineStopped struct{ branch op.ID }
)

// Messages that decide when a daemon has been idle for too long.
type (
	// busy says whether the supervisor has any call.
	busy bool
	// sessionsOpen says whether there is any session.
	sessionsOpen bool
	// neverOpened says whether every attempt to open the database has failed, which is reason to leave early.
	neverOpened bool
	// idleTooLong says that there has been no client, call or session for IdleExit.
	idleTooLong struct{}
)

// drainOnPoison turns the pill into a message. protoactor would stop the actor
// on it at once, and its children with it.
func drainOnPoison(next actor.ReceiverFunc) actor.ReceiverFunc {
	return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
		if _, isPill := envelope.Message.(*actor.PoisonPill); isPill {
			envelope = actor.WrapEnvelope(poisonPill{})
		}
		next(ctx, envelope)
	}
}

// shutdown is how far the root has come in taking the tree down.
type shutdown struct {
	draining, stopped chan struct{}
	// starting orders new calls against the start of the drain, so that none is lost in a dead mailbox.
	starting sync.RWMutex
}

func newShutdown() *shutdown {
	return &shutdown{draining: make(chan struct{}), stopped: make(chan struct{})}
}

// unlessDraining calls submit, and reports whether it has. The drain does not start meanwhile.
func (s *shutdown) unlessDraining(submit func()) bool {
	s.starting.RLock()
	defer s.starting.RUnlock()
	if isClosed(s.draining) {
		return false
	}
	submit()
	return true
}

func (s *shutdown) startDraining() {
	s.starting.Lock()
	defer s.starting.Unlock()
	close(s.draining)
}

// root starts the tree and takes it down.
type root struct {
	tree                                *tree
	shutdown                            *shutdown
	spawnChildren                       func(actor.Context)
	drainTime, interruptGrace, idleExit time.Duration

	draining bool
	// stopped counts the answers to [recovery.Stop]: one for the main database, and one for all branches.
	stopped           int
	drainEnd, overdue alarm

	clients                                    int
	hadClient, busy, sessionsOpen, neverOpened bool
	idle                                       alarm
}

func (r *root) Receive(ctx actor.Context) {
	t := r.tree
	switch message := ctx.Message().(type) {
	case *actor.Started:
		r.spawnChildren(ctx)

	case begin:
		r.watchIdleness(ctx)
	case neverOpened:
		r.neverOpened = bool(message)
		r.watchIdleness(ctx)
	case join:
		r.join(ctx, message)
	case leave:
		r.clients--
		t.send(t.clients, message)
		r.watchIdleness(ctx)
	case busy:
		r.busy = bool(message)
		r.watchIdleness(ctx)
	case sessionsOpen:
		r.sessionsOpen = bool(message)
		r.watchIdleness(ctx)
	case idleTooLong:
		r.drain(ctx, "idle")

	case poisonPill:
		r.drain(ctx, "poison pill")
	case drainOver:
		t.send(t.tasks, cancelAll{})
		if message.force {
			t.toEngines(recovery.Abort{Cause: "a second signal", AwaitCommits: true})
		}
	case commitsOverdue:
		t.toEngines(recovery.Abort{Cause: "a commit outlasted the shutdown"})
		r.overdue.set(ctx, journalWait, journalOverdue{})
	case journalOverdue:
		t.send(t.tasks, message)
	case tasksDrained:
		t.root.state.Store("stopping")
		t.toEngines(recovery.Stop{})
	case engineStopped:
		r.stopped++
		if r.stopped == 2 {
			ctx.Stop(ctx.Self())
		}
	case *actor.Stopped:
		r.drainEnd.stop()
		r.overdue.stop()
		close(r.shutdown.stopped)
	}
}

func (r *root) drain(ctx actor.Context, why string) {
	if r.draining {
		return
	}
	t := r.tree
	t.announce(task.ShuttingDown{Cause: why})
	r.draining = true
	t.root.state.Store("draining")
	r.idle.stop()

	// From here on Submit refuses by itself, and every earlier call is ahead of
	// this message in the supervisor's mailbox.
	r.shutdown.startDraining()
	t.send(t.tasks, admission.Draining{})
	t.toEngines(recovery.Draining{})

	r.drainEnd.set(ctx, r.drainTime, drainOver{})
	r.overdue.set(ctx, r.drainTime+r.interruptGrace+commitWait, commitsOverdue{})
}

// join is decided here, so that a client cannot slip in as the daemon goes idle.
func (r *root) join(ctx actor.Context, message join) {
	if r.draining {
		message.accepted <- false
		return
	}
	r.clients++
	r.hadClient = true
	r.tree.send(r.tree.clients, message)
	r.watchIdleness(ctx)
}

func (r *root) watchIdleness(ctx actor.Context) {
	wait := r.idleExit
	if wait == 0 || r.draining || r.clients > 0 || r.busy || r.sessionsOpen {
		r.idle.stop()
		return
	}
	if r.neverOpened {
		wait = 0 // make way for a daemon with settings that work
	}
	if !r.hadClient {
		wait = max(wait, firstClientWait)
	}
	r.idle.set(ctx, wait, idleTooLong{})
}
