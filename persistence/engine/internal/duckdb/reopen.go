package duckdb

import (
	"errors"
	"slices"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/database"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/hint"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file opens a read-only database for writing, and keeps the sessions as they are.

var errMustReopen = &op.QueryError{Type: op.MustReopen, Message: "the database is not yet open for writing"}

// mustReopen reports whether the call may write, and the database cannot yet be written.
func (t *transactor) mustReopen() bool { return t.Request.MayWrite() && !t.db.IsWritable() }

// hasEffects reports whether a statement may do anything that running it again would do twice.
func hasEffects(s sqltext.Statement) bool {
	return s.Writes() || s.CreatesTemporary() || s.CopyTargets() != nil || s.Is(0, "prepare", "execute") ||
		(s.Kind != sqltext.Query && s.Kind != sqltext.Setting && s.Kind != sqltext.Control)
}

// reopen serves [op.Reopen]. The daemon sends it when no call is running.
func (b *Backend) reopen() *op.QueryError {
	b.running.Lock() // a call may still be tidying up after its answer
	defer b.running.Unlock()

	// A transaction holds on to the file. One that has only read, with nothing
	// committed since it began, is the same as a new one.
	var open []*transactor
	for _, found := range b.sessions.Range {
		n := found.(*session)
		n.using.Lock()
		defer n.using.Unlock()
		if n.open != nil && n.open.tx.open {
			open = append(open, n.open)
		}
	}
	version, _ := b.db.Version()
	if slices.ContainsFunc(open, func(t *transactor) bool { return t.tx.hasEffects || t.tx.version != version }) {
		return &op.QueryError{Type: op.ReopenAfterTransaction}
	}
	for _, t := range open {
		b.retireOn(t.conn.Exec("ROLLBACK"))
	}
	err := b.db.Reopen()
	if errors.Is(err, database.ErrMustRestart) {
		b.retireOn(err)
	}
	for _, t := range open {
		// DuckDB takes its snapshot of a database when the transaction first looks at it.
		b.retireOn(t.conn.Exec(t.tx.mode.begin + "; " + survivesMistakes + "; FROM system.main.duckdb_schemas()"))
		t.tx.version, _ = b.db.Version()
	}
	if err == nil {
		return nil
	}
	queryErr := hint.QueryError(err)
	if duck.AsError(err).Cause == duck.Locked {
		queryErr.Type = op.ReopenAfterLock
	}
	return queryErr
}
