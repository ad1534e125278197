package recovery

import (
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

const (
	// lockWait is how long a call waits for another program to let go of the file.
	lockWait = 2 * time.Second
	// The pause after a failed start doubles from minBackoff to maxBackoff.
	minBackoff, maxBackoff = 50 * time.Millisecond, time.Second
	// startAttempts is how often an engine may die at start-up without reporting why, before the waiting calls fail.
	startAttempts = 3
	// A checkpoint gets this long before the engine is killed, which loses nothing.
	checkpointAtExit, checkpointAtRelease = 600 * time.Millisecond, 30 * time.Second
)

// EngineError is the type of a mistake that is the engine's and not DuckDB's.
const EngineError = "EngineError"

type state string

const (
	released   state = "released" // no process, and the file is unlocked
	starting   state = "starting"
	running    state = "running"
	closing    state = "closing"
	killed     state = "killed"
	backingOff state = "backing off"
)

// process is the state of the engine's process.
type process struct {
	state state
	// until is when the current state times out: the end of a backoff, of the idle time, or of a checkpoint's time.
	until time.Time

	// writable is the mode of this process, and wantsWrite that of the next.
	writable, wantsWrite bool
	// readersOnly opens the next process read-only despite wantsWrite, because opening for writing failed.
	// It stays set while that process lives.
	readersOnly bool

	failures            int
	lastFailure         *op.QueryError
	attempted, everOpen bool
	draining, stopping  bool
}

func (m *Machine) enter(state state, lasting time.Duration) {
	m.state, m.until = state, time.Time{}
	if lasting > 0 {
		m.until = m.now.Add(lasting)
	}
}

func (m *Machine) timeIsUp() bool { return !m.until.IsZero() && m.reached(m.until) }

func (m *Machine) advanceProcess() {
	if m.state == running && m.config.ReleaseAfter > 0 {
		m.releaseWhenIdle()
	}
	switch m.state {
	case closing:
		if soon := m.now.Add(checkpointAtExit); ((len(m.waiting) > 0 && len(m.loans) == 0) || m.stopping) &&
			soon.Before(m.until) {
			m.until = soon
		}
		if m.timeIsUp() {
			m.until = time.Time{}
			m.do(Kill{})
		}
	case backingOff:
		if m.timeIsUp() {
			m.enter(released, 0)
			// Retry until the first attempt has a result, even if no call is waiting.
			if !m.attempted || len(m.waiting) > 0 {
				m.launch()
			}
		}
	case released:
		if len(m.waiting) > 0 {
			m.launch()
		}
	}
}

func (m *Machine) launch() {
	if m.state != released || m.stopping || len(m.loans) > 0 {
		return
	}
	m.enter(starting, 0)
	m.writable = m.wantsWrite && !m.readersOnly
	m.do(Launch{ReadWrite: m.writable})
	m.watchPulse()
}

func (m *Machine) opened() {
	if m.state != starting {
		return
	}
	m.enter(running, 0)
	m.failures, m.lastFailure, m.attempted, m.everOpen = 0, nil, true, true
	m.do(Opened{ReadWrite: m.writable})
	if m.readersOnly { // let the readers run before a writer makes the engine reopen
		for _, j := range slices.Clone(m.waiting) {
			if !j.mayWrite() && m.mustReopen() {
				m.start(j)
			}
		}
	}
}

// releaseWhenIdle closes an idle engine, which unlocks the file for other programs.
func (m *Machine) releaseWhenIdle() {
	switch {
	case len(m.running)+len(m.waiting)+len(m.sessions) > 0:
		m.until = time.Time{}
	case m.until.IsZero():
		m.enter(running, m.config.ReleaseAfter)
	}
	if m.timeIsUp() {
		m.enter(closing, checkpointAtRelease)
		m.do(Close{})
	}
}

func (m *Machine) stop() {
	m.stopping = true
	switch m.state {
	case released, backingOff:
		m.enter(released, 0)
		m.do(Stopped{})
	case starting:
		m.enter(closing, 0)
		m.do(Kill{})
	case running:
		m.enter(closing, checkpointAtExit)
		m.do(Close{})
	}
}

func (m *Machine) launchFailed(queryErr *op.QueryError) {
	m.enter(released, 0)
	m.health = health{}
	if m.stopping {
		m.do(Stopped{})
	} else {
		m.failedToOpen(queryErr, false)
	}
}

func (m *Machine) exited(exit task.EngineExited) {
	was, cause := m.state, m.explain(exit)
	m.enter(released, 0)
	m.do(Exited{cause})
	m.loseSessions("DuckDB was restarted; " + cause)
	switch was {
	case starting:
		m.diedStarting(exit)
	case closing:
		m.readersOnly = false
		m.do(Announce{task.EngineEnded{Cause: cause, Released: true}})
	case running, killed:
		m.readersOnly = false
		m.do(Announce{task.EngineEnded{Cause: cause, Queries: len(m.running)}})
		m.lose(exit, was == killed)
	}
	m.health = health{}
	if m.stopping {
		m.do(Stopped{})
	} else if was == killed && !m.draining {
		m.launch() // after a crash, only the next call starts an engine, to avoid a crash loop
	}
}

// explain says how the engine ended, for the log and the tree.
func (m *Machine) explain(exit task.EngineExited) string {
	switch {
	case exit.OpenError != nil:
		return "failed to open: " + exit.OpenError.Message
	case m.state == closing:
		return "released"
	case m.health.kill != nil && (m.state == killed || m.state == starting):
		return "killed: " + m.health.kill.cause
	case exit.Invalidated:
		return "invalidated: " + exit.How
	}
	return "crashed: " + exit.How
}

func (m *Machine) diedStarting(exit task.EngineExited) {
	switch {
	case exit.OpenError != nil:
		m.failedToOpen(exit.OpenError, exit.Locked)
	case m.failures >= startAttempts: // until then, it may have been killed from outside
		m.failedToOpen(op.Errorf(EngineError, "The engine died as it opened the database: %s", exit.How), false)
	}
	if m.writable && m.readersOnly {
		return // the readers need not wait
	}
	pause := min(minBackoff<<min(m.failures, 10), maxBackoff)
	if exit.Locked {
		pause = min(pause, 4*minBackoff)
	}
	m.failures++
	m.enter(backingOff, pause)
}

// failedToOpen fails the waiting calls with the error, except those that a later attempt may still serve.
func (m *Machine) failedToOpen(failure *op.QueryError, locked bool) {
	if m.lastFailure == nil || *m.lastFailure != *failure {
		m.do(Announce{task.EngineFailed{QueryError: failure}})
	}
	m.lastFailure, m.attempted = failure, true
	m.do(OpenFailed{failure, locked})

	// If only opening for writing failed, as when another program is reading the file, readers can still be served.
	mayRead := m.writable && (!m.config.ReadWrite || (locked && (m.everOpen || !m.config.InitWrites)))
	m.readersOnly = false
	m.waiting = slices.DeleteFunc(m.waiting, func(j *job) bool {
		if mayRead && !j.mayWrite() {
			m.readersOnly = true
			return false
		}
		if locked && m.now.Sub(j.since) < lockWait {
			return false
		}
		m.suspects.forget(j.ID)
		m.do(Tell{j.ID, task.Finished{QueryError: failure}})
		return true
	})
	m.wantsWrite = m.config.ReadWrite || slices.ContainsFunc(m.waiting, (*job).mayWrite)
}
