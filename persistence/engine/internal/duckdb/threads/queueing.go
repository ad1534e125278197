package threads

import (
	"fmt"
	"os"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
)

// WatchQueueing returns a function that says how long the calling thread has since been ready to run, and has waited
// for a CPU. Any thread may call that. It gives zero where the system does not tell.
func WatchQueueing() func() time.Duration { return watchQueueing(system.CurrentThread()) }

// WatchQueueing is [WatchQueueing] for the call's thread.
func (u *Usage) WatchQueueing() func() time.Duration {
	u.tracker.mu.Lock()
	thread := u.thread
	u.tracker.mu.Unlock()
	return watchQueueing(thread)
}

func watchQueueing(thread int) func() time.Duration {
	path := fmt.Sprintf("/proc/self/task/%d/schedstat", thread)
	read := func() (queued time.Duration) {
		counters, _ := os.ReadFile(path)
		_, _ = fmt.Sscan(string(counters), new(int64), (*int64)(&queued))
		return queued
	}
	before := read()
	return func() time.Duration { return max(read()-before, 0) }
}
