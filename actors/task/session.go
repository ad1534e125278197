package task

import (
	"fmt"
	"hash/crc32"
	"time"
)

// NewSession is the [Query.Session] that opens one.
const NewSession ID = "new"

// NewSessionID returns an [ID] followed by its checksum. That tells a session of
// an earlier daemon, which was lost, from a mistyped id.
func NewSessionID() ID { return withChecksum(NewID()) }

func withChecksum(id ID) ID { return ID(fmt.Sprintf("%s%08x", id, crc32.ChecksumIEEE([]byte(id)))) }

// IsSessionID reports whether some daemon's [NewSessionID] has made id.
func IsSessionID(id ID) bool {
	const length, random = 40, 32
	return len(id) == length && withChecksum(id[:random]) == id
}

// SessionStep is what a query does to its session. The zero value runs SQL in it.
type SessionStep string

// Only an OpenSession also runs SQL.
const (
	OpenSession SessionStep = "open"
	// AbortTransaction rolls back what is open, after a call that was stopped.
	AbortTransaction SessionStep = "abort"
	CloseSession     SessionStep = "close"
)

// SessionState is what every answer in a session says of it.
type SessionState struct {
	ID            ID   `json:"sessionId"`
	InTransaction bool `json:"inTransaction"`
}

// SessionLost is the reason of a call whose session no longer has its state.
const SessionLost Reason = "session_lost"

// Uncommitted is the outcome of a call that left its session's transaction open.
const Uncommitted Outcome = "uncommitted"

// The types of the mistakes that a session can give.
const (
	// UnknownSession says that the id is wrong, or that its session was closed.
	UnknownSession = "UnknownSession"
	// SessionRefused says that a limit or the session's rights forbid the call.
	SessionRefused = "SessionRefused"
)

// Events from a session.
type (
	// Lent gives a call its session's connection. Only then may it ask for a slot.
	Lent struct{ Session SessionState }
	// Settled ends a call that needs no engine, or may not have its session.
	Settled struct{ End *End }
)

func (Lent) event()    {}
func (Settled) event() {}

// Notices about sessions.
type (
	// SessionOpened says that a session has its actor.
	SessionOpened struct {
		ID        ID
		Principal Principal
	}
	// SessionEnded says that a session was closed, or else for what Cause it was lost.
	SessionEnded struct {
		ID    ID
		Cause string
	}
)

func (SessionOpened) notice() {}
func (SessionEnded) notice()  {}

// joinSession sets up a call in a session. Such a call is never run again or
// recalled, since what it has done to the connection does not roll back.
func (m *Machine) joinSession(query Query) {
	if query.Session != "" {
		m.irrevocable, m.opensSession, m.record.Waiting = true, query.SessionStep == OpenSession, ForSession
	}
}

func (m *Machine) lent(now time.Time, state SessionState) {
	if m.record.Phase == Queued {
		m.record.Session = &state
		m.stopwatch.lap(now, &m.record, ForSlot)
		m.actions = append(m.actions, AskForSlot)
	}
}

// noteTransaction takes the engine's word on the session's transaction.
func (m *Machine) noteTransaction(open bool) {
	if state := m.record.Session; state != nil && m.record.End == nil {
		m.record.Session = &SessionState{ID: state.ID, InTransaction: open}
	}
}

// leaveSession says in an end what has become of the call's session. A stop
// rolls back the whole transaction, as the engine may or may not have done what
// the call asked, and a call that fails opens no session.
func (m *Machine) leaveSession(end *End) {
	state := m.record.Session
	switch {
	case state == nil:
	case m.opensSession && end.Result == nil:
		m.record.Session = nil
	case end.Reason != "" || m.record.Phase == AtGate:
		if end.Reason == EngineRecycled {
			end.Reason = SessionLost
		}
		end.LostTransaction = state.InTransaction && end.Outcome == RolledBack
		m.noteTransaction(false)
	case end.Result != nil && state.InTransaction:
		if end.Effects = m.effects(); end.Outcome == RolledBack {
			end.Outcome = Uncommitted
		}
	}
}
