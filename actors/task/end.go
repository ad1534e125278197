package task

import (
	"context"
	"encoding/json"
	"errors"
)

// End is how a call ended. Exactly one of Result, Mistake and Reason is set.
type End struct {
	Effects
	// Result is the engine's result object. The journal stores it apart.
	Result  json.RawMessage `json:"-"`
	Mistake *Mistake        `json:"mistake,omitempty"`
	Reason  Reason          `json:"reason,omitempty"`
	// Detail adds to Reason: how the engine died, say.
	Detail string `json:"detail,omitempty"`
	// LostTransaction says that a stop has rolled back the open transaction of a session.
	LostTransaction bool `json:"lost_transaction,omitempty"`
}

// Reason is why a call was stopped. It is an error so that it can travel as a
// context's cause.
type Reason string

// The reasons that clients see.
const (
	Timeout        Reason = "timeout"
	Cancelled      Reason = "cancelled"
	ServerShutdown Reason = "server_shutdown"
	ServerRestart  Reason = "server_restart"
	EngineCrashed  Reason = "engine_crashed"
	MemoryLimit    Reason = "memory_limit"
	EngineRecycled Reason = "engine_recycled"
	Overloaded     Reason = "overloaded"
	InternalError  Reason = "internal_error"
)

func (r Reason) Error() string { return string(r) }

// ReasonOf returns the reason for which a context ended, or else [Cancelled].
func ReasonOf(ctx context.Context) Reason {
	if reason, ok := errors.AsType[Reason](context.Cause(ctx)); ok {
		return reason
	}
	return Cancelled
}

// Outcome is what became of a call's writes to tables.
type Outcome string

// RolledBack also stands for a call that wrote nothing.
const (
	Committed       Outcome = "committed"
	RolledBack      Outcome = "rolled_back"
	PartlyCommitted Outcome = "partly_committed"
	Unknown         Outcome = "unknown"
)

// Effects is the true account of a call's writes.
type Effects struct {
	Outcome Outcome `json:"outcome"`
	// Statements counts a script's statements up to and including the last
	// COMMIT of its own that it passed.
	Statements int `json:"statements_committed,omitempty"`
	// RemoteID is the cluster's id of a write whose outcome is unknown.
	RemoteID string `json:"remote_id,omitempty"`
}

// NothingWritten is the effects of a call that has committed nothing.
var NothingWritten = Effects{Outcome: RolledBack}

// Mistake is an error in the SQL or its arguments, as opposed to a stop.
type Mistake struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	// Line is the line of the SQL at fault. It is set only for [Query.PrepareOnly].
	Line int `json:"line,omitempty"`
	// Table is the table, other object or file of an [UndoConflict], as a [Change] names it.
	Table string `json:"table,omitempty"`
	// Later has the saved changes that cause an [UndoConflict], which may be none. It is nil if they are not known.
	Later *[]ID `json:"later,omitempty"`
}

// JournalError is the type of the mistake that says a task could not be stored.
const JournalError = "JournalError"

// KeyConflict is the type of the mistake of a call whose idempotency key was
// used for another request, or by a call that did not finish.
const KeyConflict = "IdempotencyConflict"

func (m *Mistake) Error() string { return m.Message }
