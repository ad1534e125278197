package op

import (
	"fmt"
	"slices"
	"strings"
)

// Undo asks for changes to be taken back: all of them in one transaction, or none.
type Undo struct {
	// Changes are ids or their starts. Once the request is resolved they are whole, with the oldest first.
	Changes []ID `json:"changes,omitempty"`
	// Since, if set, is a time or the id of a change. All that stand after it are taken back, or all of Client's.
	// With Changes too, it is only those.
	Since  string `json:"since,omitempty"`
	Client string `json:"client,omitempty"`
	// Sequences are the changes that have a Position, which only the history keeps.
	Sequences []Change `json:"sequences,omitempty"`
}

func (u Undo) String() string {
	if u.Since != "" {
		return fmt.Sprintf("UNDO SINCE %.80q", u.Since)
	}
	return "UNDO " + strings.Trim(fmt.Sprint(u.Changes), "[]")
}

func (Undo) refers()        {}
func (Undo) needs() Feature { return Undoing }

// ChangedRows asks for the rows of a past change. The result is a [Write] in
// which each change has a [Sample].
type ChangedRows struct {
	Change ID `json:"change"`
	// Limit is the most rows in the sample of each change.
	Limit int `json:"limit"`
}

func (c ChangedRows) String() string { return "-- the rows of change " + string(c.Change) }
func (ChangedRows) needs() Feature   { return Undoing }
func (ChangedRows) isRecorded() bool { return false }

// The types of the mistakes that an undo can end in. None has changed anything.
const (
	// UndoConflict says that later work would be lost. The mistake names its Table.
	UndoConflict = "UndoConflict"
	// UnknownChange says that nothing is saved under the id, or no longer is.
	UnknownChange = "UnknownChange"
	// NotUndoable says that the change could never be undone, or has been already.
	NotUndoable = "NotUndoable"
	// UndoDamaged says that the saved rows are not as they were written.
	UndoDamaged = "UndoDamaged"
)

// SplitUndone returns the [Write.Undoes] and [Write.AlsoUndoes] of some changes, the oldest first.
func SplitUndone(changes []ID) (newest ID, others []ID) {
	if len(changes) == 0 {
		return "", nil
	}
	last := len(changes) - 1
	return changes[last], slices.Clip(changes[:last])
}

// JoinUndone is the reverse of [SplitUndone].
func JoinUndone(newest ID, others []ID) []ID {
	if newest == "" {
		return nil
	}
	return append(slices.Clip(others), newest)
}
