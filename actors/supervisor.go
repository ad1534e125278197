package actors

import (
	"fmt"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/task"
)

type (
	submit struct{ call *call }
	// route passes an event, such as a cancel, to a call's actor.
	route struct {
		id    task.ID
		event task.Event
	}
	// becameTask says that a call now counts against the tasks' half of the slots.
	becameTask struct{ id task.ID }
	// released gives back a slot, or a place in the queue.
	released struct{ id task.ID }
	// over asks that a call's actor be stopped. Were it to stop itself, its
	// Terminated could overtake its last messages.
	over struct{ id task.ID }

	refuseQueued struct{}
	cancelAll    struct{}
)

// admission is the supervisor's account of one call.
type admission struct {
	node            *node
	arrival         int
	isTask          bool
	queued, running bool
}

// supervisor admits calls, and is the parent of their actors.
type supervisor struct {
	herd  *Herd
	calls map[task.ID]*admission

	arrivals                 int
	queuedCalls, queuedTasks []*admission
	running, runningTasks    int
	draining, drained        bool
}

func (s *supervisor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case submit:
		s.accept(ctx, message.call)
	case route:
		if a := s.calls[message.id]; a != nil {
			s.herd.send(a.node, message.event)
		}
	case becameTask:
		s.countAsTask(s.calls[message.id])
	case released:
		s.release(s.calls[message.id])
	case over:
		s.remove(ctx, message.id)

	case refuseQueued:
		s.draining = true
		for _, a := range slices.Concat(s.queuedCalls, s.queuedTasks) {
			s.herd.send(a.node, task.Cancel{Reason: task.ServerShutdown})
		}
	case cancelAll:
		for _, a := range s.calls {
			s.herd.send(a.node, task.Cancel{Reason: task.ServerShutdown})
		}
	case journalOverdue:
		for id := range s.calls {
			s.remove(ctx, id)
		}
	default:
		return
	}
	s.admit()
	if s.draining && len(s.calls) == 0 && !s.drained {
		s.drained = true
		s.herd.send(s.herd.root, tasksDrained{})
	}
}

func (s *supervisor) accept(ctx actor.Context, c *call) {
	a := &admission{isTask: c.request.Background != nil, queued: true, arrival: s.arrivals}
	if !s.hasSlotFor(a) && len(s.queuedCalls)+len(s.queuedTasks) >= s.herd.config.MaxQueued {
		c.refuse(task.Overloaded)
		return
	}
	s.arrivals++
	a.node = s.herd.spawn(ctx, fmt.Sprint("task/", c.id), c)
	s.herd.calls.Store(c.id, liveCall{a.node, c.watch})
	s.calls[c.id] = a
	queue := s.queueOf(a)
	*queue = append(*queue, a)
	if len(s.calls) == 1 {
		s.reportBusy(true)
	}
}

func (s *supervisor) queueOf(a *admission) *[]*admission {
	if a.isTask {
		return &s.queuedTasks
	}
	return &s.queuedCalls
}

// hasSlotFor starts tasks into only half the slots, to leave room for calls. A
// running call that becomes a task keeps its slot.
func (s *supervisor) hasSlotFor(a *admission) bool {
	slots := s.herd.config.MaxRunning
	return s.running < slots && (!a.isTask || s.runningTasks < max(slots/2, 1))
}

// admit fills the free slots, in order of arrival.
func (s *supervisor) admit() {
	for !s.draining {
		var next *admission
		for _, queue := range [][]*admission{s.queuedCalls, s.queuedTasks} {
			if len(queue) > 0 && s.hasSlotFor(queue[0]) && (next == nil || queue[0].arrival < next.arrival) {
				next = queue[0]
			}
		}
		if next == nil {
			return
		}
		queue := s.queueOf(next)
		(*queue)[0] = nil // or the array would keep it alive
		*queue = (*queue)[1:]
		next.queued, next.running = false, true
		s.count(next, +1)
		s.herd.send(next.node, task.Admitted{})
	}
}

func (s *supervisor) countAsTask(a *admission) {
	switch {
	case a == nil || a.isTask:
	case a.running:
		a.isTask = true
		s.runningTasks++
	case a.queued:
		s.release(a)
		a.isTask, a.queued = true, true
		s.queuedTasks = append(s.queuedTasks, a)
	}
}

func (s *supervisor) count(a *admission, change int) {
	s.running += change
	if a.isTask {
		s.runningTasks += change
	}
}

func (s *supervisor) release(a *admission) {
	switch {
	case a == nil:
		return
	case a.running:
		s.count(a, -1)
	case a.queued:
		queue := s.queueOf(a)
		*queue = slices.DeleteFunc(*queue, func(other *admission) bool { return other == a })
	}
	a.queued, a.running = false, false
}

func (s *supervisor) remove(ctx actor.Context, id task.ID) {
	a := s.calls[id]
	if a == nil {
		return
	}
	s.release(a)
	delete(s.calls, id)
	s.herd.calls.Delete(id)
	ctx.Stop(a.node.pid)
	if len(s.calls) == 0 {
		s.reportBusy(false)
	}
}

// reportBusy tells the root of the first call and of the last, if it watches for idleness.
func (s *supervisor) reportBusy(anyCall bool) {
	if s.herd.config.IdleExit > 0 {
		s.herd.send(s.herd.root, busy(anyCall))
	}
}
