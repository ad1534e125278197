package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/duckherd/duckherd/persistence/link"
)

var errInCommit = errors.New("the commit failed")

// transaction runs a call's script, and commits only through the gate.
type transaction struct {
	*call
	session *session
	guard   guard

	steps  int
	mode   mode
	open   bool
	result []byte
	// changes are remembered once the transaction commits.
	changes []*link.Change
	// irrevocable is set once something was done that a rollback does not undo.
	irrevocable bool
	// detached names the databases that the script has detached or replaced since its last commit.
	detached []string
	// stateful is set once the connection is no longer as good as new.
	stateful bool
	// later is set once the script's first segment has run.
	later bool
	// refused is the number of the last statement that DuckDB refused as a write.
	refused int
	// abandoned is set while a result that was cut short may still be running.
	abandoned bool
	// fatal is an error that spared this call but not the instance.
	fatal error
}

func (t *transaction) runScript() ([]byte, error) {
	statements, err := split(t.session.conn, t.query.SQL)
	if err != nil {
		return nil, err
	}
	if len(statements) == 0 {
		return nil, errors.New("there is no statement in the SQL")
	}
	all, err := segments(statements)
	if err != nil {
		return nil, err
	}
	t.steps = len(statements)
	t.result = []byte(noRows) // stands if the script ends with COMMIT or ROLLBACK
	if t.query.PrepareOnly {
		return t.result, t.guard.check(statements)
	}
	if t.guard.query.Params, err = shareParams(statements, t.query.Params); err != nil {
		return nil, err
	}
	for _, segment := range all {
		if err := t.runSegment(segment); err != nil && t.detached != nil {
			return nil, fmt.Errorf("%w\n\nDetaching is not rolled back, so this stays detached: %s", err, strings.Join(t.detached, ", "))
		} else if err != nil {
			return nil, err
		}
	}
	return t.result, nil
}

func (t *transaction) runSegment(s segment) error {
	if err := t.runInSomeMode(s); err != nil {
		return err
	}
	last := s.through == t.steps
	if !s.rollback && (t.mode.writes || !last) {
		t.stateful = true // DuckDB makes TEMP objects unasked, such as a CSV's rejects
	}
	t.later = true
	switch {
	case s.rollback:
		return t.rollback()
	case t.mode.writes:
		return t.commit(s.through, last)
	case last:
		return nil // a read needs no commit, and so no gate
	default:
		t.open = false
		return t.session.exec("COMMIT") // keeps TEMP objects for the rest of the script
	}
}

// runInSomeMode runs a segment's statements in the first mode that DuckDB lets them.
func (t *transaction) runInSomeMode(s segment) error {
	for modes := t.modes(s); ; modes = modes[1:] {
		done, err := t.attempt(s, modes[0])
		if err == nil || !isWriteRefusal(err) || len(modes) == 1 || !t.canTakeBack(s.statements[:done]) {
			return err
		}
		if err := t.takeBack(s.statements[:done]); err != nil {
			return err
		}
		t.refused = s.statements[done].number
	}
}

// attempt begins a transaction, and returns how many statements ran whole in it.
func (t *transaction) attempt(s segment, m mode) (done int, err error) {
	t.mode, t.open, t.abandoned, t.changes = m, true, false, nil
	if err := t.session.exec(m.begin); err != nil {
		return 0, err
	}
	for i, statement := range s.statements {
		if err := t.reach(statement.number-1, t.steps); err != nil {
			return i, err
		}
		if err := t.execute(statement); err != nil {
			return i, err
		}
	}
	return len(s.statements), nil
}

// commit asks the task actor for the commit, and makes it if it is granted.
func (t *transaction) commit(through int, last bool) error {
	if t.abandoned {
		// The rest of that result may have failed unseen, and DuckDB would
		// then call a COMMIT that writes nothing a success.
		if err := t.session.exec("SELECT 1"); err != nil {
			return fmt.Errorf("%w\n\nThe last statement writes or fails beyond the cap on its result. Put COMMIT; before it, or add a LIMIT", err)
		}
		t.abandoned = false
	}
	t.send(link.AskCommit)
	select {
	case <-t.stopped:
		return errInterrupted
	case <-t.granted:
	}
	t.expose(nil)
	defer t.expose(t.session)
	t.engine.commits.RLock()
	defer t.engine.commits.RUnlock()

	t.open = false
	if err := t.session.exec("COMMIT"); err != nil {
		if !strings.Contains(err.Error(), "COMMIT succeeded and is durable") {
			return fmt.Errorf("%w: %w", errInCommit, err)
		}
		t.fatal = err
	}
	t.remember(t.changes...)
	t.detached = nil
	if last { // while no exit can come between the commit and the news of it
		t.finish(t.result, nil)
	} else {
		t.engine.send(link.Frame{Kind: link.CommitDone, ID: t.id, Statements: through})
	}
	return nil
}

func (t *transaction) rollback() error {
	if !t.open {
		return nil
	}
	t.open = false
	return t.session.exec("ROLLBACK")
}
