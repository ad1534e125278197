package task

import (
	"encoding/json"
	"errors"
	"time"
)

// Errors of looking for tasks.
var (
	ErrNotFound  = errors.New("no such task: the id is wrong, or the task has expired")
	ErrBadCursor = errors.New("the cursor is not one that a listing gave out")
)

// Listing selects stored tasks, newest first.
type Listing struct {
	// Cursor is a Page's Next, or empty to start.
	Cursor string `json:"cursor,omitempty"`
	Limit  int    `json:"limit"`
	// Status, if set, leaves out tasks with any other.
	Status Status `json:"status,omitempty"`
}

// Page is part of a listing. Its records lack their results.
type Page struct {
	Records []Record `json:"records"`
	Next    string   `json:"next,omitempty"`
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

// ReasonOf returns the reason inside a context's cause, or else [Cancelled].
func ReasonOf(cause error) Reason {
	if reason, ok := errors.AsType[Reason](cause); ok {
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
}

// Mistake is an error in the SQL or its arguments, as opposed to a stop.
type Mistake struct {
	Message string `json:"message"`
	Type    string `json:"type"`
}

// JournalError is the type of the mistake that says a task could not be stored.
const JournalError = "JournalError"

func (m *Mistake) Error() string { return m.Message }

// End is how a call ended. Exactly one of Result, Mistake and Reason is set.
type End struct {
	Effects
	// Result is the engine's result object. The journal stores it apart.
	Result  json.RawMessage `json:"-"`
	Mistake *Mistake        `json:"mistake,omitempty"`
	Reason  Reason          `json:"reason,omitempty"`
	// Detail adds to Reason: how the engine died, say.
	Detail string `json:"detail,omitempty"`
}

// Phase is where a call stands with the engine.
type Phase string

// Interrupting and Stuck are the rungs of the ladder; a call on them has
// already been answered.
const (
	Queued       Phase = "queued"
	Running      Phase = "running"
	AtGate       Phase = "at_gate"
	Committing   Phase = "committing"
	Interrupting Phase = "interrupting"
	Stuck        Phase = "stuck"
	Done         Phase = "done"
)

// Status is a task's state in a word.
type Status string

// Every status but Working is final.
const (
	Working         Status = "working"
	Completed       Status = "completed"
	Failed          Status = "failed"
	StatusCancelled Status = "cancelled"
)

// Moment is one line of a task's history.
type Moment struct {
	At   time.Time `json:"at"`
	What string    `json:"what"`
}

// Record is the facts about one call. Its JSON is the journal's stored format.
type Record struct {
	ID     ID     `json:"id"`
	Tool   string `json:"tool"`
	Client string `json:"client"`
	// SQL is masked and cut to size by Shown.
	SQL     string        `json:"sql"`
	Text    bool          `json:"text,omitempty"`
	Created time.Time     `json:"created"`
	Updated time.Time     `json:"updated"`
	Timeout time.Duration `json:"timeout_ns"`
	TTL     time.Duration `json:"ttl_ns"`
	Phase   Phase         `json:"phase"`
	// Progress is DuckDB's estimate in percent, or nil if it has none.
	Progress *float64 `json:"progress,omitempty"`
	// IfLost is what the writes would come to if the daemon died now.
	IfLost  Effects  `json:"if_lost"`
	History []Moment `json:"history"`
	End     *End     `json:"end,omitempty"`
}

// Status derives the status, counting a mistake as a failure.
func (r Record) Status() Status {
	switch {
	case r.End == nil:
		return Working
	case r.End.Reason == Cancelled:
		return StatusCancelled
	case r.End.Reason != "" || r.End.Mistake != nil:
		return Failed
	}
	return Completed
}

// Elapsed is the call's age, or its duration once it has ended.
func (r Record) Elapsed() time.Duration {
	if r.End == nil {
		return time.Since(r.Created)
	}
	return r.Updated.Sub(r.Created)
}

// Orphaned ends a record that was found unfinished after its daemon died.
func (r Record) Orphaned(now time.Time) Record {
	r.Phase = Done
	r.close(now, End{Reason: ServerRestart, Effects: r.IfLost})
	return r
}

func (r *Record) close(now time.Time, end End) {
	r.End = &end
	what := string(r.Status())
	if end.Reason != "" && end.Reason != Cancelled {
		what += ": " + string(end.Reason)
	}
	r.note(now, what)
}

// maxHistory keeps a script of many commits from growing its record for ever.
const maxHistory = 64

func (r *Record) note(now time.Time, what string) {
	r.Updated = now
	if len(r.History) < maxHistory || r.End != nil {
		r.History = append(r.History, Moment{At: now, What: what})
	}
}
