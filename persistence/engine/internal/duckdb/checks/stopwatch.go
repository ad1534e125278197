package checks

import (
	"sync/atomic"
	"time"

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

// StartTiming returns a function that says how much time has passed, as a call's checks count it.
func StartTiming() (elapsed func() time.Duration) { return startStopwatch().elapsed }
