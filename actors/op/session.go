package op

import (
	"fmt"
	"hash/crc32"
)

// NewSession is the [SQL.Session] that opens one.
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

// The types of the mistakes that a session can give.
const (
	// UnknownSession says that the id is wrong, or that its session was closed.
	UnknownSession = "UnknownSession"
	// SessionRefused says that a limit or the session's rights forbid the call.
	SessionRefused = "SessionRefused"
)

// CloseSession rolls back what is open in a session, and ends it.
type CloseSession struct {
	Session ID `json:"session"`
}

func (CloseSession) String() string { return "-- close the session" }

// AbortTransaction rolls back what is open in a session, after a call there was stopped.
type AbortTransaction struct {
	Session ID `json:"session"`
}

func (AbortTransaction) String() string { return "-- roll back the session's transaction" }

// Session returns the session that the request uses, or "".
func (r Request) Session() ID {
	switch o := r.Op.(type) {
	case SQL:
		return o.Session
	case CloseSession:
		return o.Session
	case AbortTransaction:
		return o.Session
	}
	return ""
}

// OpensSession reports whether the request is the first of its session.
func (r Request) OpensSession() bool {
	sql, _ := r.Op.(SQL)
	return sql.OpensSession
}

// ClosesSession reports whether the request is a [CloseSession].
func (r Request) ClosesSession() bool {
	_, closes := r.Op.(CloseSession)
	return closes
}
