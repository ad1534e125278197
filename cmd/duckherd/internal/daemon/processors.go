package daemon

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/actors/task"
)

const (
	// fewClients is how many one processor serves.
	fewClients = 4
	// quietFor is how long after it had more the daemon may go back to one.
	quietFor = 10 * time.Second
)

// shareOneProcessor returns an observer that has the daemon run on one processor
// while it has few clients. A call passes a dozen goroutines, and with a second
// processor each step wakes a thread that finds nothing to do.
func shareOneProcessor() (observer func(task.Notice)) {
	var clients atomic.Int64
	all := runtime.GOMAXPROCS(0)
	adjust := time.AfterFunc(0, func() {
		if clients.Load() > fewClients {
			runtime.GOMAXPROCS(all)
		} else {
			runtime.GOMAXPROCS(1)
		}
	})
	return func(notice task.Notice) {
		switch notice.(type) {
		case task.ClientJoined:
			if clients.Add(1) == fewClients+1 {
				adjust.Reset(0)
			}
		case task.ClientLeft:
			if clients.Add(-1) == fewClients {
				adjust.Reset(quietFor)
			}
		}
	}
}
