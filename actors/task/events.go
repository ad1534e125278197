package task

import (
	"encoding/json"
	"time"

	"github.com/duckherd/duckherd/actors/op"
)

// Event is something that happened to a call.
type Event interface{ event() }

// Events from the daemon.
type (
	// Admitted gives the call a slot.
	Admitted struct{}
	// Resolved says that the names in the call's request have been looked up.
	Resolved struct{ Branch op.Target }
	// Recalled asks the call to go back to the queue, if its query can run again.
	Recalled struct{}
	// Held says what the query waits for before the engine takes it or its
	// commit. With For empty, that wait is over.
	Held struct{ For Wait }
	// Cancel asks the call to stop.
	Cancel struct{ Reason Reason }
	// GraceExpired says that an interrupted query has had its time to stop.
	GraceExpired struct{}
	// Keep makes the call a stored task, with a task's deadline.
	Keep struct {
		TTL, Timeout time.Duration
		// FromCreation counts the TTL from the call's arrival, and not from its end.
		FromCreation bool
	}
	// Saved answers the [call.Save] action.
	Saved struct{ Err error }
	// SaveOverdue says that the call's end has waited too long for the journal.
	SaveOverdue struct{}
	// CallerWarned answers the [call.WarnCaller] action.
	CallerWarned struct{}
	// Intended answers the [call.Intend] action.
	Intended struct{ Err error }
)

// Events from the engine.
type (
	// Progressed carries DuckDB's estimate, in percent.
	Progressed struct{ Percent float64 }
	// Irrevocable says that the query is about to do what no rollback undoes,
	// such as writing a file. Immediate is the account of all that it has changed so.
	Irrevocable struct{ Immediate *op.Write }
	// CommitAsked says that the query waits at the commit gate. Write is nil if
	// it has changed no table or file; otherwise its undo data is on disk. An
	// Immediate write is asked for in the same way, just before it is made.
	CommitAsked struct{ Write *op.Write }
	// CommitDone says that a script has passed a COMMIT of its own, and goes on.
	CommitDone struct {
		Statements int
		// InDoubt says that it is about to put files in place ahead of their commit.
		// If the daemon dies, only the next one can put them back.
		InDoubt bool
	}
	// Defied says that the query has had the time to obey its interrupt, and has not.
	Defied struct{}
	// Finished says that the query is over and its connection free. With
	// neither field set, it stopped on an interrupt.
	Finished struct {
		Result     json.RawMessage
		QueryError *op.QueryError
		// DryRun is what a dry run would have changed, with samples.
		DryRun *op.Write
		// InTransaction says that the session has a transaction open.
		InTransaction bool
	}
	// Lost says that the engine died under the query.
	Lost struct {
		// Reason is the cause of death, whoever is to blame.
		Reason Reason
		Detail string
		// Final forbids another run: the query is to blame, or too often a suspect.
		Final bool
		// InCommit says that it had been granted a commit, which may have landed.
		InCommit bool
	}
)

func (Admitted) event()     {}
func (Resolved) event()     {}
func (Recalled) event()     {}
func (Held) event()         {}
func (Cancel) event()       {}
func (GraceExpired) event() {}
func (Keep) event()         {}
func (Saved) event()        {}
func (SaveOverdue) event()  {}
func (CallerWarned) event() {}
func (Intended) event()     {}
func (Progressed) event()   {}
func (Irrevocable) event()  {}
func (CommitAsked) event()  {}
func (CommitDone) event()   {}
func (Defied) event()       {}
func (Finished) event()     {}
func (Lost) event()         {}

// Events from a back end that commits by itself.
type (
	// RemoteStarted gives the id of the call's present query, just before that starts.
	RemoteStarted struct{ ID, HowToCheck string }
	// RemoteEnded says what became of the write that was last granted. It comes
	// within a bound after an interrupt, even if the query runs on.
	RemoteEnded struct {
		Outcome op.Outcome
		// Write is all that the call has committed, or may have.
		Write *op.Write
	}
)

func (RemoteStarted) event() {}

func (RemoteEnded) event() {}
