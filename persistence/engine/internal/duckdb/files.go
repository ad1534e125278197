package duckdb

import (
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/lens"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file has a statement's files read right.

// executeOnFiles is [script.execute] for a statement as the client wrote it.
func (s *script) executeOnFiles(statement sqltext.Statement) error {
	if err := s.guard.VetUser(statement); err != nil { // before the reader evaluates any part of it
		return err
	}
	reader := s.newReader(s.length > 1)
	defer reader.Close()
	s.reader, s.written, s.current = reader, statement, statement
	if statement.Mentions(policy.Scratch) { // the reader may look at its tables
		if err := s.db.OpenScratch(s.guard.Scratch()); err != nil {
			return err
		}
	}
	s.backend.worlds.Disown(statement, s.lens.Stamp())
	if s.lens != nil {
		terms := lens.Terms{Conn: s.conn, Reader: reader, Resumed: s.tx.Resumed, IsSnapshot: s.plain}
		err := s.lens.Run(statement, terms, s.execute)
		s.current = statement
		return err
	}
	s.touchNamed(statement)
	rewritten, err := s.showFiles(statement) // first, or the reader would check a file that the call has replaced
	if err == nil {
		rewritten, err = reader.Rewrite(rewritten)
	}
	if err == nil {
		err = s.execute(rewritten)
	}
	s.current = statement
	if err != nil {
		return reader.Explain(err)
	}
	s.warnOfFiles()
	if !s.guard.SeesMoreThanCaller() {
		s.answer.warn(lens.CopyWarning(statement, s.guard.Protected))
	}
	return nil
}

// showFiles lets a statement read the files that those before it in the transaction wrote.
func (s *script) showFiles(statement sqltext.Statement) (sqltext.Statement, error) {
	switch {
	case s.recorder == nil || !s.recorder.HasStagedFiles():
		return statement, nil
	case s.dry:
		return s.recorder.ReadStaged(statement, s.guard.Dir), nil
	}
	return statement, s.placeFilesEarly()
}
