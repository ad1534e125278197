package session

import (
	"cmp"
	"slices"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file has a statement's files read right.

func (s *script) newReader() *formats.Reader {
	return s.db.Formats.NewReader(formats.Call{
		Guard: &s.guard, Stopped: s.stopped, Aside: s.aside, Private: s.session != nil || s.length > 1,
	})
}

// aside lends a second connection, and has the call's interrupt reach it.
func (s *script) aside(use func(duck.Conn) error) error {
	if s.isStopped() {
		return errInterrupted
	}
	c, err := s.db.Borrow(s.conn.Place)
	if err != nil {
		return err
	}
	s.expose(&c.Conn)
	err = use(c.Conn)
	if s.expose(&s.conn.Conn); s.isStopped() {
		c.Discard()
	} else {
		c.GiveBack()
	}
	return err
}

// executeOnFiles is [script.execute] for a statement as the client wrote it. If
// a row of a large file is unlike its first, the statement runs a second time.
func (s *script) executeOnFiles(statement sqltext.Statement) error {
	if err := s.guard.VetUser(statement); err != nil { // before the reader evaluates any part of it
		return err
	}
	reader := s.newReader()
	defer reader.Close()
	s.reader = reader
	mayRepeat := s.mayRepeat(statement)
	err := s.attempt(reader, statement, !mayRepeat)
	if mayRepeat && reader.MayBeSurprise(err) && !s.isStopped() {
		if err := s.rollback(); err != nil {
			return err
		}
		if err := s.begin(s.tx.mode); err != nil {
			return err
		}
		err = s.attempt(reader, statement, true)
	}
	if s.current = statement; err != nil {
		return reader.Explain(err)
	}
	reader.Passed()
	s.warnOfFiles()
	return nil
}

// warnOfFiles passes on what there is to say of the statement's files, once it is bound.
func (s *script) warnOfFiles() {
	for _, warning := range s.reader.Warnings() {
		if !slices.Contains(s.warnings, warning) {
			s.warn(warning)
		}
	}
}

// mayRepeat reports whether nothing is lost if the transaction begins again at a statement.
func (s *script) mayRepeat(statement sqltext.Statement) bool {
	return s.tx.mode == reading && !s.tx.Resumed && !s.tx.LeftOpen && s.query.Delivery == nil && statement.CopyTargets() == nil &&
		!slices.ContainsFunc(s.tx.Statements, func(other sqltext.Statement) bool { return other.Number < statement.Number && needsCommit(other) })
}

func (s *script) attempt(reader *formats.Reader, statement sqltext.Statement, thorough bool) error {
	s.current = statement
	rewritten, err := reader.Rewrite(statement, thorough)
	if err != nil {
		return err
	}
	if dir := reader.AlsoSearch(); dir != "" {
		restore, err := s.alsoSearch(dir)
		if err != nil {
			return err
		}
		defer restore()
	}
	return s.execute(rewritten)
}

// alsoSearch has DuckDB look for relative names in a second folder.
func (s *script) alsoSearch(dir string) (restore func(), err error) {
	own, err := s.conn.Place.SearchPath(s.db.Config)
	if err != nil {
		return nil, err
	}
	other, err := files.PlaceOf(task.Query{Dir: dir}).SearchPath(s.db.Config)
	if err != nil {
		return nil, err
	}
	search := func(path string) error { return s.conn.Exec("SET SESSION file_search_path = " + sqltext.Literal(path)) }
	s.stateful = true // an aborted transaction takes no SET
	return func() { _ = search(own) }, search(cmp.Or(own, ".") + "," + cmp.Or(other, "."))
}

// check binds a script's statements as they would run, and runs none.
func (s *script) check(statements []sqltext.Statement) (err error) {
	reader := s.newReader()
	defer reader.Close()
	for i, statement := range statements {
		if rewritten, err := reader.Rewrite(statement, false); err == nil { // or binding finds the fault too
			statements[i] = rewritten
		}
	}
	s.current, err = s.guard.Check(statements)
	return err
}
