package recovery

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Isolation is like OTP's restart intensity, but counted for each client. A client whose queries have
// killed maxDeaths engines within the period is isolated for that period, and so is a statement that
// has killed one. An isolated query starts only when no other client's query is running. It never
// starts beside a query that began within the period, however long that runs, so no query is cut off
// twice by the same client.
const (
	maxDeaths                       = 2
	isolationPeriod, isolationWords = 5 * time.Minute, "5 minutes"
	// isolatedTurn is how long others wait for a running isolated query before it is recalled. Most
	// queries that crash do so sooner.
	isolatedTurn = 250 * time.Millisecond
)

// statement identifies a query's SQL and parameters.
type statement [sha256.Size]byte

func (j *job) fingerprint() statement {
	if j.statement == nil {
		text := []byte(j.Request.Op.String())
		for _, param := range j.Request.Params() {
			text = fmt.Appendf(text, "\x00%s=%s", param.Name, param.Value)
		}
		j.statement = new(statement(sha256.Sum256(text)))
	}
	return *j.statement
}

// offence records a query that killed an engine, or is stuck and will cause a kill.
type offence struct {
	at        time.Time
	deaths    int
	call      op.ID
	statement statement
	// presumed is set if the query was blamed without a trial.
	presumed bool

	principal identity.Principal
	// leftAt is when its client left, or zero.
	leftAt time.Time
}

// leaveLag allows for the end of one connection being noticed only after the next has begun.
const leaveLag = 50 * time.Millisecond

// isBy reports whether an offence counts against a query's client. It does for the same connection and
// the same authenticated user. It also does for a connection of the same origin that began after the
// offender left, as in a shell loop, but not for one that was connected at the same time.
func (o offence) isBy(j *job) bool {
	return o.principal.ID == j.Principal.ID ||
		(o.principal.Origin() == j.Principal.Origin() &&
			(o.principal.User != "" || (!o.leftAt.IsZero() && j.Joined.After(o.leftAt.Add(-leaveLag)))))
}

func sameClient(a, b *job) bool { return a.Principal.ID == b.Principal.ID }

// offences is oldest first, and nearly always empty.
type offences []offence

// ofClient counts the deaths that a query's client has caused, and says when it caused the last.
func (all offences) ofClient(j *job) (deaths int, last time.Time) {
	for _, o := range all {
		if o.isBy(j) {
			deaths, last = deaths+o.deaths, o.at
		}
	}
	return deaths, last
}

// isolatedUntil returns when a query's isolation ends. That is in the past if it is not isolated.
func (all offences) isolatedUntil(j *job) time.Time {
	deaths, last := all.ofClient(j)
	if deaths < maxDeaths {
		last = time.Time{}
	}
	for _, o := range all {
		if o.at.After(last) && o.statement == j.fingerprint() {
			last = o.at
		}
	}
	return last.Add(isolationPeriod)
}

func (all offences) isolate(j *job, now time.Time) bool { return now.Before(all.isolatedUntil(j)) }

// excuse drops the offence of a query that was stuck but has stopped after all. If the query
// succeeded, its statement is no longer isolated either.
func (all *offences) excuse(j *job, succeeded bool) {
	*all = slices.DeleteFunc(*all, func(o offence) bool { return o.call == j.ID })
	for i := range *all {
		if o := &(*all)[i]; succeeded && o.statement == j.fingerprint() {
			o.statement = statement{}
		}
	}
}

// dropPresumed drops the presumed offences, once a trial has found the real culprit.
func (all *offences) dropPresumed() {
	*all = slices.DeleteFunc(*all, func(o offence) bool { return o.presumed })
}

// recordOffence counts deaths against a query's client, and reports whether that client is now isolated.
func (m *Machine) recordOffence(j *job, deaths int, presumed bool) bool {
	m.offences.excuse(j, false) // one that was stuck and then crashed counts once
	before, _ := m.offences.ofClient(j)
	m.offences = append(m.offences, offence{
		at: m.now, deaths: deaths, call: j.ID, statement: j.fingerprint(), principal: j.Principal,
		leftAt: j.clientLeftAt, presumed: presumed,
	})
	if before < maxDeaths && before+deaths >= maxDeaths {
		m.do(Announce{task.ClientIsolated{Principal: j.Principal}})
	}
	return before+deaths >= maxDeaths
}

func (m *Machine) clientLeft(id string) {
	jobs := slices.Concat(m.running, m.waiting)
	for _, record := range m.suspects.records {
		jobs = append(jobs, record.job)
	}
	if escaped := m.suspects.escaped; escaped != nil {
		jobs = append(jobs, escaped.job)
	}
	for _, j := range jobs {
		if j.Principal.ID == id {
			j.clientLeftAt = m.now
		}
	}
	for i := range m.offences {
		if o := &m.offences[i]; o.principal.ID == id {
			o.leftAt = m.now
		}
	}
}

// forgetOffences drops the offences that are too old to affect any running or future query.
func (m *Machine) forgetOffences() {
	if len(m.offences) == 0 {
		return
	}
	horizon := m.now
	if oldest := first(m.running, (*job).isHealthy); oldest != nil {
		horizon = oldest.since
	}
	m.offences = slices.DeleteFunc(m.offences, func(o offence) bool {
		return !o.at.Add(isolationPeriod).After(horizon)
	})
}

// dispatchApart is dispatch for when some queries are isolated.
func (m *Machine) dispatchApart() {
	var isolated []*job
	presumed := first(m.waiting, m.isOnlyPresumed)
	pausing := presumed != nil &&
		m.pausesToRunEmpty(min(max(m.now.Sub(presumed.since)/10, pauseFor), longestPause))
	for _, j := range slices.Clone(m.waiting) {
		switch until := m.offences.isolatedUntil(j); {
		case m.now.Before(until) || m.wouldEndanger(j, until):
			isolated = append(isolated, j)
		case !pausing && m.makeWayFor(j):
			m.start(j)
		default:
			m.hold(j, task.ForTrial)
		}
	}
	// An isolated query goes last. Unless the others pause for it, it does not start on an engine that is to be killed.
	mayStart := len(isolated) == len(m.waiting) && !m.health.killPlanned
	for _, j := range isolated {
		if (mayStart || (pausing && m.isOnlyPresumed(j))) && !m.wouldEndanger(j, m.offences.isolatedUntil(j)) {
			m.start(j)
		} else {
			m.hold(j, task.ForIdleEngine)
		}
	}
}

// isOnlyPresumed reports whether a query is isolated only by a presumed offence. As that may be wrong,
// a busy engine must not starve it: other queries pause for it, and it is never recalled. If it is
// guilty, it soon crashes while it runs alone, which proves that.
func (m *Machine) isOnlyPresumed(j *job) bool {
	if !m.offences.isolate(j, m.now) {
		return false
	}
	proved := slices.Clone(m.offences)
	proved.dropPresumed()
	return !proved.isolate(j, m.now)
}

// wouldEndanger reports whether another client's query runs that began while j was isolated.
func (m *Machine) wouldEndanger(j *job, until time.Time) bool {
	return slices.ContainsFunc(m.running, func(other *job) bool {
		return other.isHealthy() && !sameClient(j, other) && other.since.Before(until)
	})
}

// makeWayFor recalls other clients' isolated queries that have run for isolatedTurn. It reports
// whether j may start, which is when none of them has time left.
func (m *Machine) makeWayFor(j *job) bool {
	free := true
	for _, other := range m.running {
		switch {
		case other.recalled || other.isStuck() || sameClient(j, other) || !m.offences.isolate(other, m.now):
		case !m.reached(other.since.Add(isolatedTurn)):
			free = false
		case !m.isOnlyPresumed(other):
			other.recalled = true
			m.do(Tell{other.ID, task.Recalled{}})
		}
	}
	return free
}
