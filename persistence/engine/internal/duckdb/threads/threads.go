// Package threads lowers the CPU priority of queries. A stuck query gets only idle time, so that it
// can be left running until the others have finished. A client's slow queries beyond its share get
// a tenth of their weight. During a run of quick calls, DuckDB has no workers to wake.
//
// A query runs on the thread of its call and on any of DuckDB's workers. DuckDB does not say what a
// worker is doing, so that is inferred from when it last slept. A worker in doubt is left alone.
package threads

import (
	"runtime"
	"sync"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
)

// sampleEvery is how often the threads are looked at while a call is older than that.
const sampleEvery = 100 * time.Millisecond

// Workers is DuckDB's pool of threads.
type Workers interface {
	// AddWorker adds one, until stop is called and has returned.
	AddWorker() (stop func())
	// RenewWorkers replaces them all. No query may be running.
	RenewWorkers()
	// DismissWorkers ends them all until they are recalled, or returns nil. No query may be running.
	DismissWorkers() (recall func() error)
}

// Tracker knows which calls are running.
type Tracker struct {
	Workers Workers

	mu       sync.Mutex
	calls    map[*Usage]struct{}
	sampling bool

	threads   map[int]thread
	sampledAt time.Time

	// standIns stop the workers that were added to replace demoted ones.
	standIns []func()

	quick quickRun
	// keepsWorkers is set once they cannot be dismissed.
	keepsWorkers bool
}

// Usage is one call's use of threads.
type Usage struct {
	tracker *Tracker
	// These are guarded by the tracker's lock. Its thread is 0 while it has none.
	thread  int
	started time.Time
	// yields says that its thread is to be lowered once it has proved slow.
	yields, lowered, demoted bool
}

// thread is what the samples have shown of one thread.
type thread struct {
	system.ThreadState
	// It last slept between these two times.
	sleptAfter, sleptBy time.Time
	demoted             bool
}

// NewUsage returns the usage of a call that has yet to run.
func (t *Tracker) NewUsage(yields bool) *Usage { return &Usage{tracker: t, yields: yields} }

// Run does the call's work on one thread. A demoted thread cannot be promoted again, so if Run
// reports true the goroutine must end, which ends the thread.
func (u *Usage) Run(work func()) (demoted bool) {
	runtime.LockOSThread()
	u.begin()
	work()
	if demoted = u.end(); !demoted {
		runtime.UnlockOSThread()
	}
	return demoted
}

func (u *Usage) begin() {
	t := u.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	u.thread, u.started = system.CurrentThread(), time.Now()
	if t.calls == nil {
		t.calls = map[*Usage]struct{}{}
	}
	t.calls[u] = struct{}{}
	t.noteStart()
	if !t.sampling {
		t.sampling = true
		go t.watch()
	}
}

func (u *Usage) end() (demoted bool) {
	t := u.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	u.thread = 0
	delete(t.calls, u)
	if len(t.calls) == 0 {
		t.restoreWorkers()
	}
	t.noteEnd(time.Since(u.started))
	return u.lowered || u.demoted
}

// Close stops the workers that were added, so that DuckDB can be closed.
func (t *Tracker) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.restoreWorkers()
	t.keepsWorkers, t.quick.recall = true, nil
}

// restoreWorkers gets rid of demoted workers once their query has stopped after all.
func (t *Tracker) restoreWorkers() {
	if t.standIns == nil {
		return
	}
	for _, stop := range t.standIns {
		stop()
	}
	t.standIns = nil
	t.Workers.RenewWorkers()
}

// watch samples the threads for as long as there are calls. Quick ones cost it nothing.
func (t *Tracker) watch() {
	for again := true; again; {
		time.Sleep(sampleEvery)
		t.mu.Lock()
		slow := false
		for u := range t.calls {
			if time.Since(u.started) < sampleEvery {
				continue
			}
			slow = true
			if u.yields {
				u.yields, u.lowered = false, system.LowerThread(u.thread)
			}
		}
		again = len(t.calls) > 0
		t.sampling = again
		t.mu.Unlock()
		if slow {
			states := system.Threads()
			t.note(time.Now(), states)
		}
	}
}

// note takes in a sample of the threads.
func (t *Tracker) note(now time.Time, states map[int]system.ThreadState) {
	t.mu.Lock()
	defer t.mu.Unlock()
	threads := make(map[int]thread, len(states))
	for id, present := range states {
		th, known := t.threads[id]
		if !known || !present.Running || present.Sleeps != th.Sleeps {
			th.sleptAfter, th.sleptBy = t.sampledAt, now
		}
		th.ThreadState = present
		threads[id] = th
	}
	t.threads, t.sampledAt = threads, now
}

// Demote leaves a call's threads only the CPU that no other wants, and gives
// DuckDB a new worker for each that the call holds.
func (u *Usage) Demote() {
	t := u.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	if u.thread == 0 {
		return
	}
	u.demoted = system.DemoteThread(u.thread)
	for id, th := range t.threads {
		if u.holds(id, th) && system.DemoteThread(id) {
			th.demoted = true
			t.threads[id], t.standIns = th, append(t.standIns, t.Workers.AddWorker())
		}
	}
}

// holds reports whether a thread is a worker that is stuck in this call. Such a worker woke during
// the call and has not slept for some time. If other calls were running then, it must have woken
// just as this call started, and not as any other did.
func (u *Usage) holds(id int, th thread) bool {
	t := u.tracker
	if th.demoted || t.sampledAt.Sub(th.sleptBy) < 2*sampleEvery || th.sleptBy.Before(u.started) {
		return false
	}
	wokeAsStarted := func(call *Usage) bool { return th.sleptAfter.Before(call.started.Add(sampleEvery)) }
	for other := range t.calls {
		mayHaveWoken := other != u && !other.demoted && other.started.Before(th.sleptBy)
		if other.thread == id || (mayHaveWoken && (!wokeAsStarted(u) || wokeAsStarted(other))) {
			return false
		}
	}
	return true
}
