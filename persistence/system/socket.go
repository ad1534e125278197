package system

import (
	"errors"
	"net"
)

// Conn is a connection between two processes of one user. Its RemoteAddr, at the end that dialled, is the socket's
// path.
type Conn interface {
	net.Conn
	CloseRead() error
	CloseWrite() error
	// Peer returns the pid at the other end. It fails if that process is not this user's, and must come before any use.
	Peer() (pid int, err error)
	// IsGone reports whether the end that dialled has closed the connection fully. After a half close it still reads.
	IsGone() bool
	// KeptInput reports whether all that the other end sent could be read, once reading has ended.
	KeptInput() bool
}

// Listener accepts connections at a path. Closing it leaves the file there, which by then may be another's.
type Listener interface {
	Accept() (Conn, error)
	Close() error
}

// The errors of [Dial].
var (
	ErrNoListener = errors.New("nothing listens")
	ErrBacklog    = errors.New("too many connections are waiting")
)
