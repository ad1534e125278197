package duckdb

import (
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
)

// This file is the short way, for a call that is one plain read. DuckDB still
// runs it in a read-only transaction, but one that is open already.

// chooseWay readies the connection for the short way or the long one.
func (s *script) chooseWay() error {
	if s.plain = s.isPlainRead(); s.plain {
		s.tx.open = true
		return s.conn.BeginSnapshot(s.lens.Stamp())
	}
	s.conn.EndSnapshot()
	return nil
}

func (s *script) isPlainRead() bool {
	if s.sql.Output != (op.Output{}) || s.Request.DryRun || s.Request.Key != "" {
		return false
	}
	if n := s.session; n != nil && (n.open != nil || n.aborted || n.hasDefinitions) {
		return false
	}
	statement, isPlain := s.db.AsPlainRead(s.sql.Text)
	// DuckDB lists no view of a user's own.
	return isPlain && s.lens.HasPlainRules() && s.guard.SeesAll() &&
		(s.guard.Caller.IsLocal() || (!s.stateful && !statement.Mentions(policy.Scratch)))
}

// startPlain starts a plain read from a statement that is kept, or with none at all
// if its result is sure to be small. If neither serves, it returns no rows and no error.
func (s *script) startPlain(plan policy.Plan) (*duck.Rows, error) {
	if !s.plain {
		return nil, nil
	}
	if s.sql.Params == nil && !plan.Has("?", "$") {
		return s.conn.Plans.Start(s.conn.Conn, plan.Statement, s.answer.caps.Rows)
	}
	kept, err := s.conn.Plans.Prepared(s.conn.Conn, plan.SQL())
	if kept == nil {
		return nil, err
	}
	if err := s.guard.Bind(*kept, plan); err != nil {
		return nil, err
	}
	return kept.Stream()
}
