package duckdb

import (
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/lens"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// executeNarrowed is [script.execute] for a caller whom a policy binds.
func (s *script) executeNarrowed(statement sqltext.Statement) error {
	terms := lens.Terms{Conn: s.conn, Reader: s.reader, Resumed: s.tx.Resumed, IsSnapshot: s.plain}
	err := s.lens.Run(statement, terms, s.execute)
	s.current = statement
	return err
}

func reviewPolicy(t *transactor, asked op.ReviewPolicy) (err error) {
	t.answer.reply, err = t.lens.Review(asked)
	return err
}
