package task

import (
	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

// SessionState is what every answer in a session says of it.
type SessionState struct {
	ID            op.ID `json:"sessionId"`
	InTransaction bool  `json:"inTransaction"`
}

// SessionLost is the reason of a call whose session no longer has its state.
const SessionLost Reason = "session_lost"

// Events from a session.
type (
	// Lent gives a call its session's connection. Only then is it resolved, and may ask for a slot.
	Lent struct {
		Session SessionState
		// Branch is the one that the session was opened on.
		Branch op.Target
	}
	// Settled ends a call that needs no engine, has wrong arguments, or may not have its session.
	Settled struct{ End *End }
)

func (Lent) event()    {}
func (Settled) event() {}

// Notices about sessions.
type (
	// SessionOpened says that a session has its actor.
	SessionOpened struct {
		ID        op.ID
		Principal identity.Principal
	}
	// SessionEnded says that a session was closed, or else for what Cause it was lost.
	SessionEnded struct {
		ID    op.ID
		Cause string
	}
)

func (SessionOpened) notice() {}
func (SessionEnded) notice()  {}
