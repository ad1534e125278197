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

// modes returns the ways to begin a segment, to be tried in order. Whether a
// statement writes, and where, is known for sure only when DuckDB refuses it.
func (t *transaction) modes(s segment) []mode {
	if s.readOnly {
		return []mode{reading}
	}
	var modes []mode
	if !slices.ContainsFunc(s.statements, statement.expectsToWrite) && t.canTakeBack(s.statements[:max(len(s.statements)-1, 0)]) {
		modes = append(modes, reading)
	}
	switch {
	case t.query.Access == task.ReadWrite:
		return append(modes, writing)
	case !t.guard.ownsDatabase():
		return append(modes, confinedTo(scratch))
	case slices.ContainsFunc(s.statements, statement.aimsAtScratch) || (t.later && t.usesScratch()):
		return append(modes, confinedTo(scratch), confinedTo(memory))
	}
	return append(modes, confinedTo(memory), confinedTo(scratch))
}

func (t *transaction) usesScratch() bool {
	current, err := t.session.texts("SELECT system.main.current_database()")
	return err == nil && current[0][0] == scratch
}

// canTakeBack reports whether statements can be made as if they had never run.
// What a rollback leaves on the connection goes with a new one, but so would
// all that earlier segments have left there.
func (t *transaction) canTakeBack(statements []statement) bool {
	return !slices.ContainsFunc(statements, statement.reachesOutside) &&
		(!t.later || !slices.ContainsFunc(statements, statement.changesSession))
}

// takeBack undoes the statements that ran before DuckDB refused one.
func (t *transaction) takeBack(statements []statement) error {
	if err := t.rollback(); err != nil || !slices.ContainsFunc(statements, statement.changesSession) {
		return err
	}
	fresh, err := t.guard.db.borrow(t.session.place)
	if err != nil {
		return err
	}
	t.expose(fresh)
	t.guard.db.pool.discard(t.session)
	t.session, t.guard.conn, t.stateful = fresh, fresh.conn, false
	return nil
}

// isWriteRefusal reports whether DuckDB refused a write that another mode may allow.
func isWriteRefusal(err error) bool {
	mistake := asMistake(err)
	return mistake.Type == transactionError &&
		(strings.Contains(mistake.Message, "launched in read-only mode") || strings.Contains(mistake.Message, "a single attached database"))
}
