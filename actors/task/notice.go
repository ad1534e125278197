package task

import (
	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

// Notice is something that has happened in the daemon. Notices are one stream,
// from which the log and every other observer learn all that they know. An
// [Event] is told to one call; a notice is told about it.
//
// A record in a notice is unmasked: use [Record.Shown] before showing its SQL.
type Notice interface{ notice() }

// Notices about calls. Every call has one CallEnded, and a call that was
// refused outright has nothing else.
type (
	// CallQueued says that a call was accepted.
	CallQueued struct{ Record Record }
	// CallStarted says that a call has gone to the engine. A restart repeats it.
	CallStarted struct{ Record Record }
	// CallStuck says that a stopped call's query ignores its interrupt.
	CallStuck struct{ ID op.ID }
	// CallEnded says that a call has ended, just before its client is told.
	CallEnded struct {
		Record  Record
		Request op.Request
	}
	// ApprovalAsked says that a call's write waits for a person.
	ApprovalAsked struct{ Record Record }
)

// Notices about the engine.
type (
	// EngineStarted says that an engine has the database open.
	EngineStarted struct {
		PID, Generation int
		ReadWrite       bool
	}
	// EngineFailed says that the database cannot be opened. It is not repeated
	// for as long as the cause stays the same.
	EngineFailed struct{ QueryError *op.QueryError }
	// EngineEnded says that an engine which had started has exited.
	EngineEnded struct {
		Cause string
		// Released says that it closed in good order. Otherwise Queries counts
		// those that it took with it.
		Released bool
		Queries  int
	}
)

// Notices about clients. Number is the n of the tree's client/<n>.
type (
	// ClientJoined says that a client has connected. It may have no name yet.
	ClientJoined struct {
		Number    int
		Principal identity.Principal
	}
	// ClientLeft says that a client has gone.
	ClientLeft struct {
		Number    int
		Principal identity.Principal
	}
	// ClientIsolated says that a client's queries have killed the engine so
	// often that for a while they run only alone.
	ClientIsolated struct{ Principal identity.Principal }
)

// Notices about loans of the database to other programs.
type (
	// DatabaseLent says that the file is free for one more borrower.
	DatabaseLent struct {
		Loan     op.ID
		Borrower string
	}
	// DatabaseReturned says that the last loan has ended.
	DatabaseReturned struct{}
)

func (DatabaseLent) notice()     {}
func (DatabaseReturned) notice() {}

// Notices about the daemon.
type (
	// JournalFailing is the first of a run of failures to write the journal.
	JournalFailing struct{ Err error }
	// JournalUnusable says that the journal could not be opened or swept.
	JournalUnusable struct{ Err error }
	// ActorPanicked says that an actor failed on a message of some type.
	ActorPanicked struct{ Actor, Message, Panic, Stack string }
	// ShuttingDown says that the drain has begun.
	ShuttingDown struct{ Cause string }
)

func (CallQueued) notice()      {}
func (CallStarted) notice()     {}
func (CallStuck) notice()       {}
func (CallEnded) notice()       {}
func (ApprovalAsked) notice()   {}
func (EngineStarted) notice()   {}
func (EngineFailed) notice()    {}
func (EngineEnded) notice()     {}
func (ClientJoined) notice()    {}
func (ClientLeft) notice()      {}
func (ClientIsolated) notice()  {}
func (JournalFailing) notice()  {}
func (JournalUnusable) notice() {}
func (ActorPanicked) notice()   {}
func (ShuttingDown) notice()    {}

// OnBranch is a notice about the engine of a branch.
type OnBranch struct {
	Branch string
	Notice Notice
}

func (OnBranch) notice() {}
