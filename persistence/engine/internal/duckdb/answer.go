package duckdb

import (
	"cmp"
	"encoding/json"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/checks"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/deliver"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
)

// answer is what a job has to say so far.
type answer struct {
	caps op.Caps
	// rows are the last statement's. Until there are any, warnings wait for them.
	rows     *encode.Result
	warnings []string
	// fileNotes are those among the warnings, and warnedBefore the files whose notes the client has had.
	fileNotes    []fileNote
	warnedBefore []string
	// reply, if set, is the whole answer of a job that has no rows to show.
	reply []byte
	// keptAs is the id under which the rows were kept, if they were.
	keptAs op.ID
	// merged is set for a merge.
	merged *op.Merged
	// checker is nil unless the job's SQL is checked.
	checker *checks.Checker
}

// warn adds what the reader should know.
func (a *answer) warn(warning string) {
	switch {
	case warning == "":
	case a.rows == nil:
		a.warnings = append(a.warnings, warning)
	default:
		a.rows.Warn(warning)
	}
}

// take makes the answer of what a delivery has returned.
func (a *answer) take(delivered deliver.Answer, err error) error {
	a.rows, a.reply, a.keptAs = delivered.Page, delivered.Reply, delivered.KeptAs
	return err
}

// finish returns the result object, with the account of a write unless that is nil.
func (a *answer) finish(write *op.Write, dryRun bool) []byte {
	if a.reply != nil {
		return a.checker.Findings().AddTo(a.reply)
	}
	if a.rows == nil { // as for a script that ends with COMMIT or ROLLBACK
		a.rows = encode.NoRows(a.caps, a.warnings)
	}
	a.rows.Findings = a.checker.Findings()
	a.rows.Remind(a.warnedBefore)
	if write == nil && a.merged == nil {
		return a.rows.Finish()
	}
	result := a.rows.FinishWith(cmp.Or(write, &op.Write{Changes: []op.Change{}}), dryRun)
	if a.merged == nil {
		return result
	}
	members, _ := json.Marshal(a.merged) // it is only strings
	return append(append(result[:len(result)-1], ','), members[1:]...)
}
