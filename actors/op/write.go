package op

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
)

// Verb is what a statement did to a table, another object or a file.
type Verb string

// An upsert is an Insert if it only added rows, and otherwise MergeRows.
const (
	Insert    Verb = "insert"
	Update    Verb = "update"
	Delete    Verb = "delete"
	MergeRows Verb = "merge"
	Create    Verb = "create"
	Replace   Verb = "replace"
	Alter     Verb = "alter"
	Drop      Verb = "drop"
	WriteFile Verb = "write_file"
)

// SampleRows is how many rows a dry run shows before and after each change.
const SampleRows = 5

// Change is what one statement did to one table, other object or file. Its
// JSON is what clients see.
type Change struct {
	// Table is a name that can be queried. It is empty if File is set.
	Table string `json:"table,omitempty"`
	File  string `json:"file,omitempty"`
	// Object says what Table names if that is no table: view, index, schema and so on.
	Object string `json:"object,omitempty"`
	Action Verb   `json:"action"`
	// Rows is the rows affected; for Drop and Replace, the rows lost.
	Rows int64 `json:"rows"`
	// RowsAfter is the rows that a Replace leaves in a table.
	RowsAfter *int64 `json:"rowsAfter,omitempty"`
	// Unchanged counts those of an Update's Rows that kept their values.
	Unchanged int64 `json:"unchanged,omitempty"`
	// Detail says what an Alter did, such as "drop column a".
	Detail string `json:"detail,omitempty"`
	// RenamedFrom is the name that Table had before.
	RenamedFrom string `json:"renamedFrom,omitempty"`
	// Loses has the keys, other constraints, defaults, indexes, triggers and comments that a Replace
	// takes from a table.
	Loses []string `json:"loses,omitempty"`
	// Breaks has the views and macros that bound before the change, and no longer do.
	Breaks []string `json:"breaks,omitempty"`
	// Uncounted says that Rows is not known, as on a cluster before a write has run.
	Uncounted bool `json:"uncounted,omitempty"`
	// Overwrites says that File existed before, and Removes that an undo takes it away again.
	Overwrites bool `json:"overwrites,omitempty"`
	Removes    bool `json:"removes,omitempty"`
	// Scratch says that Table is in herd_scratch, which does not outlast the daemon.
	Scratch bool `json:"scratch,omitempty"`
	// Immediate says that it took effect as its statement ran. No rollback takes it back, and an undo only a Position.
	Immediate bool `json:"immediate,omitempty"`
	// Position is set for a sequence that is given to setval.
	Position *Position `json:"position,omitempty"`
	// FilesLost counts the files that were removed or overwritten, if File is a folder.
	FilesLost int64 `json:"filesLost,omitempty"`
	// Sample is set only in a dry run, and for [ChangedRows].
	*Sample
}

// MovesSequence reports whether the change has a Position.
func (c Change) MovesSequence() bool { return c.Position != nil }

// Position is the value that a sequence gives next, before a statement and after it.
type Position struct {
	// Sequence is its whole name, as SQL.
	Sequence string `json:"sequence"`
	Before   int64  `json:"before"`
	After    int64  `json:"after"`
	// Guessed says that the statement computes which sequence it sets, so that another call may have moved this one.
	Guessed bool `json:"guessed,omitempty"`
}

// Sample is some of the rows that a change affected.
type Sample struct {
	Columns []string `json:"columns"`
	// ColumnsAfter is set if the rows of After have other columns than those of Before.
	ColumnsAfter []string `json:"columnsAfter,omitempty"`
	// Before and After hold each row as a JSON array, as a result's rows are.
	Before []json.RawMessage `json:"before"`
	After  []json.RawMessage `json:"after"`
	// Paired counts the leading rows of Before that became the row at the same
	// index of After. The rest of Before were removed, and the rest of After added.
	Paired int `json:"paired,omitempty"`
	// Same counts the rows that a Replace leaves as they were. Before and After have none of them.
	Same int64 `json:"same,omitempty"`
	// TextBefore and TextAfter are the lines of an object's definition that
	// differ, or the first lines and the size of a file.
	TextBefore []string `json:"textBefore,omitempty"`
	TextAfter  []string `json:"textAfter,omitempty"`
}

// Write is the account of all that one call has changed.
type Write struct {
	// ID is the change id, which is the id of the call. A dry run has none.
	ID ID `json:"changeId,omitempty"`
	// Changes are in the script's order. At a script's second COMMIT they
	// include those of its first.
	Changes  []Change `json:"changes"`
	Undoable bool     `json:"undoable"`
	// WhyNot is a sentence that says why it is not Undoable.
	WhyNot string `json:"whyNot,omitempty"`
	// Destructive says that it removes or overwrites rows, objects or files.
	Destructive bool `json:"destructive,omitempty"`
	// Autocommitted says that the back end commits it by itself, so that it is never Undoable.
	Autocommitted bool `json:"remote,omitempty"`
	// Immediate says that it is no part of a transaction, and takes effect as its statement runs.
	Immediate bool `json:"immediate,omitempty"`
	// Undoes is the change that this one takes back, if it is an undo. One of
	// several changes has the newest there, and the others in AlsoUndoes.
	Undoes     ID   `json:"undoes,omitempty"`
	AlsoUndoes []ID `json:"alsoUndoes,omitempty"`
	// OnBranch says that it changes nothing but a branch.
	OnBranch bool `json:"onBranch,omitempty"`

	// Digest and LossDigest are set for [Gate.Digest]. Two runs have the same
	// Digest if they changed exactly the same values in the same way.
	Digest string `json:"digest,omitempty"`
	// LossDigest leaves out the new values, and keeps their count and all that
	// is removed or overwritten. It stays the same from run to run where now(),
	// nextval() or uuid() make Digest differ.
	LossDigest string `json:"lossDigest,omitempty"`
	// Findings are set on its way to the commit gate, for a person who may be asked to approve it.
	Findings Findings `json:"findings,omitzero"`
}

// Names reports whether the change is to the table, other object or file of that
// name. Case, quotes, and a schema or folder on one side only do not matter.
func (c Change) Names(name string) bool {
	name = PlainName(name)
	target, separator := PlainName(c.Table), "."
	if c.File != "" {
		name, target, separator = filepath.ToSlash(name), filepath.ToSlash(PlainName(c.File)), "/"
	}
	return target == name || strings.HasSuffix(target, separator+name) || strings.HasSuffix(name, separator+target)
}

// PlainName is a name without its quotes and its case.
func PlainName(name string) string { return strings.ToLower(strings.ReplaceAll(name, `"`, "")) }

// InScratch reports whether changes are to nothing but herd_scratch.
func InScratch(changes []Change) bool {
	return !slices.ContainsFunc(changes, func(c Change) bool { return !c.Scratch })
}
