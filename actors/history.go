package actors

import (
	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// History stores every call that has ended. Its methods may be called
// concurrently, and only List and Find may block.
type History interface {
	Observe(task.Notice)
	// Intend notes a write as it must stand if the daemon dies in its commit.
	// durable waits until that is on disk.
	Intend(task.Record, op.Request) (durable func() error)
	List(task.HistoryFilter) ([]task.Entry, error)
	Find(prefix string, caller identity.Principal) (task.Entry, error)
}

// History returns the calls that filter selects, newest first.
func (h *Herd) History(filter task.HistoryFilter) ([]task.Entry, error) {
	if filter.Branch != "" {
		var err error
		if filter.BranchID, err = h.config.Resolver.FindBranch(filter.Branch, filter.Caller); err != nil {
			return nil, err
		}
	}
	return h.config.History.List(filter)
}

// Entry returns the one call in the history whose id starts with prefix, among
// those that caller may touch.
func (h *Herd) Entry(prefix string, caller identity.Principal) (task.Entry, error) {
	return h.config.History.Find(prefix, caller)
}

// intend puts the write at the gate on disk, off the actor.
func (c *callActor) intend() {
	t, self := c.tree, c.ctx.Self()
	durable := c.history.Intend(c.concealer.ForHistory(c.machine.Intent(), c.asked.Request))
	go func() { t.tell(self, task.Intended{Err: durable()}) }()
}
