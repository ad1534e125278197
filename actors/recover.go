package actors

import (
	"time"

	"github.com/duckherd/duckherd/actors/task"
)

// Recover returns a window on a call whose caller lost sight of it in a commit.
// It may be this daemon's, or an earlier one's. lost is what the caller knows of it.
func (h *Herd) Recover(lost task.Record, lookup task.Lookup) *task.Watch {
	if live, ok := h.calls.get(lost.ID); ok {
		return live.watch
	}
	watch := task.NewWatch(lost)
	if stored, err := h.stored(lost.ID); err == nil {
		watch.MarkStored()
		watch.Publish(stored)
	} else {
		watch.Publish(lost.Settle(time.Now(), lookup))
	}
	return watch
}
