package actors

import (
	"log/slog"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/internal/recovery"
	"github.com/duckherd/duckherd/actors/op"
)

// tree is what every actor is given: the means to spawn, send and announce, and
// the addresses of the actors that last as long as the daemon.
type tree struct {
	system     *actor.ActorSystem
	dispatcher dispatcher
	observers  observers
	log        *slog.Logger

	// These are set before [Start] returns, and never change.
	root, journal, engine, tasks, clients, sessions, branches *node
}

// newTree returns a tree without actors. Its goroutines end once stopped is closed.
func newTree(log *slog.Logger, stopped <-chan struct{}) *tree {
	// protoactor's own log would print whole messages, SQL and all.
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
	// protoactor spreads its actors over 32,768 maps, each of which keeps the
	// memory that it was once given. With an actor for every call, that adds up.
	registry := system.ProcessRegistry.LocalPIDs
	registry.LocalPIDs = slices.Clone(registry.LocalPIDs[:1])
	return &tree{system: system, dispatcher: newDispatcher(stopped), log: log}
}

func (t *tree) send(to *node, message any) { t.tell(to.pid, message) }

func (t *tree) tell(to *actor.PID, message any) { t.system.Root.Send(to, message) }

// toEngine sends a message to the actor of a branch's engine, or of the main one.
func (t *tree) toEngine(branch op.Target, message any) {
	if branch.ID == "" {
		t.send(t.engine, message)
	} else {
		t.send(t.branches, toBranch{branch, message})
	}
}

// toEngines sends an event to the actor of every engine.
func (t *tree) toEngines(event recovery.Event) {
	t.send(t.engine, event)
	t.send(t.branches, event)
}
