package engine

import (
	"slices"

	"github.com/duckherd/duckherd/actors/task"
)

// segment is the statements of one transaction.
type segment struct {
	statements []statement
	readOnly   bool // the script said BEGIN READ ONLY
	rollback   bool // the script ends it with ROLLBACK
	// through is the number of its last statement, which may be its COMMIT.
	through int
}

// segments divides a script at its own COMMITs and ROLLBACKs. What comes
// before a BEGIN joins that transaction, unless it would be lost in its
// ROLLBACK or refused by its READ ONLY; then it commits first.
func segments(statements []statement) ([]segment, error) {
	var (
		all     []segment
		current segment
		begun   bool
	)
	cut := func(through int) {
		current.through = through
		all, current = append(all, current), segment{}
	}
	for i, s := range statements {
		switch {
		case s.class() != control || s.body > 0:
			current.statements = append(current.statements, s)
		case s.is(0, "begin", "start"):
			ahead := slices.IndexFunc(statements[i+1:], func(s statement) bool { return classOfVerb[s.word(0)] == control })
			if begun || ahead < 0 {
				return nil, &task.Mistake{Type: transactionError, Message: "BEGIN has no COMMIT or ROLLBACK of its own, so nothing was run. " +
					"A transaction cannot stay open between calls: send it whole, " +
					"or leave out BEGIN, since each call is one transaction."}
			}
			if len(current.statements) > 0 && (s.has("only") || statements[i+1+ahead].is(0, "rollback", "abort")) {
				cut(s.number - 1)
			}
			begun, current.readOnly = true, s.has("only")
		default:
			begun, current.rollback = false, s.is(0, "rollback", "abort")
			cut(s.number)
		}
	}
	if len(current.statements) > 0 {
		cut(len(statements))
	}
	return all, nil
}
