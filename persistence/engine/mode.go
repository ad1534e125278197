package engine

import (
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

// mode is a way to begin a transaction. It is what enforces a client's access:
// DuckDB refuses a write that the mode does not allow, whatever its shape.
type mode struct {
	begin  string
	writes bool
}

var (
	reading = mode{begin: "BEGIN TRANSACTION READ ONLY"}
	writing = mode{begin: "BEGIN TRANSACTION", writes: true}
)

// confinedTo writes to one database at once, changing nothing. DuckDB lets a
// transaction write to only one, so it can then write nowhere else.
func confinedTo(database string) mode {
	return mode{begin: "BEGIN TRANSACTION; CREATE SCHEMA IF NOT EXISTS " + database + ".main", writes: true}
}

// modes returns the ways to begin a segment, to be tried in order.
func (t *transaction) modes(s segment) []mode {
	var modes []mode
	if s.readOnly || !slices.ContainsFunc(s.statements, statement.expectsToWrite) {
		modes = append(modes, reading)
	}
	switch {
	case s.readOnly:
	case t.query.Access == task.ReadWrite:
		modes = append(modes, writing)
	case t.guard.ownsDatabase():
		modes = append(modes, confinedTo(memory), confinedTo(scratch))
	default:
		modes = append(modes, confinedTo(scratch))
	}
	return modes
}

// isWriteRefusal reports whether DuckDB refused a write that another mode may allow.
func isWriteRefusal(err error) bool {
	mistake := asMistake(err)
	return mistake.Type == transactionError &&
		(strings.Contains(mistake.Message, "launched in read-only mode") || strings.Contains(mistake.Message, "a single attached database"))
}
