package actors

import (
	"fmt"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/internal/admission"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

type (
	submit struct{ call *callActor }
	// route passes an event, such as a cancel, to a call's actor.
	route struct {
		id    op.ID
		event task.Event
	}
	// over asks that a call's actor be stopped. Were it to stop itself, its
	// Terminated could overtake its last messages.
	over struct{ id op.ID }

	cancelAll struct{}
)

// supervisor is the parent of the calls' actors. It routes their cancels, and
// carries out what the admission machine decides.
type supervisor struct {
	tree      *tree
	calls     map[op.ID]*node
	roster    *roster[op.ID, liveCall]
	admission *admission.Machine
	tick      alarm

	// reportsBusy says that the root watches for idleness.
	reportsBusy       bool
	draining, drained bool
}

func newSupervisor(t *tree, config Config, shown *roster[op.ID, liveCall]) *supervisor {
	return &supervisor{
		tree: t, calls: map[op.ID]*node{}, roster: shown, reportsBusy: config.IdleExit > 0,
		admission: admission.NewMachine(config.MaxRunning, config.MaxQueued),
	}
}

func (s *supervisor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case submit:
		s.accept(ctx, message.call)
	case route:
		s.route(message.id, message.event)
	case over:
		s.remove(ctx, message.id)
	case admission.Draining:
		s.draining = true
		s.step(message)
	case admission.Event:
		s.step(message)

	case cancelAll:
		for id := range s.calls {
			s.route(id, task.Cancel{Reason: task.ServerShutdown})
		}
	case journalOverdue:
		for id := range s.calls {
			s.remove(ctx, id)
		}
	case panicked: // its tick may not have been set, nor the end of the drain reported
	case *actor.Stopped:
		s.tick.stop()
		return
	default:
		return
	}
	s.tick.ringBy(ctx, s.admission.Wake(), admission.Tick{})
	if s.draining && len(s.calls) == 0 && !s.drained {
		s.drained = true
		s.tree.send(s.tree.root, tasksDrained{})
	}
}

func (s *supervisor) route(id op.ID, event task.Event) {
	if call := s.calls[id]; call != nil {
		s.tree.send(call, event)
	}
}

func (s *supervisor) step(event admission.Event) { s.carryOut(s.admission.Step(time.Now(), event)) }

func (s *supervisor) carryOut(actions []admission.Action) {
	for _, action := range actions {
		s.route(action.ID, action.Event)
	}
}

// accept gives a new call its actor, unless it is refused outright.
func (s *supervisor) accept(ctx actor.Context, c *callActor) {
	id, watch := c.id, c.watch // c is its actor's once that is spawned
	var actions []admission.Action
	if c.asked.Request.Session() != "" { // it asks for a slot once it has its session
		s.tree.send(s.tree.sessions, c.borrowing())
	} else if !c.asked.Request.NeedsResolving() {
		actions = s.admission.Step(time.Now(), admission.Arrived{
			ID: id, Principal: watch.Record().Principal, IsTask: c.asked.Background != nil,
		})
	}
	defer s.carryOut(actions) // they are other calls' too, so a panic must not lose them
	if slices.Contains(actions, admission.Action{ID: id, Event: task.Cancel{Reason: task.Overloaded}}) {
		c.refuse(task.Overloaded)
	} else {
		s.calls[id] = s.tree.spawn(ctx, fmt.Sprint("task/", id), c)
		s.roster.add(id, liveCall{s.calls[id], watch})
		if len(s.calls) == 1 {
			s.reportBusy(true)
		}
	}
}

func (s *supervisor) remove(ctx actor.Context, id op.ID) {
	call := s.calls[id]
	if call == nil {
		return
	}
	delete(s.calls, id)
	s.roster.remove(id)
	ctx.Stop(call.pid)
	if len(s.calls) == 0 {
		s.reportBusy(false)
	}
}

// reportBusy tells the root of the first call and of the last.
func (s *supervisor) reportBusy(anyCall bool) {
	if s.reportsBusy {
		s.tree.send(s.tree.root, busy(anyCall))
	}
}
