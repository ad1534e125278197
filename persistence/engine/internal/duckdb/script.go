package duckdb

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/checks"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/hint"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// script is SQL as it runs.
type script struct {
	*transactor
	sql op.SQL
	// length counts the statements.
	length int
	// written is the current statement as it came, and reader reads its files.
	written sqltext.Statement
	reader  *formats.Reader
	// attached has the keys of the databases that the script has attached itself.
	attached []string
	// facts are what earlier checks know of the data, and outcome what came of the current statement.
	facts   *checks.Facts
	outcome checks.Outcome
}

func runSQL(t *transactor, sql op.SQL) error {
	s := &script{transactor: t, sql: sql}
	s.startChecks()
	if err := s.chooseWay(); err != nil {
		return err
	}
	if repeated, err := t.repeatsEarlierCall(sql); repeated || err != nil {
		return err
	}
	s.notes = s.backend.notes.Deliver(&s.Request, s.noteDatabase(s.askAside))
	statements, err := s.split()
	if err != nil {
		return err
	}
	needsWriter := func(statement sqltext.Statement) bool { return hasEffects(statement) || statement.Begins() }
	if s.mustReopen() && slices.ContainsFunc(statements, needsWriter) {
		return errMustReopen
	}
	transactions, err := s.divide(statements)
	if err != nil {
		return err
	}
	s.length = len(statements)
	if err := t.keyCovers(transactions); err != nil {
		return err
	}
	if err := s.onlyRead(transactions); err != nil {
		return err
	}
	if err := s.guard.ShareParams(statements); err != nil {
		return err
	}
	if s.Request.DryRun || (s.Request.Gate.Rehearse && actsBeforeItsEnd(transactions)) {
		return s.dryRun(transactions)
	}
	return s.runTransactions(transactions)
}

func (s *script) runTransactions(transactions []sqltext.Transaction) error {
	for _, tx := range transactions {
		switch err := s.runTransaction(tx); {
		case duck.AsError(err).Cause == duck.ReadOnlyDatabase && s.mustReopen():
			return errMustReopen // for a write that a view or a macro has hidden
		case err != nil && s.detached != nil:
			return fmt.Errorf("%w\n\nDetaching is not rolled back, so this stays detached: %s", s.guard.Reword(err),
				strings.Join(s.detached, ", "))
		case err != nil:
			return err
		}
	}
	return nil
}

// split reads the script, none of which runs unless all of it parses.
func (s *script) split() ([]sqltext.Statement, error) {
	statements, err := sqltext.Split(s.sql.Text)
	switch {
	case err != nil:
		return nil, err
	case len(statements) == 0:
		return nil, errors.New("there is no statement in the SQL")
	case len(statements) == 1 && (statements[0].Kind == sqltext.Query || statements[0].Kind == sqltext.Write):
		return statements, nil // preparing it parses it
	}
	return statements, s.conn.Parse(s.sql.Text)
}

func (s *script) runTransaction(tx sqltext.Transaction) error {
	var err error
	if tx.Resumed {
		err = s.resume(tx)
	} else {
		if tx.LeftOpen { // it will be part of the change of the call that commits it
			s.closeRecorder(nil)
			s.recorder = nil
		}
		s.tx = transaction{Transaction: tx}
		err = s.runStatements()
	}
	if err != nil {
		return err
	}
	s.current = sqltext.Statement{}
	if tx.LeftOpen {
		return s.leaveOpen(tx.Statements)
	}
	s.started = true
	last := tx.Through == s.length
	if !tx.Rollback && (s.tx.mode.writes || !last) {
		s.stateful = true // DuckDB makes TEMP objects unasked, such as a CSV's rejects
	}
	switch {
	case tx.Rollback:
		if !s.tx.mode.writes && !tx.Resumed && !s.hasChanged() {
			s.answer.warn("This ROLLBACK had nothing to take back. " + hint.NothingToRollBack)
		}
		if s.recorder != nil {
			s.recorder.Rollback()
		}
		return s.rollback()
	case s.tx.mode.writes || s.hasChanged():
		return s.commit(last)
	case last && s.session != nil:
		return s.keepTemporary()
	case last:
		return nil // a read needs no commit, and so no gate
	default:
		s.tx.open = false
		return s.conn.Exec("COMMIT") // keeps TEMP objects for the rest of the script
	}
}

// runStatements runs each statement once. A view or a macro can hide a write,
// which shows only as DuckDB refuses to start it. If those before it have left
// nothing to lose, the transaction goes on from there in the next mode.
func (s *script) runStatements() error {
	statements, modes := s.tx.Statements, s.modes()
	if s.tx.LeftOpen && len(statements) == 0 { // its first statement will say which mode it needs
		return nil
	}
	if err := s.begin(modes[0]); err != nil {
		return err
	}
	for i := 0; i < len(statements); {
		err := s.executeOnFiles(statements[i])
		if err == nil && s.tx.passedCommits[statements[i].Number] && s.recorder != nil {
			err = s.recorder.PassCommit()
		}
		if err == nil {
			i++
			continue
		}
		cause := duck.AsError(err).Cause
		refused := cause == duck.ReadOnlyTransaction || cause == duck.SecondDatabase
		if modes = modes[1:]; !refused || len(modes) == 0 || slices.ContainsFunc(statements[:i], needsCommit) {
			return err
		}
		s.tx.refused = statements[i].Number
		if err := s.rollback(); err != nil {
			return err
		}
		if err := s.begin(modes[0]); err != nil {
			return err
		}
	}
	return nil
}

// needsCommit reports whether a rollback would lose what a statement plainly does.
func needsCommit(s sqltext.Statement) bool { return s.Writes() || s.CreatesTemporary() }
