package actors

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/internal/conceal"
	"github.com/duckherd/duckherd/actors/internal/recovery"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Herd is the way into a running tree. Its methods are safe for concurrent use.
// No actor holds it: each is given the [tree], and what else it needs.
type Herd struct {
	*tree
	config   Config
	shutdown *shutdown
	pulse    pulse
	// forCalls is given to every call.
	forCalls *callServices

	// The actors publish these.
	calls         roster[op.ID, liveCall]
	connected     roster[int, *Client]
	openSessions  roster[op.ID, openSession]
	branchEngines roster[op.ID, branchEngine]
	engineView    *engineView
}

// Start starts the tree and its first engine, without waiting for the database.
func Start(config Config) *Herd {
	h := &Herd{config: config, shutdown: newShutdown(), engineView: newEngineView()}
	h.tree = newTree(config.Log, h.shutdown.stopped)
	h.forCalls = &callServices{
		tree: h.tree, autocommits: config.Autocommits, interruptGrace: config.InterruptGrace,
		history: config.History, concealer: conceal.Concealer{HasEncrypted: config.HasEncrypted},
		resolver: config.Resolver,
	}
	h.Observe(func(notice task.Notice) { logNotice(config.Log, notice) })
	h.Observe(config.History.Observe)
	h.Observe(h.pulse.observe)

	started := make(chan struct{})
	h.root = h.spawn(h.system.Root, "root", &root{
		tree: h.tree, shutdown: h.shutdown,
		drainTime: config.Drain, interruptGrace: config.InterruptGrace, idleExit: config.IdleExit,
		spawnChildren: func(ctx actor.Context) {
			h.spawnChildren(ctx)
			close(started)
		},
	}, drainOnPoison)
	<-started
	h.send(h.engine, recovery.Begin{})
	h.send(h.journal, begin{})
	h.send(h.root, begin{})
	return h
}

func (h *Herd) spawnChildren(root actor.Context) {
	t, config := h.tree, h.config
	t.journal = t.spawn(root, "journal", &journal{
		tree: t, store: config.Journal, scratchID: config.ScratchID,
		concealer: conceal.Concealer{HasEncrypted: config.HasEncrypted},
	})
	main := newEngine(t, config, h.engineView)
	t.engine = t.spawn(root, "engine", main)
	main.node = t.engine
	t.branches = t.spawn(root, "branches", &branches{
		tree: t, config: config, roster: &h.branchEngines, engines: map[op.ID]*node{},
		dropping: map[op.ID][]chan struct{}{},
	})
	t.engine.state.Store("starting")
	t.tasks = t.spawn(root, "tasks", newSupervisor(t, config, &h.calls))
	t.clients = t.spawn(root, "clients", &clients{tree: t, roster: &h.connected})
	t.sessions = t.spawn(root, "sessions", newSessions(t, config, &h.openSessions))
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
	return h.submit(newCall(ctx, h.forCalls, request))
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
