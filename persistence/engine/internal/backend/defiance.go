package backend

import (
	"time"

	"github.com/duckherd/duckherd/persistence/link"
)

// Thread is the one that a job runs on.
type Thread interface {
	// Demote leaves it only the CPU that no other wants.
	Demote()
	// WatchQueueing returns a function that says how long it has since waited for a CPU.
	WatchQueueing() func() time.Duration
}

// RunsOn says which thread the job has, should it ignore its interrupt.
func (j *Job) RunsOn(thread Thread) { j.thread.Store(&thread) }

// Excuse runs a step of duckherd's own that no interrupt stops, so that its time is not held against the client.
func (j *Job) Excuse(step func() error) error {
	j.excused.Store(true)
	defer j.excused.Store(false)
	return step()
}

// reportDefiance tells the daemon if an interrupted job has had the time to stop, and has not. Only the engine can
// tell that from a job that had no chance: on a busy machine a thread waits for a CPU most of the time.
func (j *Job) reportDefiance(allowed time.Duration) {
	queued := func() time.Duration { return 0 }
	if thread := j.thread.Load(); thread != nil {
		queued = (*thread).WatchQueueing()
	}
	step := allowed / 4
	for had := time.Duration(0); had < allowed; {
		began, before := time.Now(), queued()
		time.Sleep(step)
		if j.IsFinished() {
			return
		}
		if !j.excused.Load() {
			had += min(time.Since(began)-(queued()-before), step) // a longer step means that the process was frozen
		}
	}
	j.Send(link.Frame{Kind: link.Defiant})
}
