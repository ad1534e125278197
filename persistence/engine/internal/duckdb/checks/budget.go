package checks

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/threads"
)

// The budget is below the promise of 50 ms and a quarter, since an interrupt takes a while to land.
const (
	baseBudget = 40 * time.Millisecond
	// ownShare divides the time of the call's statements, and dueShare what is left of its deadline.
	ownShare, dueShare = 5, 4
	interruptEvery     = time.Millisecond
)

var errNoTime = errors.New("the checks have had their time")

// budget is the time that a call's checks may take.
type budget struct {
	ctx context.Context
	// due is the call's deadline, or zero.
	due time.Time
	// earned is what its statements have added, and spent what checks took before the present stretch of them.
	earned, spent time.Duration
	// watch times the present stretch, which ends by stopBy unless that is zero.
	watch  stopwatch
	stopBy time.Time
}

// begin starts a stretch of checking.
func (b *budget) begin() (end func()) {
	b.watch = startStopwatch()
	b.watch.queued = threads.WatchQueueing() // which costs more than a small query could afford
	if !b.due.IsZero() {
		b.stopBy = time.Now().Add(time.Until(b.due) / dueShare)
	}
	return func() { b.spent += b.watch.elapsed() }
}

func (b *budget) left() time.Duration {
	if b.ctx.Err() != nil {
		return 0
	}
	left := baseBudget + b.earned - b.spent - b.watch.elapsed()
	if !b.stopBy.IsZero() {
		return min(left, time.Until(b.stopBy))
	}
	return left
}

// isCutShort reports whether a stop or the deadline may have left the checks less time than another call would have.
func (b *budget) isCutShort() bool {
	return b.ctx.Err() != nil || (!b.stopBy.IsZero() && b.stopBy.Sub(b.watch.started) < baseBudget+b.earned)
}

// run calls work, and interrupts it for as long as it goes on past the budget. No interrupt comes after it returns.
func (b *budget) run(work func() error, interrupt func()) error {
	left := b.left()
	if left <= 0 {
		return errNoTime
	}
	var (
		mu                  sync.Mutex
		timer               *time.Timer
		isOver, interrupted bool
	)
	mu.Lock()
	timer = time.AfterFunc(left, func() {
		mu.Lock()
		defer mu.Unlock()
		if isOver {
			return
		}
		left := b.left()
		if left <= 0 {
			interrupt()
			interrupted = true
		}
		timer.Reset(max(left, interruptEvery))
	})
	mu.Unlock()
	err := work()
	mu.Lock()
	defer mu.Unlock()
	isOver = true
	timer.Stop()
	if interrupted { // even without an error, as json_serialize_plan returns its own as text
		return errNoTime
	}
	return err
}
