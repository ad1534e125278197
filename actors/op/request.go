// Package op is what can be asked of a back end, and what comes of it.
//
// Each kind of work is one type that implements [Operation], and that each back
// end has a handler for. A [Request] adds the terms that all of them share.
package op

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
)

// Operation is one kind of work. Its String is what the tree and the history
// show: SQL as it is, and anything else as a comment.
type Operation interface{ fmt.Stringer }

// Request is an operation, and the terms on which it is carried out.
type Request struct {
	Op     Operation       `json:"-"`
	Rights identity.Rights `json:"rights"`
	Caps   Caps            `json:"caps"`
	Notes  NoteTerms       `json:"notes,omitzero"`
	Branch Target          `json:"branch,omitzero"`

	// DryRun runs it all and commits nothing. It never comes to the commit gate.
	DryRun bool `json:"dry_run,omitempty"`
	// Key, if set, has it commit at most once among all of its caller's requests with that key.
	Key string `json:"key,omitempty"`
	// Checks asks for the [Findings] of its SQL. They give way to Due, which the call's actor sets to its deadline.
	Checks bool      `json:"checks,omitempty"`
	Due    time.Time `json:"due,omitzero"`
	// WarnOnce leaves out the warnings about files that the client has had, and only names those files.
	WarnOnce bool `json:"warn_once,omitempty"`
	// Gate is set for each run by the call's machine.
	Gate Gate `json:"gate,omitzero"`

	// Longest is how long it may run at most, even as a task, or zero if that is not known.
	Longest time.Duration `json:"longest,omitempty"`
	// Yields gives it a small share of a busy CPU once it has proved slow, because
	// its client has enough queries running to fill every core.
	Yields bool `json:"yields,omitempty"`
}

// Caps bound a result. Zero is no cap.
type Caps struct {
	Rows  int `json:"rows,omitempty"`
	Chars int `json:"chars,omitempty"`
	// Rest is a sentence that tells this client how to get the rows past a cap.
	Rest string `json:"rest,omitempty"`
	// Brief says that a model reads the answer, and that nobody chose these caps. What
	// they cut anyway is then cut much shorter.
	Brief bool `json:"brief,omitempty"`
}

// Gate is what a write must bring to the commit gate, and what may pass it.
type Gate struct {
	// Digest asks for the digests of the [Write], which tie a commit to what a person was shown.
	Digest bool `json:"digest,omitempty"`
	// Rehearse makes a dry run of a script that would commit more than once.
	Rehearse bool `json:"rehearse,omitempty"`
	// AllowIrreversible lets a write commit that loses something beyond undo.
	AllowIrreversible bool `json:"allow_irreversible,omitempty"`
}

// MayWrite reports whether the request needs the database open for writing.
func (r Request) MayWrite() bool {
	_, onlyBinds := r.Op.(Validate)
	return r.Rights.Access == identity.ReadWrite && !onlyBinds
}

// IsRecorded reports whether the request has a place in the history. Those that
// programs make unasked, or only to show the history itself, have none.
func (r Request) IsRecorded() bool {
	o, ok := r.Op.(interface{ isRecorded() bool })
	return !ok || o.isRecorded()
}

// Params returns the values that the request binds, if it is SQL.
func (r Request) Params() []Param {
	sql, _ := r.Op.(SQL)
	return sql.Params
}

// forEngines has each operation that an engine can be sent.
var forEngines = []Operation{
	SQL{}, Validate{}, CatalogRequest{}, ReadResult{}, Download{}, CloseSession{}, AbortTransaction{}, Reopen{},
	Undo{}, ChangedRows{}, Snapshot{}, Diff{}, Merge{}, Backup{}, AddNote{}, ListNotes{}, ReviewPolicy{},
}

// Kind returns the name under which [Decode] knows an operation.
func Kind(o Operation) string { return reflect.TypeOf(o).Name() }

// Decode reads the JSON of an operation of some [Kind].
func Decode(kind string, encoded []byte) (Operation, error) {
	at := slices.IndexFunc(forEngines, func(o Operation) bool { return Kind(o) == kind })
	if at < 0 {
		return nil, fmt.Errorf("there is no operation %.60q", kind)
	}
	o := reflect.New(reflect.TypeOf(forEngines[at]))
	err := json.Unmarshal(encoded, o.Interface())
	return o.Elem().Interface().(Operation), err
}
