package recovery

import (
	"fmt"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// What each kill waits for. A commit that is awaited has its own bound.
//
//	cause                     healthy queries             commits
//	-----                     ---------------             -------
//	a stuck query             RecycleWait, within limits  awaited
//	a writer, with no session InterruptGrace              awaited
//	the memory ceiling        no                          awaited
//	twice the ceiling         no                          no
//	a hung commit             no                          lastCommits
//	a frozen engine           no                          no
//	a forced shutdown         no                          as asked

const (
	// A stuck query holds a thread, and keeps the write-ahead log from being checkpointed. Past either of
	// these limits, the kill no longer waits for healthy queries.
	maxStuck     = 64
	maxWALGrowth = 1 << 30

	// A steady stream of quick queries would never leave the engine empty. So while a kill or a presumed
	// offender is waiting and only quick queries run, new ones are held for pauseFor in every pauseEvery.
	pauseFor, pauseEvery = 100 * time.Millisecond, time.Second
	// Where no query is that quick, a presumed offender gets a pause of a tenth of its wait, up to longestPause.
	longestPause = 2 * time.Second

	// A commit counts as hung if it is still running lateCommit after its call was stopped, or if it has
	// blocked another client's commit for blockedCommit. Other commits under way then get lastCommits to
	// finish.
	lateCommit, blockedCommit, lastCommits = 5 * time.Second, 30 * time.Second, 250 * time.Millisecond

	// An engine counts as frozen once it has missed maxMissedPings. Pings are counted and not timed, so
	// that a pause of the daemon itself is not blamed on the engine.
	pingEvery, maxMissedPings = time.Second, 4

	measureEvery = 20 * time.Millisecond
)

// kill is a plan to kill the engine.
type kill struct {
	reason task.Reason
	cause  string
	// due is when the kill stops waiting for healthy queries. commitsDue is when it stops waiting for
	// commits, or zero for never.
	due, commitsDue time.Time
	// culprit is the query to blame, if that is known.
	culprit *job
	// forStuck says that stuck queries are its cause.
	forStuck bool
}

// health is what has been observed of the current engine process.
type health struct {
	// kill is set once a kill can no longer be called off.
	kill *kill
	// killPlanned is also set for a kill that may still be called off, as when a stuck query stops after all.
	killPlanned bool

	pulse     pulse
	reopening reopening

	measureAt time.Time
	measuring bool
	// crowded says that several queries were running when memory ran over.
	crowded bool
	// leastWAL and wal are the smallest and the latest size of the write-ahead log since a query became stuck.
	leastWAL, wal *int64

	pauseAt, pauseEnd time.Time
}

type pulse struct {
	pingAt time.Time
	missed int
}

// planKill returns the most pressing reason to kill the engine, if it has one.
func (m *Machine) planKill() (_ kill, planned bool) {
	if m.health.kill != nil {
		return *m.health.kill, true
	}
	if m.mustRestartToWrite() {
		wait := m.config.InterruptGrace
		if m.readersOnly { // it will probably fail again, so the readers get longer
			wait = max(wait, lockWait)
		}
		return kill{
			reason: task.EngineRecycled, cause: "reopening the database for writing",
			due: first(m.waiting, m.waitsToWrite).since.Add(wait),
		}, true
	}

	plan, stuck := kill{reason: task.EngineRecycled, cause: "a query ignored its interrupt", forStuck: true}, 0
	for _, j := range m.running {
		if !j.isStuck() {
			continue
		}
		if due := j.stuckAt.Add(m.config.RecycleWait); stuck == 0 || due.Before(plan.due) {
			plan.due = due
		}
		stuck++
	}
	switch h := &m.health; {
	case stuck == 0:
		h.leastWAL, h.wal = nil, nil
	case stuck >= maxStuck, h.wal != nil && *h.wal-*h.leastWAL > maxWALGrowth:
		plan.due = m.now
	}
	// One that is not defiant is about to stop, and a restart would cost more than it does.
	return plan, stuck > 0 && (m.reached(plan.due) || slices.ContainsFunc(m.running, (*job).isDefiant))
}

// scheduleKill makes a kill due at once. An earlier kill is kept, unless this one stops waiting for commits sooner.
func (m *Machine) scheduleKill(plan kill) {
	plan.due = m.now
	earlier := m.health.kill
	if earlier == nil || (!plan.commitsDue.IsZero() &&
		(earlier.commitsDue.IsZero() || plan.commitsDue.Before(earlier.commitsDue))) {
		m.health.kill = &plan
	}
}

func (m *Machine) awaitsCommit(plan kill) bool {
	return slices.ContainsFunc(m.running, (*job).isCommitting) &&
		(plan.commitsDue.IsZero() || !m.reached(plan.commitsDue))
}

func (m *Machine) kill(plan kill) {
	m.health.kill = &plan
	m.enter(killed, 0)
	m.do(Kill{})
}

// delaysKill reports whether a planned kill waits for a query. It waits only sessionInUse for a query
// that awaits approval.
func (m *Machine) delaysKill(j *job) bool {
	return j.isHealthy() && (j.parkedAt.IsZero() || !m.reached(j.parkedAt.Add(sessionInUse)))
}

// pausesToRunEmpty reports whether new queries are being held to let the engine run empty.
func (m *Machine) pausesToRunEmpty(length time.Duration) bool {
	h := &m.health
	isSlow := func(j *job) bool { return m.delaysKill(j) && m.now.Sub(j.since) >= length }
	if !m.now.Before(h.pauseAt) && !slices.ContainsFunc(m.running, isSlow) {
		h.pauseAt, h.pauseEnd = m.now.Add(max(pauseEvery, 2*length)), m.now.Add(length)
	}
	return !m.reached(h.pauseEnd)
}

func (m *Machine) stuck(id op.ID) {
	j := find(m.running, id)
	if j == nil || j.isStuck() {
		return
	}
	j.stuckAt, j.askedAt = m.now, time.Time{}
	m.do(Announce{task.CallStuck{ID: id}})
	if m.state == running {
		m.recordOffence(j, 1, false)
		m.demoteIfDefiant(j)
	}
}

// demoteIfDefiant spares other stuck queries: on a busy machine, one that was about to stop would never get to.
func (m *Machine) demoteIfDefiant(j *job) {
	// With nothing to wait for, the kill is now.
	if j.isDefiant() && (slices.ContainsFunc(m.running, (*job).isHealthy) || m.sparesSession()) {
		m.do(Demote{j.ID})
	}
}

func (m *Machine) abort(e Abort) {
	if m.state != running {
		return
	}
	plan := kill{reason: task.ServerShutdown, cause: e.Cause}
	if !e.AwaitCommits {
		plan.commitsDue = m.now
	}
	m.scheduleKill(plan)
	if m.config.Autocommits && e.AwaitCommits { // only a live engine stops a remote query
		m.health.kill.due = m.now.Add(m.config.InterruptGrace)
	}
}

// watchSize measures the engine for as long as it has work. DuckDB's own limit
// does not count everything that a query allocates.
func (m *Machine) watchSize() {
	h := &m.health
	if h.measureAt.IsZero() && !h.measuring && len(m.running)+len(m.waiting) > 0 {
		h.measureAt = m.now.Add(measureEvery)
	}
	if !h.measureAt.IsZero() && m.reached(h.measureAt) {
		h.measureAt, h.measuring = time.Time{}, len(m.running)+len(m.waiting) > 0
		if h.measuring {
			m.do(Measure{WAL: slices.ContainsFunc(m.running, (*job).isStuck)})
		}
	}
}

func (m *Machine) measured(size Measured) {
	h, ceiling := &m.health, m.config.MemoryCeiling
	h.measuring = false
	if m.state != running || len(m.running) == 0 {
		return
	}
	if h.wal = size.WAL; h.wal != nil && (h.leastWAL == nil || *h.wal < *h.leastWAL) {
		h.leastWAL = h.wal
	}
	if size.Memory <= ceiling {
		return
	}
	h.crowded = h.crowded || len(m.running) > 1
	plan := kill{
		reason: task.MemoryLimit,
		cause:  fmt.Sprintf("it used %d MiB, and the ceiling is %d MiB", size.Memory>>20, ceiling>>20),
	}
	if size.Memory > 2*ceiling { // the machine's memory is at risk, so do not wait even for commits
		plan.commitsDue = m.now
	}
	m.scheduleKill(plan)
}

// watchCommits has the engine killed if a commit has hung, since a commit cannot be interrupted. A
// shutdown has its own limits.
func (m *Machine) watchCommits() {
	var oldest *job
	for _, j := range m.running {
		if j.isCommitting() && (oldest == nil || j.grantedAt.Before(oldest.grantedAt)) {
			oldest = j
		}
	}
	if oldest == nil || m.draining || m.config.Autocommits { // a remote write is one long commit
		return
	}
	if slices.ContainsFunc(m.running, func(j *job) bool { return m.hasWaitedTooLong(j, oldest) }) {
		m.scheduleKill(kill{
			reason: task.EngineRecycled, cause: "a commit hung", commitsDue: m.now.Add(lastCommits), culprit: oldest,
		})
	}
}

func (m *Machine) hasWaitedTooLong(j, commit *job) bool {
	switch {
	case !j.lateAt.IsZero() && m.reached(j.lateAt.Add(lateCommit)):
		return true
	case sameClient(j, commit):
		return false
	case j.isCommitting():
		return m.reached(j.grantedAt.Add(blockedCommit))
	}
	return j.waitsFor == task.ForCommit && !j.askedAt.IsZero() &&
		m.reached(j.askedAt.Add(blockedCommit)) && m.reached(commit.grantedAt.Add(blockedCommit))
}

// watchPulse pings an engine that has work but sends nothing, and has it killed if it does not answer.
func (m *Machine) watchPulse() {
	p := &m.health.pulse
	if m.state != starting && (m.state != running || len(m.running)+len(m.waiting) == 0) {
		*p = pulse{}
		return
	}
	if !p.pingAt.IsZero() && !m.reached(p.pingAt) {
		return
	}
	switch plan := (kill{reason: task.EngineRecycled, cause: "it stopped responding", commitsDue: m.now}); {
	case p.pingAt.IsZero():
	case p.missed < maxMissedPings:
		p.missed++
		m.do(Ping{})
	case m.state == starting:
		m.scheduleKill(plan)
		m.do(Kill{})
	default:
		m.scheduleKill(plan)
	}
	p.pingAt = m.now.Add(pingEvery)
	m.reached(p.pingAt)
}
