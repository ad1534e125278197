package actors

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/internal/admission"
	"github.com/duckherd/duckherd/actors/internal/recovery"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Herd is the way into a running tree. Its methods are safe for concurrent use.
// No actor holds it: each is given the [tree], and what else it needs.
type Herd struct {
	*tree
	shutdown shutdown
	pulse    pulse

	// The actors publish these.
	calls         roster[op.ID, liveCall]
	connected     roster[int, *Client]
	openSessions  roster[op.ID, openSession]
	branchEngines roster[op.ID, *engineView]
	engineView    *engineView
}

// Start starts the tree and its first engine, without waiting for the database.
func Start(config Config) *Herd {
	h := &Herd{shutdown: shutdown{draining: make(chan struct{}), stopped: make(chan struct{})}}
	h.tree = newTree(config, h.shutdown.stopped)
	h.Observe(func(notice task.Notice) { logNotice(config.Log, notice) })
	h.Observe(config.History.Observe)
	h.Observe(h.pulse.observe)

	started := make(chan struct{})
	top := &root{tree: h.tree, shutdown: &h.shutdown, spawnChildren: func(ctx actor.Context) {
		h.spawnChildren(ctx)
		close(started)
	}}
	// A guardian supervises the root, which has no parent to do it.
	h.root = h.spawn(h.system.Root, "root", top,
		actor.WithGuardian(keepState), actor.WithReceiverMiddleware(drainOnPoison))
	<-started
	h.send(h.engine, recovery.Begin{})
	h.send(h.journal, begin{})
	h.send(h.root, begin{})
	return h
}

func (h *Herd) spawnChildren(root actor.Context) {
	t := h.tree
	t.journal = t.spawn(root, "journal", &journal{tree: t})
	h.engineView = t.spawnEngine(root, "engine", op.Target{}, t.config)
	t.engine = h.engineView.node
	t.engine.state.Store("starting")
	t.branches = t.spawn(root, "branches", &branches{
		tree: t, roster: &h.branchEngines, engines: map[op.ID]*node{}, dropping: map[op.ID][]chan struct{}{},
	})
	t.tasks = t.spawn(root, "tasks", &supervisor{
		tree: t, roster: &h.calls, calls: map[op.ID]*node{},
		admission: admission.NewMachine(t.config.MaxRunning, t.config.MaxQueued),
	})
	t.clients = t.spawn(root, "clients", &clients{tree: t, roster: &h.connected})
	t.sessions = t.spawn(root, "sessions", &sessions{
		tree: t, roster: &h.openSessions, known: map[op.ID]*sessionEntry{}, open: map[identity.Principal]int{},
	})
}

// begin tells an actor that the whole tree stands, so it may address any other.
type begin struct{}

// Opened is closed once the first attempt to open the database has ended.
func (h *Herd) Opened() <-chan struct{} { return h.engineView.opened }

// OpenError says why the database has never yet been opened, and whether
// another program's lock is the cause. It is nil once an engine has run.
func (h *Herd) OpenError() (locked bool, err error) {
	status := h.engineView.status.Load()
	if status.everReady || status.openError == nil {
		return false, nil
	}
	return status.locked, status.openError
}

// Submit queues a call. Until it becomes a stored task, ctx ending stops it,
// for the [task.Reason] that is the context's cause.
func (h *Herd) Submit(ctx context.Context, request task.Call) *task.Watch {
	return h.submit(newCall(ctx, h.tree, request))
}

func (h *Herd) submit(c *callActor) *task.Watch {
	watch := c.watch // c is its actor's from here on
	if !h.shutdown.unlessDraining(func() { h.send(h.tasks, submit{c}) }) {
		c.refuse(task.ServerShutdown)
	}
	return watch
}

// Keep makes a live call a stored task, without starting it again.
func (h *Herd) Keep(id op.ID, keep task.Keep) { h.send(h.tasks, route{id, keep}) }

// Shutdown sends the poison pill. It returns at once; wait on Stopped.
func (h *Herd) Shutdown() { h.system.Root.Poison(h.root.pid) }

// EndDrain cuts short the time that Shutdown gives running queries.
func (h *Herd) EndDrain() { h.send(h.root, drainOver{}) }

// Force is Shutdown without the drain or the grace. A commit is still awaited.
func (h *Herd) Force() {
	h.Shutdown()
	h.send(h.root, drainOver{force: true})
}

// Draining is closed once the poison pill has arrived.
func (h *Herd) Draining() <-chan struct{} { return h.shutdown.draining }

// Stopped is closed once every call is answered and the engine has exited.
func (h *Herd) Stopped() <-chan struct{} { return h.shutdown.stopped }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
