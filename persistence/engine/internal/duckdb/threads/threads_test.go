package threads

import (
	"testing"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
)

func TestAWorkerIsHeldOnlyByTheCallThatMustHaveWokenIt(t *testing.T) {
	const worker, never = 7, 1 << 20
	// Times are in milliseconds, and the samples end at 3000.
	for name, u := range map[string]struct {
		stuckAt, otherAt, lastSleptAt int
		held                          bool
	}{
		"it woke as the stuck call started":             {1010, 10, 1010, true},
		"it woke later, before any other call":          {10, 2010, 1010, true},
		"it woke later, beside another call":            {510, 10, 1010, false},
		"it woke as a later call started":               {10, 1010, 1010, false},
		"it was busy before the stuck call":             {1010, 10, 10, false},
		"both calls started as it woke":                 {1020, 1010, 1020, false},
		"it still sleeps now and then, so is not stuck": {10, never, 2950, false},
	} {
		at := func(ms int) time.Time { return time.Unix(1e9, 0).Add(time.Duration(ms) * time.Millisecond) }
		tracker := new(Tracker)
		stuck, other := &Usage{tracker: tracker, thread: 1, started: at(u.stuckAt)},
			&Usage{tracker: tracker, thread: 2, started: at(u.otherAt)}
		tracker.calls = map[*Usage]struct{}{stuck: {}, other: {}}
		for ms := 0; ms <= 3000; ms += 100 {
			tracker.note(at(ms), map[int]system.ThreadState{
				worker: {Running: ms > u.lastSleptAt, Sleeps: min(ms, u.lastSleptAt)},
			})
		}
		if held := stuck.holds(worker, tracker.threads[worker]); held != u.held {
			t.Errorf("%s: held is %v", name, held)
		}
	}
}
