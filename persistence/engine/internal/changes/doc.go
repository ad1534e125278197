// Package changes finds out what a write changed, saves what undoes it, and undoes it.
//
// A [Recorder] follows one call on the call's own connection, and turns each
// statement that writes into steps of three kinds:
//
//	rows      watch.go adds a condition to the statement, through which DuckDB
//	          hands over each row just before it may change. diff.go then reads
//	          those rows again, and the new ones, and keeps the difference.
//	catalog   catalog.go lists the objects before and after, and objects.go keeps
//	          the difference, with all the rows of a table that is lost.
//	files     files.go keeps what a file held before.
//
// The statement's own plan picks the rows, so a small write costs little in any
// table, and a predicate such as random() is evaluated once. No second
// connection or lock is involved, so writers do not wait for one another.
//
// An [Undo] takes the steps back in reverse. It finds rows by value, since a
// checkpoint renumbers them, and fails unless all is as the change left it.
// It is recorded like any write. races.go covers the concurrent writes that
// DuckDB would let an undo destroy.
package changes
