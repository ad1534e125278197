package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/link"
)

var errInCommit = errors.New("the commit failed")

// mode is a way to begin a transaction. It is what enforces a client's access:
// DuckDB refuses a write that the mode does not allow, whatever its shape.
type mode struct {
	begin  string
	writes bool
}

var (
	reading = mode{begin: "BEGIN TRANSACTION READ ONLY"}
	writing = mode{begin: "BEGIN TRANSACTION", writes: true}
)

// confinedTo writes to one database at once, changing nothing. DuckDB lets a
// transaction write to only one, so it can then write nowhere else.
func confinedTo(database string) mode {
	return mode{begin: "BEGIN TRANSACTION; CREATE SCHEMA IF NOT EXISTS " + database + ".main", writes: true}
}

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
	// stateful is set once the connection is no longer as good as new.
	stateful bool
	// abandoned is set while a result that was cut short may still be running.
	abandoned bool
	// fatal is an error that spared this call but not the instance.
	fatal error
}

func (t *transaction) runScript() ([]byte, error) {
	statements, err := split(t.session.conn, t.query.SQL)
	switch {
	case err != nil:
		return nil, err
	case len(statements) == 0:
		return nil, errors.New("there is no statement in the SQL")
	case statements[0].tokens != nil && !t.query.PrepareOnly:
		if t.guard.query.Params, err = shareParams(statements, t.query.Params); err != nil {
			return nil, err
		}
	}
	if t.guard.query.Params, err = inSessionZone(t.session.conn, t.guard.query.Params); err != nil {
		return nil, err
	}
	t.steps = len(statements)
	all, err := segments(statements)
	if err == nil && t.query.PrepareOnly {
		all, err = nil, t.guard.check(statements)
	}
	if err != nil {
		return nil, err
	}
	t.result = []byte(noRows) // stands if the script ends with COMMIT or ROLLBACK
	for _, segment := range all {
		if err := t.runSegment(segment); err != nil {
			return nil, err
		}
	}
	return t.result, nil
}

// modes returns the ways to begin a segment, to be tried in order.
func (t *transaction) modes(s segment) []mode {
	var modes []mode
	if s.readOnly || !slices.ContainsFunc(s.statements, statement.expectsToWrite) {
		modes = append(modes, reading)
	}
	switch {
	case s.readOnly:
	case t.query.Access == task.ReadWrite:
		modes = append(modes, writing)
	case t.guard.ownsDatabase():
		modes = append(modes, confinedTo(memory), confinedTo(scratch))
	default:
		modes = append(modes, confinedTo(scratch))
	}
	return modes
}

func (t *transaction) runSegment(s segment) error {
	var err error
	for _, t.mode = range t.modes(s) {
		if err := t.rollback(); err != nil {
			return err
		}
		if err = t.attempt(s); err == nil || !isWriteRefusal(err) {
			break
		}
	}
	last := s.through == t.steps
	switch {
	case err != nil:
		return err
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

// isWriteRefusal reports whether DuckDB refused a write that another mode may allow.
func isWriteRefusal(err error) bool {
	mistake := asMistake(err)
	return mistake.Type == transactionError &&
		(strings.Contains(mistake.Message, "launched in read-only mode") || strings.Contains(mistake.Message, "a single attached database"))
}

func (t *transaction) attempt(s segment) error {
	t.open, t.changes = true, nil
	if err := t.session.exec(t.mode.begin); err != nil {
		return err
	}
	for _, statement := range s.statements {
		if err := t.reach(statement.number-1, t.steps); err != nil {
			return err
		}
		if err := t.execute(statement); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) execute(s statement) error {
	v, err := t.guard.vet(s)
	if err != nil {
		return err
	}
	t.stateful = t.stateful || s.endsWithCall() || s.class() == pragma || s.calls("setseed")
	if v.irrevocable && !t.irrevocable {
		t.irrevocable = true
		t.send(link.Irrevocable)
	}
	var caster *caster
	if s.number == t.steps {
		if caster, err = t.newCaster(); err != nil {
			return err
		}
		defer caster.close()
	}
	p, err := t.guard.prepare(v)
	if err != nil {
		return err
	}
	defer p.close()
	r, err := p.stream()
	if err != nil {
		return err
	}
	defer r.close()

	if caster != nil {
		if t.result, err = encodeResult(r, t.query, caster, t.warnings(s)); err != nil {
			t.abandoned = !r.ended
			return err
		}
	}
	if t.abandoned = caster != nil && !r.ended && !t.mustRunWhole(s); !t.abandoned {
		if err := r.drain(); err != nil {
			return err
		}
	}
	return t.note(v)
}

// mustRunWhole reports whether a statement may be writing as it yields rows.
func (t *transaction) mustRunWhole(s statement) bool {
	if !t.mode.writes {
		return false
	}
	return t.steps == 1 || s.class() != read || s.has("execute", "insert", "update", "delete", "merge", "copy", "nextval")
}

func (t *transaction) warnings(last statement) []string {
	var warnings []string
	if last.endsWithCall() {
		warnings = append(warnings, "TEMP objects, SET, USE, PREPARE and variables end with the call, so this has no effect on the next. "+
			"Put it in the same call as the query that needs it, or keep tables and macros in herd_scratch.")
	}
	if db := t.guard.db; db.notRestored != "" && db.warned.CompareAndSwap(false, true) {
		warnings = append(warnings, db.notRestored)
	}
	return warnings
}

// note keeps a statement's change to the instance for the next engine.
func (t *transaction) note(v vetted) error {
	if v.change == nil {
		return nil
	}
	if err := t.guard.complete(v.change); err != nil {
		return err
	}
	if v.class() == attach || v.class() == secret {
		t.changes = append(t.changes, v.change)
		return nil
	}
	// DETACH and LOAD take effect at once, whatever becomes of the transaction.
	t.changes = slices.DeleteFunc(t.changes, func(c *link.Change) bool { return c.Key == v.change.Key })
	t.remember(v.change)
	return nil
}

func (t *transaction) remember(changes ...*link.Change) {
	for _, change := range changes {
		t.engine.remember(change)
	}
	if len(changes) > 0 {
		c := t.guard.db.connect()
		defer c.close()
		_ = t.guard.db.files.refresh(c) // fails only on an instance that is about to be retired
	}
}

// commit asks the task actor for the commit, and makes it if it is granted.
func (t *transaction) commit(through int, last bool) error {
	if t.abandoned {
		// The rest of that result may have failed unseen, and DuckDB would
		// then call a COMMIT that writes nothing a success.
		if err := t.session.exec("SELECT 1"); err != nil {
			return err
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
