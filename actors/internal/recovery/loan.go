package recovery

import (
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

const (
	// A loan waits for running queries and open transactions to end. Meanwhile new queries are held,
	// unless a running one is older than loanPause.
	loanPause = 5 * time.Second
	// loanWait is how long a plain call waits for the database to be returned.
	loanWait = 10 * time.Second
)

// DatabaseLent is the error type of a call that gave up waiting for a lent database.
const DatabaseLent = "DatabaseLent"

// Events from a program that wants the file.
type (
	// Lend asks that the database be closed, and stay so until it is [Returned].
	Lend struct {
		ID       op.ID
		Borrower string
	}
	// Returned ends a loan, or the wait for it.
	Returned struct{ ID op.ID }
)

func (Lend) event()     {}
func (Returned) event() {}

type loan struct {
	Lend
	// since is zero until the file is free.
	since time.Time
}

func (m *Machine) isLent() bool { return len(m.loans) > 0 && !m.loans[0].since.IsZero() }

func (m *Machine) returned(id op.ID) {
	wasLent := m.isLent()
	m.loans = slices.DeleteFunc(m.loans, func(l loan) bool { return l.ID == id })
	if wasLent && len(m.loans) == 0 {
		m.do(Announce{task.DatabaseReturned{}})
		for _, j := range m.waiting { // restart the wait for the lock, which the borrower may hold a moment longer
			j.since = m.now
		}
	}
}

// makesWayForLoan closes the engine for a loan once no query is running. It reports whether new
// queries must be held until then.
func (m *Machine) makesWayForLoan() bool {
	if len(m.loans) == 0 || m.anyTransaction() {
		return false
	}
	if len(m.running) == 0 {
		m.loseSessions("the database was lent to " + m.loans[0].Borrower)
		m.enter(closing, checkpointAtRelease)
		m.do(Close{})
	}
	return !slices.ContainsFunc(m.running, func(j *job) bool {
		return j.isHealthy() && m.reached(j.since.Add(loanPause))
	})
}

// advanceLoans grants the loans once no engine process exists, and fails the calls that have waited for loanWait.
func (m *Machine) advanceLoans() {
	if m.state != released && m.state != backingOff {
		return
	}
	for i := range m.loans {
		if l := &m.loans[i]; l.since.IsZero() {
			l.since = m.now
			m.do(Announce{task.DatabaseLent{Loan: l.ID, Borrower: l.Borrower}})
		}
	}
	m.waiting = slices.DeleteFunc(m.waiting, func(j *job) bool {
		if j.IsTask || !m.reached(j.since.Add(loanWait)) {
			return false
		}
		m.suspects.forget(j.ID)
		m.do(Tell{j.ID, task.Finished{QueryError: op.Errorf(DatabaseLent,
			"The database has been lent to %s for %s, by duckherd lend. "+
				"Try again once that has ended, or wait for it with background: true.",
			m.loans[0].Borrower, m.now.Sub(m.loans[0].since).Round(time.Second))}})
		return true
	})
}
