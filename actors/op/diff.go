package op

import (
	"encoding/json"
	"fmt"
)

// Diff asks for the net effect of a branch, or of the changes since a moment. The answer is a [Difference].
type Diff struct {
	// Since is a time or the id of a change. Without it, the request's branch is compared with where it started.
	Since string `json:"since,omitempty"`
	// Client narrows Since to one client's changes.
	Client string `json:"client,omitempty"`
	// Tables, if set, are the only objects to compare.
	Tables []string `json:"tables,omitempty"`
	// Rows is the most rows of each kind in the sample of a table.
	Rows int `json:"rows"`

	// Of is set as the request is resolved.
	Of Comparison `json:"of,omitzero"`
}

func (d Diff) String() string {
	if d.Since == "" {
		return "-- diff"
	}
	return fmt.Sprintf("-- diff since %.80q", d.Since)
}

func (Diff) needs() Feature { return Branches }
func (Diff) refers()        {}

// Comparison names two states of a database by the folders of their snapshots.
type Comparison struct {
	Before string `json:"before"`
	// Merged has, for each snapshot that stands in for Before, the keys of the objects for which it does.
	Merged map[string][]string `json:"merged,omitempty"`
	// After is empty for the engine's own database as it is now.
	After string `json:"after,omitempty"`
	// Activity is the file that says which tables were written between the two. Without it any may have been.
	Activity string `json:"activity,omitempty"`
}

// Difference is the result of a [Diff].
type Difference struct {
	Success bool         `json:"success"`
	Branch  string       `json:"branch,omitempty"`
	Since   string       `json:"since,omitempty"`
	Tables  []ObjectDiff `json:"tables"`
	// Truncated says that objects are left out of Tables, and Warning how to get them.
	Truncated bool   `json:"truncated,omitempty"`
	Warning   string `json:"warning,omitempty"`
}

// ObjectDiff is the net change of one table or other object.
type ObjectDiff struct {
	Table string `json:"table"`
	// Object says what Table names if that is no table.
	Object string `json:"object,omitempty"`
	// Action is Create, Drop, Alter for another definition, or Update for other rows only.
	Action      Verb   `json:"action"`
	RenamedFrom string `json:"renamedFrom,omitempty"`
	// A table without a primary key has no Updated rows: one that has changed is deleted and inserted.
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
	// Sample has the lines of the definition that differ, and some of the rows.
	*Sample
}

// Side is one of the two sides of a merge.
type Side string

// The sides.
const (
	MainSide   Side = "main"
	BranchSide Side = "branch"
)

// Merge brings a branch's net effect into the main database, as one write.
type Merge struct {
	Branch string `json:"branch"`
	// Tables, if set, are the only objects to merge, with what they need.
	Tables []string `json:"tables,omitempty"`
	// Prefer, if set, wins each conflict.
	Prefer Side `json:"prefer,omitempty"`
	// Expect, if set, is the digest that a dry run gave. The merge is refused unless it would still do just that.
	Expect string `json:"expect,omitempty"`

	// These are set as the request is resolved. With Undoes it is no branch's
	// merge, but the undo of changes whose rows are known only from snapshots.
	Of     Comparison `json:"of,omitzero"`
	Undoes []ID       `json:"undoes,omitempty"`
	// Origin is the branch's note of the file that it came from.
	Origin string `json:"origin,omitempty"`
}

func (m Merge) String() string { return fmt.Sprintf("-- merge the branch %.80q", m.Branch) }
func (Merge) needs() Feature   { return Branches }
func (Merge) refers()          {}

// Merged is what the result of a [Merge] has besides the account of its write.
type Merged struct {
	Branch string `json:"branch,omitempty"`
	// ChangedSince has the tables that the branch read, and that have changed on the main database since it started.
	ChangedSince []string `json:"changedSince"`
	// Settled counts the conflicts that Prefer has settled.
	Settled int64 `json:"settled,omitempty"`
	// SharedSequences have given out the same numbers on both sides.
	SharedSequences []string `json:"sharedSequences,omitempty"`
	// Digest stands for all that the merge does.
	Digest string `json:"digest"`
}

// Conflict is one row or object that both sides of a merge have changed, each in its own way.
type Conflict struct {
	Table string `json:"table"`
	// Key is the primary key of a row, by the names of its columns.
	Key json.RawMessage `json:"key,omitempty"`
	// Column is set if the two have given one cell different values.
	Column string `json:"column,omitempty"`
	// Base is what both started from, in the form of Main. It is left out if that had no such row or object.
	Base json.RawMessage `json:"base,omitempty"`
	// Main and Branch are that cell's values, or else the row or the definition. A side that lacks it has null.
	Main   json.RawMessage `json:"main"`
	Branch json.RawMessage `json:"branch"`
	Why    string          `json:"why"`
}
