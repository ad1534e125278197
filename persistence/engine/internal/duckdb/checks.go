package duckdb

import (
	"slices"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/checks"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/plan"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// binder gives the plans of statements that have been vetted, in the open transaction.
func (s *script) binder() plan.Binder {
	return plan.Binder{
		Query: s.conn.Probe, Params: s.guard.Params, Dir: s.guard.Dir, SpellViews: s.reader.WithViewsSpelledOut,
	}
}

// startChecks must come before the script's first transaction.
func (s *script) startChecks() {
	if s.Request.Checks {
		s.answer.checker = checks.NewChecker(s.Context(), s.Request.Due)
		s.facts = s.backend.facts.Facts(s.db.Version)
	}
}

// runChecked runs a statement, and checks it unless its rows go unseen.
func (s *script) runChecked(statement sqltext.Statement, run func() error) error {
	isSeen := statement.Number == s.length || statement.Targets() != nil || statement.CopyTargets() != nil
	// A view that hides a write may also write as it is bound.
	if s.answer.checker == nil || !isSeen || statement.Number == s.tx.refused {
		return run()
	}
	subject := checks.Subject{
		Statement: statement, Written: s.written, Conn: s.conn.Conn, Binder: s.binder(),
		IsPlain: s.plain || s.db.IsPlainRead(statement),
	}
	// What is known of the data is shared among the calls that see it alike.
	if s.length == 1 && s.session == nil && !s.stateful && (s.plain || s.guard.SeesAll()) {
		subject.Facts, subject.Earlier = s.facts, s.asideInTransaction
	} else if s.guard.MayHaveTemporary && !s.plain {
		subject.IsPlain = false
	}
	return s.answer.checker.Check(subject, func() (checks.Outcome, error) {
		s.outcome = checks.Outcome{}
		err := run()
		// A probe must not be the first to meet the failure of a result that was cut short.
		goesOn := s.tx.mode.writes || s.tx.LeftOpen || s.hasChanged() ||
			(s.session != nil && slices.ContainsFunc(s.tx.Statements, sqltext.Statement.CreatesTemporary))
		s.outcome.IsSpoilt = err == nil && goesOn && s.settleResult() != nil
		return s.outcome, err
	})
}

func (s *script) asideInTransaction(use func(duck.Conn) error) error {
	return s.asideOnce(func(c duck.Conn) error {
		if err := c.Exec(reading.begin); err != nil {
			return err
		}
		return use(c)
	})
}

// withFindings returns a write as a person is shown it. It may be nil.
func (t *transactor) withFindings(w *op.Write) *op.Write {
	if w == nil || !t.Request.Gate.Digest {
		return w
	}
	shown := *w
	shown.Findings = t.tx.findings.With(t.answer.checker.Findings())
	return &shown
}
