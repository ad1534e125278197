package task

import (
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

// Lend is the action of a [Loan] in the history.
const Lend op.Verb = "lend"

// Loan is the lending of the database's file to another program.
type Loan struct {
	Database, Borrower string
	// ID is that of its entry in the history. Kept says that the state from before it is kept for an undo.
	ID   op.ID
	Kept bool
	By   identity.Principal
}

// Record returns the loan as a call that has ended. It counts as a write, since
// the borrower may change anything.
func (l Loan) Record(asked, granted time.Time) Record {
	record := Record{
		ID: l.ID, Tool: "lend", Client: l.By.Name, Principal: l.By, SQL: "-- lent to " + l.Borrower,
		Created: asked, Updated: granted, Phase: Done, End: &End{Effects: op.Effects{Outcome: op.Committed}},
		Write: &op.Write{
			ID: l.ID, Changes: []op.Change{{File: l.Database, Action: Lend}},
			WhyNot: "The database was lent to " + l.Borrower +
				", whose changes are not known. To undo an earlier change, give its id.",
		},
	}
	if l.Kept {
		record.Write.Undoable, record.Write.WhyNot = true, ""
	}
	return record
}

// IsLoan reports whether the entry is that of a [Loan].
func (e Entry) IsLoan() bool { return len(e.Changes) == 1 && e.Changes[0].Action == Lend }
