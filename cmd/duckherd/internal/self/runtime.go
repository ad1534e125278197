package self

import (
	"runtime/debug"
	"time"
)

// settleTime is how long a process takes to have started, or to count as idle.
const settleTime = time.Second

// ballast counts as live memory, and costs none as it is never touched. Without
// it the heap is so small that every few results start a garbage collection.
var ballast []byte //nolint:unused // only the collector looks at it

// CollectLessOften suits a process that serves calls.
func CollectLessOften() { ballast = make([]byte, 8<<20) }

// ShedStartUp lets go, once, of the binary's pages, most of which only starting
// has touched. They stay in the system's cache, and those in use come back.
func ShedStartUp() { time.AfterFunc(settleTime, shedPages) }

// ShrinkWhenIdle gives the free heap back to the system whenever stir has not been called for a while.
func ShrinkWhenIdle() (stir func()) {
	idle := time.AfterFunc(settleTime, debug.FreeOSMemory)
	return func() { idle.Reset(settleTime) }
}
