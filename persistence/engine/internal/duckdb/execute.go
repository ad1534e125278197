package duckdb

import (
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/checks"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/database"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

// execute runs one statement, and encodes the rows of the script's last.
func (s *script) execute(statement sqltext.Statement) error {
	s.current = statement
	s.monitor.NoteStep(statement.Number-1, s.length)
	if s.IsStopped() {
		return backend.ErrStopped
	}
	statement, err := s.showFiles(statement)
	if err != nil {
		return err
	}
	s.guard.MayHaveTemporary = s.stateful || (s.session != nil && s.session.hasDefinitions)
	plan, err := s.guard.Vet(statement)
	if err != nil {
		return err
	}
	immediate, err := s.immediateWrite(plan)
	if err != nil {
		return err
	}
	if s.dry {
		if runs, err := s.rehearse(&plan, immediate); !runs || err != nil {
			return err
		}
	}
	s.stateful = s.stateful || statement.ChangesConnection() || database.MayLeaveState(statement)
	s.conn.NamedScratch = s.conn.NamedScratch || statement.Mentions(policy.Scratch) || statement.SetsSearchPath()
	if statement.Writes() || statement.Number == s.tx.refused {
		s.answer.caps.Rest = "The call's writes ran whole, so do not send it again: SELECT the rest."
	}
	if s.conn.NamedScratch {
		if err := s.db.OpenScratch(s.guard.Scratch()); err != nil {
			return err
		}
	}
	s.touchHidden(plan.Statement)
	s.db.NoteDefinitions(statement)
	if _, isClients := s.Request.Op.(op.SQL); isClients && s.backend.branch != nil {
		s.backend.branch.activity.Reads(statement)
	}
	s.tx.files = append(s.tx.files, plan.Files...)
	if plan.Irrevocable {
		s.becomeIrrevocable()
	}
	return s.runImmediate(immediate, func() error {
		return s.runBetweenCommits(plan, func() error {
			return s.runChecked(plan.Statement, func() error { return s.runPlan(plan) })
		})
	})
}

func (s *script) runPlan(plan policy.Plan) (err error) {
	if plan.Number == s.length {
		err = s.runForResult(plan)
	} else {
		err = s.stream(plan, (*duck.Rows).Drain)
	}
	if err != nil {
		return err
	}
	return s.noteInstanceChange(plan)
}

// start starts a statement, and gives its rows to read.
func (s *script) start(plan policy.Plan, read func(*duck.Rows) error) error {
	if c, err := s.reader.WorkbookCopy(plan.Statement); err != nil {
		return err
	} else if c != nil {
		return s.copyToWorkbook(c, read)
	}
	if rows, err := s.startPlain(plan); err != nil {
		return err
	} else if rows != nil {
		defer rows.Close()
		return read(rows)
	}
	elapsed := checks.StartTiming()
	prepared, err := s.guard.Prepare(plan)
	s.outcome.Binding = elapsed()
	if err != nil {
		return err
	}
	defer prepared.Close()
	s.started = true
	rows, err := prepared.Stream()
	if err != nil {
		return err
	}
	defer rows.Close()
	return read(rows)
}

// runForResult stops a read at the caps, and runs a write whole.
func (s *script) runForResult(plan policy.Plan) error {
	if s.sql.Output != (op.Output{}) {
		return s.deliverResult(plan)
	}
	caster, done, err := s.newCaster()
	if err != nil {
		return err
	}
	defer done()
	return s.stream(plan, func(rows *duck.Rows) error {
		result := encode.NewResult(s.answer.caps, slices.Concat(s.answer.warnings, s.resultWarnings()))
		err := caster.Stream(rows, result)
		if s.abandoned = !rows.Ended() && (err != nil || !s.mayBeWriting(plan.Statement)); err == nil && !s.abandoned {
			err = rows.Drain()
		}
		if err == nil {
			s.answer.rows = result
		}
		return err
	})
}

// mayBeWriting reports whether a statement may write as it yields rows.
func (s *script) mayBeWriting(statement sqltext.Statement) bool {
	return statement.CopyTargets() != nil || (s.tx.mode.writes && (statement.Number == s.tx.refused ||
		statement.Kind != sqltext.Query || statement.Writes() || statement.Has("execute", "copy")))
}

// noteInstanceChange keeps a statement's change to the instance for the next engine.
func (s *script) noteInstanceChange(plan policy.Plan) error {
	change := plan.Change
	if change == nil {
		return nil
	}
	if err := s.guard.Complete(change); err != nil {
		return err
	}
	if err := s.db.ScreenAttached(s.conn.Conn, *change); err != nil {
		return err
	}
	if err := s.db.NoteKey(*change); err != nil {
		return err
	}
	if plan.Kind == sqltext.Attach && !change.IfAbsent {
		s.attached = append(s.attached, change.Key)
	}
	if plan.Kind == sqltext.Detach || (plan.Kind == sqltext.Attach && plan.Is(1, "or")) {
		// That database is gone, whatever becomes of the transaction.
		s.detached = append(s.detached, strings.TrimPrefix(change.Key, policy.AttachKey))
		s.tx.instanceChanges = slices.DeleteFunc(s.tx.instanceChanges, func(c *link.Change) bool {
			return c.Key == change.Key
		})
		s.db.Remember(&link.Change{Key: change.Key})
	}
	if plan.Kind == sqltext.Extension {
		s.db.Remember(change)
	} else if plan.Kind != sqltext.Detach {
		s.tx.instanceChanges = append(s.tx.instanceChanges, change)
	}
	return nil
}

// runBetweenCommits runs a statement that may checkpoint a database, which must
// not happen while the ledger needs that database's log.
func (s *script) runBetweenCommits(plan policy.Plan, run func() error) error {
	var name string
	switch {
	case plan.Kind == sqltext.Detach || (plan.Kind == sqltext.Attach && plan.Is(1, "or")):
		name = strings.TrimPrefix(plan.Change.Key, policy.AttachKey)
	case plan.Kind == sqltext.Maintenance && plan.Has("checkpoint"):
		name = plan.Name(plan.Skip(0, "force") + 1)
	case !plan.Calls("checkpoint"):
		return run()
	}
	return s.db.BetweenCommits(func(database string) bool { return name == "" || database == name }, run)
}

// stream starts a statement, gives its rows to read, and records what it wrote.
func (s *script) stream(plan policy.Plan, read func(*duck.Rows) error) error {
	if !s.tx.mode.writes && plan.Files == nil {
		return s.start(plan, func(rows *duck.Rows) error {
			defer func() { s.outcome.Rows = rows.Fetched() }()
			return read(rows)
		})
	}
	recorder := s.needRecorder()
	if err := recorder.Begin(); err != nil {
		return err
	}
	watch, err := recorder.Watch(plan.Statement, plan.Files)
	if err != nil {
		return err
	}
	defer watch.Close()
	var count int64
	plan.Statement = watch.Statement
	err = s.runImmediate(s.unstagedWrite(watch.Unstaged), func() error {
		return s.start(plan, func(rows *duck.Rows) error {
			count = rows.Count()
			defer func() { s.outcome.Rows, s.outcome.Written = rows.Fetched(), count }()
			return read(rows)
		})
	})
	if err != nil {
		return watch.Failed(err)
	}
	s.countUnstaged(len(watch.Unstaged), count)
	return watch.Done(count)
}
