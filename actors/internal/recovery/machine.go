package recovery

import (
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Config is a machine's settings, as actors.Config describes them.
type Config struct {
	Autocommits, ReadWrite, InitWrites        bool
	MemoryCeiling                             int64
	InterruptGrace, RecycleWait, ReleaseAfter time.Duration
	// Cores is how many queries of one client get a full share of the CPU. Zero is all.
	Cores int
}

// Machine tracks the engine process, through all its restarts, and its queries.
type Machine struct {
	config Config
	// Both are oldest first.
	waiting, running []*job

	process
	health   health
	suspects suspects
	offences offences
	sessions map[op.ID]*session
	loans    []loan

	now, wake time.Time
	actions   []Action
}

// job is a query that waits for the engine, or runs on it.
type job struct {
	Submitted
	since time.Time // when it began to wait, or to run
	// waitsFor is what its call was last told that it waits for.
	waitsFor task.Wait

	// ask is its latest request to commit.
	ask task.CommitAsked
	// Each is zero unless the query is in that state.
	stuckAt, askedAt, parkedAt, grantedAt, lateAt time.Time

	// writes is set once a read-only engine has refused the query because it writes.
	writes bool

	// defied is set once the engine has seen it ignore its interrupt. Until then a stuck query may only
	// be short of CPU, or on a frozen engine.
	defied bool

	recalled, withdrawn bool
	clientLeftAt        time.Time
	statement           *statement
}

func (j *job) isStuck() bool      { return !j.stuckAt.IsZero() }
func (j *job) isDefiant() bool    { return j.isStuck() && j.defied }
func (j *job) isHealthy() bool    { return j.stuckAt.IsZero() }
func (j *job) isCommitting() bool { return !j.grantedAt.IsZero() }
func (j *job) mayWrite() bool     { return j.Request.MayWrite() }

func find(jobs []*job, id op.ID) *job {
	return first(jobs, func(j *job) bool { return j.ID == id })
}

func first(jobs []*job, matches func(*job) bool) *job {
	if at := slices.IndexFunc(jobs, matches); at >= 0 {
		return jobs[at]
	}
	return nil
}

func without(jobs []*job, j *job) []*job {
	return slices.DeleteFunc(jobs, func(other *job) bool { return other == j })
}

// NewMachine returns a machine that has no engine yet.
func NewMachine(config Config) *Machine {
	return &Machine{
		config:   config,
		process:  process{state: released, wantsWrite: config.ReadWrite},
		suspects: suspects{records: map[op.ID]*suspect{}},
		sessions: map[op.ID]*session{},
	}
}

// Wake is when the machine next needs a [Tick], or zero if it needs none.
func (m *Machine) Wake() time.Time { return m.wake }

// State is the engine's state in a word, for the tree.
func (m *Machine) State() string {
	if m.state == running && m.health.killPlanned {
		return "recycling"
	}
	if m.isLent() {
		return "lent"
	}
	return string(m.state)
}

// Step applies one event and returns the actions to take, in order. An event
// that makes no sense in the present state is ignored.
func (m *Machine) Step(now time.Time, event Event) []Action {
	m.now, m.wake = now, time.Time{}
	defer func() { m.actions = nil }() // they may hold a large result
	switch e := event.(type) {
	case Submitted:
		if j := (&job{Submitted: e, since: now}); !m.lacksSession(j, "DuckDB was restarted") {
			m.waiting, m.wantsWrite = append(m.waiting, j), m.wantsWrite || j.mayWrite()
		}
	case Withdrawn:
		m.withdraw(e.ID)
	case Granted:
		// If not, the engine is dead or dying, and the call will be told.
		if j := find(m.running, e.ID); j != nil && m.state == running {
			j.parkedAt, j.grantedAt = time.Time{}, now
			m.do(Grant(e))
		}
	case Parked:
		if j := find(m.running, e.ID); j != nil {
			j.parkedAt = now
		}
	case Stuck:
		m.stuck(e.ID)
	case CommitLate:
		if j := find(m.running, e.ID); j != nil && j.isCommitting() {
			j.lateAt = now
		}
	case ClientLeft:
		m.clientLeft(e.ID)
	case Lend:
		m.loans = append(m.loans, loan{Lend: e})
	case Returned:
		m.returned(e.ID)

	case LaunchFailed:
		m.launchFailed(e.QueryError)
	case Reported:
		m.hear(e.Report)
	case Measured:
		m.measured(e)

	case Begin:
		m.launch()
	case Draining:
		m.draining = true
	case Abort:
		m.abort(e)
	case Stop:
		m.stop()
	}
	m.advance()
	return m.actions
}

func (m *Machine) do(action Action) { m.actions = append(m.actions, action) }

// reached reports whether a time has come. If not, it also asks for a [Tick] at that time.
func (m *Machine) reached(t time.Time) bool {
	if !m.now.Before(t) {
		return true
	}
	if m.wake.IsZero() || t.Before(m.wake) {
		m.wake = t
	}
	return false
}

// advance takes every step whose preconditions now hold.
func (m *Machine) advance() {
	m.forgetOffences()
	m.watchPulse()
	if m.state == running {
		m.watchSize()
		m.watchCommits()
		m.serve()
	}
	switch m.advanceProcess(); {
	case m.state == running:
	case len(m.loans) > 0:
		m.advanceLoans()
		m.holdAll(task.ForLoan)
	default:
		m.holdAll(task.ForEngine)
	}
}

// serve kills the engine if its time has come, and otherwise gives it work.
func (m *Machine) serve() {
	plan, planned := m.planKill()
	m.health.killPlanned = planned
	due := planned && m.reached(plan.due)
	spared := planned && m.sparesSession()
	if planned && (due || (!spared && !slices.ContainsFunc(m.running, m.delaysKill))) && !m.awaitsCommit(plan) {
		m.kill(plan)
		return
	}
	// Once a kill is due, no query starts and no commit is granted, so commits cannot delay it for ever.
	if !due {
		m.passAsks()
	}
	switch {
	case m.makesWayForLoan():
		m.holdAll(task.ForLoan)
	case due || m.mustRestartToWrite() || m.makesWayForReopening() ||
		(planned && !spared && m.pausesToRunEmpty(pauseFor)):
		m.holdAll(task.ForEngine)
	default:
		m.dispatchReaders()
	}
}

// dispatch hands the engine every waiting query that may run now.
func (m *Machine) dispatch() {
	switch {
	case m.advanceTrials():
		m.holdAll(task.ForTrial)
	case len(m.offences) > 0:
		m.dispatchApart()
	default:
		for len(m.waiting) > 0 {
			m.start(m.waiting[0])
		}
	}
}

func (m *Machine) start(j *job) {
	j.Request.Yields = m.config.Cores > 0 && m.runningFor(j) >= m.config.Cores
	m.waiting, m.running = without(m.waiting, j), append(m.running, j)
	j.since = m.now
	m.hold(j, "")
	m.do(Run{j.ID, j.Request})
}

// runningFor counts the queries that a job's client is running.
func (m *Machine) runningFor(j *job) (n int) {
	for _, other := range m.running {
		if sameClient(j, other) {
			n++
		}
	}
	return n
}

// hold tells a call what its query waits for. An empty waitsFor means that the wait is over.
func (m *Machine) hold(j *job, waitsFor task.Wait) {
	if j.waitsFor != waitsFor {
		j.waitsFor = waitsFor
		m.do(Tell{j.ID, task.Held{For: waitsFor}})
	}
}

func (m *Machine) holdAll(waitsFor task.Wait) {
	for _, j := range m.waiting {
		m.hold(j, waitsFor)
	}
}

func (m *Machine) withdraw(id op.ID) {
	if j := find(m.running, id); j != nil {
		j.withdrawn = true
		if record := m.suspects.records[id]; record != nil {
			record.interrupted = true
		}
		m.do(Interrupt{id, m.config.InterruptGrace})
		return
	}
	if j := find(m.waiting, id); j != nil {
		m.waiting = without(m.waiting, j)
		m.do(Tell{id, task.Finished{}})
	}
	m.suspects.leave(id)
}

func (m *Machine) hear(report task.EngineReport) {
	m.health.pulse = pulse{}
	switch r := report.(type) {
	case task.EngineReady:
		m.opened()
	case task.EngineEvent:
		if j := find(m.running, r.ID); j != nil {
			m.deliver(j, r.Event)
		} else if finished, ok := r.Event.(task.Finished); ok && r.ID == reopenID {
			m.reopened(finished.QueryError)
		}
	case task.EngineExited:
		m.exited(r)
	}
}

// deliver passes a query's event on to its call.
func (m *Machine) deliver(j *job, event task.Event) {
	switch e := event.(type) {
	case task.CommitAsked:
		j.ask, j.askedAt = e, m.now // for passAsks
		return
	case task.Defied:
		j.defied = true
		m.demoteIfDefiant(j)
		return
	case task.CommitDone:
		j.grantedAt, j.lateAt = time.Time{}, time.Time{}
	case task.Finished:
		m.running = without(m.running, j)
		if m.turnedBack(j, e) {
			return
		}
		m.noteSession(j, e)
		m.suspects.finished(j.ID)
		m.offences.excuse(j, e.Result != nil)
	}
	m.do(Tell{j.ID, event})
}

// slowCommit is the age at which a commit is assumed to be blocking others.
const slowCommit = 100 * time.Millisecond

// passAsks passes requests to commit on to their calls. It holds back those that would only queue
// inside DuckDB behind a slow commit, because at the gate they can still be stopped or run again. A
// read-only client normally commits to another database than a writer does, so neither is held for the
// other.
func (m *Machine) passAsks() {
	for _, j := range m.running {
		if j.askedAt.IsZero() {
			continue
		}
		if !m.config.Autocommits && slices.ContainsFunc(m.running, func(other *job) bool {
			return other.isCommitting() && other.mayWrite() == j.mayWrite() && m.now.Sub(other.grantedAt) >= slowCommit
		}) {
			m.hold(j, task.ForCommit)
			continue
		}
		j.askedAt = time.Time{}
		m.hold(j, "")
		m.do(Tell{j.ID, j.ask})
	}
}
