package task

import (
	"log/slog"

	"github.com/duckherd/duckherd/actors/op"
)

// Notice is something that has happened in the daemon. Notices are one stream,
// from which the log and every other observer learn all that they know. An
// [Event] is told to one call; a notice is told about it.
//
// A record in a notice is unmasked: use [Record.Shown] before showing its SQL.
type Notice interface{ notice() }

type (
	// CallStuck says that a stopped call's query ignores its interrupt.
	CallStuck struct{ ID op.ID }
	// CallEnded says that a call has ended, just before its client is told. Every call has one.
	CallEnded struct {
		Record  Record
		Request op.Request
	}
	// EngineDied says that an engine which had started has crashed or been killed.
	// Queries counts those that it took with it.
	EngineDied struct {
		Cause   string
		Queries int
	}
	// OnBranch is a notice about the engine of a branch.
	OnBranch struct {
		Branch string
		Notice Notice
	}
	// ClientJoined says that a client has connected. Number is the n of the tree's client/<n>.
	ClientJoined struct{ Number int }
	// ClientLeft says that a client has gone.
	ClientLeft struct {
		Number int
		Name   string
	}
	// DatabaseLent says that the file is free for one more borrower.
	DatabaseLent struct {
		Loan     op.ID
		Borrower string
	}
	// ActorPanicked says that an actor failed on a message of some type.
	ActorPanicked struct{ Actor, Message, Panic, Stack string }
	// TreeChanged says only that whoever shows the tree should look again: a call was queued or has
	// gone to the engine, a session was opened or closed, or an engine has closed in good order.
	TreeChanged struct{}
	// LogLine is a notice whose details only the log needs.
	LogLine struct {
		Level   slog.Level
		Message string
		Args    []any
	}
)

// Log returns a [LogLine]. Its args are keys and values, as for [slog.Logger.Log].
func Log(level slog.Level, message string, args ...any) LogLine { return LogLine{level, message, args} }

func (CallStuck) notice()     {}
func (CallEnded) notice()     {}
func (EngineDied) notice()    {}
func (OnBranch) notice()      {}
func (ClientJoined) notice()  {}
func (ClientLeft) notice()    {}
func (DatabaseLent) notice()  {}
func (ActorPanicked) notice() {}
func (TreeChanged) notice()   {}
func (LogLine) notice()       {}
