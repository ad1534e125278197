package actors

import (
	"context"

	"github.com/duckherd/duckherd/actors/internal/recovery"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// maxQuestions bounds the writes that wait for approval, since they have no place in the queue.
const maxQuestions = 1000

// ask makes a question known, unless too many wait already.
func (c *callActor) ask() {
	t := c.tree
	if c.questions.Load() >= maxQuestions {
		t.tell(c.ctx.Self(), task.Cancel{Reason: task.Overloaded})
		return
	}
	record := c.machine.Record()
	if record.Phase == task.AtGate {
		c.toEngine(recovery.Parked{ID: c.id})
	}
	t.announce(task.ApprovalAsked{Record: record})
}

func (c *callActor) countQuestion(isAsking bool) {
	switch {
	case isAsking && !c.isAsking:
		c.questions.Add(1)
	case !isAsking && c.isAsking:
		c.questions.Add(-1)
	}
	c.isAsking = isAsking
}

// Watch returns the window on a call, for as long as it is live.
func (h *Herd) Watch(id op.ID) (*task.Watch, bool) {
	live, ok := h.calls.get(id)
	return live.watch, ok
}

// Decide answers a call's question. It returns the call once that has ended or
// asks another, or as it stands when ctx ends. Of two answers the first counts.
func (h *Herd) Decide(ctx context.Context, id op.ID, answer task.Decided) (task.Record, error) {
	watch, ok := h.Watch(id)
	if !ok {
		return task.Record{}, task.ErrNotWaiting
	}
	question, changed := watch.Question()
	if question == nil || question.Number != answer.Number {
		return task.Record{}, task.ErrNotWaiting
	}
	h.send(h.tasks, route{id, answer})
	for question == nil || question.Number == answer.Number {
		select {
		case <-changed:
			question, changed = watch.Question()
		case <-watch.Ended():
			return watch.Record(), nil
		case <-ctx.Done():
			return watch.Record(), nil
		}
	}
	return watch.Record(), nil
}
