package checks

import (
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/threads"
	"github.com/duckherd/duckherd/persistence/system"
)

// maxStarvation is the most time that a stopwatch leaves out.
const maxStarvation = time.Second

// running counts the statements that are being run or checked, and so share the engine's CPU time.
var running atomic.Int64

// stopwatch leaves out time in which the engine waited for a CPU. Otherwise a busy machine would skip even the
// checks of a tiny table.
type stopwatch struct {
	started time.Time
	cpu     time.Duration
	sharers int64
	// queued, if set, returns how long the call's thread has waited for a CPU.
	queued func() time.Duration
}

func startStopwatch() stopwatch {
	return stopwatch{started: time.Now(), cpu: system.CPUTime(), sharers: running.Load()}
}

// startExactStopwatch costs more than a small query can afford.
func startExactStopwatch() stopwatch {
	watch := startStopwatch()
	watch.queued = threads.WatchQueueing()
	return watch
}

func (s stopwatch) elapsed() time.Duration {
	wall := time.Since(s.started)
	if wall < time.Millisecond { // too little to be worth a call to the system
		return wall
	}
	busy := min(wall, (system.CPUTime()-s.cpu)/time.Duration(max(s.sharers, running.Load(), 1)))
	if s.queued != nil {
		busy = min(busy, wall-s.queued())
	}
	return max(busy, wall-maxStarvation)
}

// Time returns how long some work of a call takes, as its checks count time.
func Time(work func()) time.Duration {
	watch := startStopwatch()
	work()
	return watch.elapsed()
}
