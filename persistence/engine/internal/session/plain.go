package session

import (
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file is the short way, for a call that is one plain read. DuckDB still
// runs it in a read-only transaction, but one that is open already.

const (
	// maxPlainSQL is the length past which the short way saves too little to look for it.
	maxPlainSQL = 8 << 10
	// maxWholeRows is the most rows that are computed whole, where a stream would stop at a cap.
	maxWholeRows = 2048
)

// chooseWay readies the connection for the short way or the long one.
func (s *script) chooseWay() error {
	if s.plain = s.isPlainRead(); s.plain {
		s.tx.open = true
		return s.conn.BeginSnapshot()
	}
	s.conn.EndSnapshot()
	return nil
}

func (s *script) isPlainRead() bool {
	q := s.query
	if len(q.SQL) > maxPlainSQL || q.Delivery != nil || q.PrepareOnly || q.DryRun || q.Key != "" {
		return false
	}
	if n := s.session; n != nil && (n.open != nil || n.aborted || n.hasDefinitions) {
		return false
	}
	statements, _ := sqltext.Split(q.SQL) // the long way reports an error
	return len(statements) == 1 && s.db.IsPlainRead(statements[0])
}

// runWhole runs a plain read without preparing it, which halves its cost, if its
// result is sure to be small. It returns neither rows nor an error if it is not.
func (s *script) runWhole(plan policy.Plan) (*duck.Rows, error) {
	if !s.plain || s.query.Params != nil || plan.Has("?", "$") {
		return nil, nil
	}
	sql, ok := plan.SQL(), plan.HasFewerRows(maxWholeRows)
	if limit := s.query.MaxRows + 1; !ok && limit > 1 && limit <= maxWholeRows {
		sql, ok = plan.Limited(limit)
	}
	if !ok {
		return nil, nil
	}
	rows, err := s.conn.Query(sql)
	if duck.AsError(err).Class == duck.Parser { // it may speak of our LIMIT
		if own := s.conn.Parse(plan.SQL()); own != nil {
			return nil, own
		}
	}
	return rows, err
}
