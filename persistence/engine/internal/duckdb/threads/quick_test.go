package threads

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// pool counts how often its workers were dismissed. Its first recall fails.
type pool struct {
	Workers
	dismissals, recalls int
	isDismissed         bool
}

func (p *pool) DismissWorkers() func() error {
	p.dismissals, p.isDismissed = p.dismissals+1, true
	return func() error {
		if p.recalls++; p.recalls == 1 {
			return errors.New("not now")
		}
		p.isDismissed = false
		return nil
	}
}

func TestWorkersAreDismissedOnlyAmongQuickCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		workers := &pool{}
		tracker := &Tracker{Workers: workers}
		run := func(durations ...time.Duration) {
			for _, duration := range durations {
				tracker.NewUsage(false).Run(func() { time.Sleep(duration) })
			}
		}
		expect := func(when string, dismissals int, isDismissed bool) {
			t.Helper()
			tracker.mu.Lock()
			defer tracker.mu.Unlock()
			if workers.dismissals != dismissals || workers.isDismissed != isDismissed {
				t.Errorf("%s: %+v", when, workers)
			}
		}
		quick := slices.Repeat([]time.Duration{quickCall - time.Millisecond}, dismissAfter)

		run(slices.Concat(quick[1:], []time.Duration{quickCall}, quick[1:])...)
		expect("after two runs that were too short", 0, false)
		tracker.NewUsage(false).Run(func() {
			run(quick...)
			expect("beside a slow call", 0, false)
		})
		run(slices.Concat(quick, quick)...)
		expect("after a long run", 1, true)
		run(2 * sampleEvery)
		expect("after a recall that had to be repeated", 1, false)
		run(quick...)
		tracker.NewUsage(false).Run(func() {
			run(quick[:2]...)
			expect("in a call that others have overtaken", 2, false)
		})
		tracker.Close()
		run(quick...)
		expect("after Close", 2, false)
		time.Sleep(2 * sampleEvery) // for the sampling to end
	})
}
