package actors

import (
	"context"
	"errors"

	"github.com/duckherd/duckherd/actors/internal/recovery"
	"github.com/duckherd/duckherd/actors/task"
)

// Lend returns once the database is closed, and keeps it so for another program
// until ctx ends. Calls that come meanwhile are told the borrower's name.
func (h *Herd) Lend(ctx context.Context, borrower string) error {
	id, granted := task.NewID(), make(chan struct{})
	defer h.Observe(func(notice task.Notice) {
		if lent, ok := notice.(task.DatabaseLent); ok && lent.Loan == id {
			close(granted)
		}
	})()
	h.send(h.engine, recovery.Lend{ID: id, Borrower: borrower})
	context.AfterFunc(ctx, func() { h.send(h.engine, recovery.Returned{ID: id}) })
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-h.stopped:
		return errors.New("the daemon has stopped")
	}
}
