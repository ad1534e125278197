package actors

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/task"
)

// node is an actor's address, and what can be seen of it from outside.
type node struct {
	name     string
	pid      *actor.PID
	mailbox  actor.Mailbox
	state    atomic.Value // string
	restarts atomic.Int64
}

// panicked tells an actor that it failed on an earlier message, and may have left it half handled.
type panicked struct{}

// keepState is every parent's strategy. A restart would forget which calls are
// live, and would run a task's SQL twice, so a failed actor is resumed.
var keepState = actor.NewOneForOneStrategy(0, 0, func(any) actor.Directive { return actor.ResumeDirective })

// carryOutAll does each of a machine's actions in order. The machine has already
// stepped and will not give them again, so if one panics the rest are still done,
// before the panic goes on to the actor's supervisor.
func carryOutAll[Action any](actions []Action, do func(Action)) {
	if len(actions) == 0 {
		return
	}
	defer func() { carryOutAll(actions, do) }()
	for len(actions) > 0 {
		next := actions[0]
		actions = actions[1:]
		do(next)
	}
}

// spawn starts a child of parent.
func (t *tree) spawn(
	parent actor.SpawnerContext, name string, behaviour actor.Actor, middleware ...actor.ReceiverMiddleware,
) *node {
	n := &node{name: name, mailbox: actor.Unbounded()()}
	n.state.Store("running")
	n.pid = parent.Spawn(actor.PropsFromProducer(
		func() actor.Actor { return behaviour },
		actor.WithMailbox(func() actor.Mailbox { return n.mailbox }),
		actor.WithDispatcher(t.dispatcher),
		actor.WithSupervisor(keepState),
		actor.WithGuardian(guardianOf(parent)),
		actor.WithReceiverMiddleware(append(middleware, hearAlarms, t.reportPanics(n))...),
	))
	return n
}

// guardianOf supervises the root, which has no parent to do it.
func guardianOf(parent actor.SpawnerContext) actor.SupervisorStrategy {
	if parent.Self() == nil {
		return keepState
	}
	return nil
}

// reportPanics announces a panic while its stack still exists, and passes it on to
// the supervisor.
func (t *tree) reportPanics(n *node) actor.ReceiverMiddleware {
	return func(next actor.ReceiverFunc) actor.ReceiverFunc {
		return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
			defer func() {
				cause := recover()
				if cause == nil {
					return
				}
				n.restarts.Add(1)
				t.announce(task.ActorPanicked{
					Actor: n.name, Message: fmt.Sprintf("%T", envelope.Message),
					Panic: fmt.Sprint(cause), Stack: string(debug.Stack()),
				})
				if _, again := envelope.Message.(panicked); !again {
					t.tell(ctx.Self(), panicked{})
				}
				panic(cause)
			}()
			next(ctx, envelope)
		}
	}
}

func (n *node) describe(children ...task.Node) task.Node {
	return task.Node{
		Name: n.name, State: n.state.Load().(string),
		Mailbox: n.mailbox.UserMessageCount(), Restarts: int(n.restarts.Load()),
		Children: append([]task.Node{}, children...),
	}
}
