package threads

import "time"

// DuckDB wakes a worker for each step of each query. For a small one that takes a tenth of the call's time, and
// gains nothing. So the workers are dismissed during a run of quick calls, and recalled by the first that is not.

const (
	// quickCall is the longest that a call runs without workers.
	quickCall = 5 * time.Millisecond
	// dismissAfter is how many quick calls in a row dismiss them.
	dismissAfter = 64
)

// quickRun is the latest run of quick calls. The tracker's lock guards it.
type quickRun struct {
	calls int
	// recall is set while the workers are dismissed, and overdue then rings when the oldest call is no longer quick.
	recall  func() error
	overdue *time.Timer
}

func (t *Tracker) noteStart() {
	if t.quick.recall != nil && len(t.calls) == 1 {
		t.quick.overdue.Reset(quickCall)
	}
}

// noteEnd dismisses only while no call runs, since a worker that is busy would have to be waited for.
func (t *Tracker) noteEnd(took time.Duration) {
	run := &t.quick
	run.calls++
	if took >= quickCall {
		run.calls = 0
	}
	if run.calls < dismissAfter || len(t.calls) > 0 || run.recall != nil || t.keepsWorkers {
		return
	}
	run.recall = t.Workers.DismissWorkers()
	t.keepsWorkers = run.recall == nil
	if run.overdue == nil {
		run.overdue = time.AfterFunc(quickCall, t.recallIfOverdue)
	}
}

func (t *Tracker) recallIfOverdue() {
	t.mu.Lock()
	defer t.mu.Unlock()
	run := &t.quick
	if run.recall == nil || len(t.calls) == 0 {
		return
	}
	var oldest time.Duration
	for u := range t.calls {
		oldest = max(oldest, time.Since(u.started))
	}
	switch {
	case oldest < quickCall:
		run.overdue.Reset(quickCall - oldest)
	case run.recall() != nil:
		run.overdue.Reset(sampleEvery)
	default:
		run.calls, run.recall = 0, nil
	}
}
