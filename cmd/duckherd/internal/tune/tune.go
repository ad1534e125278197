// Package tune adjusts the Go runtime and the process for fast small calls and low idle memory.
//
// An adjustment, here or elsewhere, stays only while it gains at least 5% on a benchmark row. Without each, SELECT 1
// takes this much more CPU time, to within about 5 points:
//
//	27%  reusing actors' goroutines
//	17%  1 ms of timer slack
//	12%  8 MiB of heap ballast
//	11%  no DuckDB workers after 64 calls in a row of under 5 ms, until one takes longer
//	 9%  one processor for a quiet daemon
//	 9%  jemalloc for the whole process
//	 7%  remembering the last head of a frame, at both ends of the engine's link
//
// And without each of these, idle memory is this much larger:
//
//	100%  releasing the binary's pages at rest
//	 27%  releasing them after the start
//	 17%  releasing an idle heap
package tune

import (
	"runtime/debug"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
)

// settleTime is how long after its start, or its last activity, a process returns memory to the system.
const settleTime = time.Second

// restTime is how long after its last work a daemon or an engine drops the binary's pages again. That is longer than
// an engine lasts by default, as its next call has to map them anew.
const restTime = 5 * time.Second

// ballast raises the heap size at which garbage is collected. It is never touched, so it uses no real
// memory. Without it the heap is so small that every few results start a collection.
var ballast []byte //nolint:unused // only the collector looks at it

// Tuner keeps a daemon or an engine tuned to its load. It is safe for concurrent use.
type Tuner struct {
	idle, rest *time.Timer
	mayUseOne  bool
	// firstNotice delays the switch to one processor until the daemon has started and read GOMAXPROCS.
	firstNotice sync.Once
	processors  processors
}

// Process tunes any process. Most of the binary's pages are used only at start-up, so it drops them. They stay in
// the page cache, and come back on use.
func Process() { time.AfterFunc(settleTime, dropCodePages) }

// Engine tunes a process that runs DuckDB. That releases its own memory, as it has DuckDB's heap too.
func Engine() *Tuner {
	ballast = make([]byte, 8<<20)
	return &Tuner{rest: time.AfterFunc(restTime, dropCodePages)}
}

// Daemon tunes a process that serves clients. A private daemon keeps all its processors, since a read from the
// terminal could block a single one.
func Daemon(private bool) *Tuner {
	t := Engine()
	t.idle, t.mayUseOne = time.AfterFunc(settleTime, debug.FreeOSMemory), !private && system.PollsPipes
	return t
}

// NoteWork says that the process has just done some.
func (t *Tuner) NoteWork() { t.rest.Reset(restTime) }

// Observe must be given the daemon's notices. After settleTime without one, free heap memory is returned to the system.
func (t *Tuner) Observe(notice task.Notice) {
	t.NoteWork()
	t.idle.Reset(settleTime)
	if t.mayUseOne {
		t.firstNotice.Do(t.processors.useOneWhenQuiet)
		t.processors.observe(notice)
	}
}

// BeforeBlocking switches to all processors for a while. A thread that waits for the disk keeps its
// processor at first, which would stall a daemon that has only one.
func (t *Tuner) BeforeBlocking() { t.processors.widen() }
