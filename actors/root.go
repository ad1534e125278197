package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/internal/admission"
	"github.com/duckherd/duckherd/actors/internal/recovery"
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
	// engineStopped says that the last engine has exited.
	engineStopped struct{}
)

// Messages that decide when a daemon has been idle for too long.
type (
	// busy says whether the supervisor has any call.
	busy bool
	// sessionsOpen says whether there is any session.
	sessionsOpen bool
	// openFailed says that the database did not open, which may be reason to leave early.
	openFailed struct{}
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

// root starts the tree and takes it down.
type root struct {
	herd    *Herd
	started chan struct{}

	draining          bool
	drainEnd, overdue alarm

	clients                       int
	hadClient, busy, sessionsOpen bool
	idle                          alarm
}

func (r *root) Receive(ctx actor.Context) {
	h := r.herd
	switch message := ctx.Message().(type) {
	case *actor.Started:
		h.journal = h.spawn(ctx, "journal", &journal{herd: h})
		h.engine = h.spawn(ctx, "engine", newEngine(h))
		h.engine.state.Store("starting")
		h.tasks = h.spawn(ctx, "tasks", newSupervisor(h))
		h.clients = h.spawn(ctx, "clients", &clients{herd: h})
		h.sessions = h.spawn(ctx, "sessions", newSessions(h))
		close(r.started)

	case begin, openFailed:
		r.watchIdleness(ctx)
	case join:
		r.join(ctx, message)
	case leave:
		r.clients--
		h.send(h.clients, message)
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
		h.send(h.tasks, cancelAll{})
		if message.force {
			h.send(h.engine, recovery.Abort{Cause: "a second signal", AwaitCommits: true})
		}
	case commitsOverdue:
		h.send(h.engine, recovery.Abort{Cause: "a commit outlasted the shutdown"})
		r.overdue.set(ctx, journalWait, journalOverdue{})
	case journalOverdue:
		h.send(h.tasks, message)
	case tasksDrained:
		h.root.state.Store("stopping")
		h.send(h.engine, recovery.Stop{})
	case engineStopped:
		ctx.Stop(ctx.Self())
	case *actor.Stopped:
		r.drainEnd.stop()
		r.overdue.stop()
		close(h.stopped)
	}
}

func (r *root) drain(ctx actor.Context, why string) {
	if r.draining {
		return
	}
	h := r.herd
	h.announce(task.ShuttingDown{Cause: why})
	r.draining = true
	h.root.state.Store("draining")
	r.idle.stop()

	// From here on Submit refuses by itself, and every earlier call is ahead of
	// this message in the supervisor's mailbox.
	h.closing.Lock()
	h.closed = true
	h.closing.Unlock()
	h.send(h.tasks, admission.Draining{})
	h.send(h.engine, recovery.Draining{})
	close(h.draining)

	r.drainEnd.set(ctx, h.config.Drain, drainOver{})
	r.overdue.set(ctx, h.config.Drain+h.config.InterruptGrace+commitWait, commitsOverdue{})
}

// join is decided here, so that a client cannot slip in as the daemon goes idle.
func (r *root) join(ctx actor.Context, message join) {
	if r.draining {
		message.accepted <- false
		return
	}
	r.clients++
	r.hadClient = true
	r.herd.send(r.herd.clients, message)
	r.watchIdleness(ctx)
}

func (r *root) watchIdleness(ctx actor.Context) {
	wait := r.herd.config.IdleExit
	if wait == 0 || r.draining || r.clients > 0 || r.busy || r.sessionsOpen {
		r.idle.stop()
		return
	}
	if _, err := r.herd.OpenError(); err != nil {
		wait = 0 // make way for a daemon with settings that work
	}
	if !r.hadClient {
		wait = max(wait, firstClientWait)
	}
	r.idle.set(ctx, wait, idleTooLong{})
}
