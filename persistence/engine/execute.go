package engine

import (
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/link"
)

// execute runs one statement, and encodes the rows of the script's last.
func (t *transaction) execute(s statement) error {
	v, err := t.guard.vet(s)
	if err != nil {
		return err
	}
	t.stateful = t.stateful || s.changesSession() || s.createsTemporary()
	if v.irrevocable && !t.irrevocable {
		t.irrevocable = true
		t.send(link.Irrevocable)
	}
	var caster *caster
	if s.number == t.steps {
		// Now, as it may need the connection, which is about to be busy streaming.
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
		t.result, err = encodeResult(r, t.query, caster, t.warnings(s))
		t.abandoned = !r.ended && (err != nil || !t.mustRunWhole(s))
	}
	if err == nil && !t.abandoned {
		err = r.drain()
	}
	if err != nil {
		return err
	}
	return t.note(v)
}

// mustRunWhole reports whether a statement may be writing as it yields rows.
func (t *transaction) mustRunWhole(s statement) bool {
	if !t.mode.writes {
		return false
	}
	return s.number == t.refused || s.class() != read ||
		s.has("execute", "insert", "update", "delete", "merge", "copy", "nextval")
}

func (t *transaction) warnings(last statement) []string {
	var warnings []string
	if last.endsWithCall() {
		warnings = append(warnings, "TEMP objects, SET, USE, PREPARE and variables end with the call, "+
			"so this has no effect on the next. "+
			"Put it in the same call as the query that needs it, or keep tables and macros in herd_scratch.")
	}
	if t.mode == writing && t.guard.db.dataFile {
		warnings = append(warnings, "--db-path is a data file and no database, so what is created in it is not saved. "+
			"Keep tables in herd_scratch or an attached database.")
	}
	if err := t.session.astray; err != nil {
		warnings = append(warnings, "This call ran in the default schema, as the USE of --init-sql no longer works: "+firstLine(err.Error()))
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
	switch {
	case v.class() == detach:
		t.noteDetached(v.change.Key)
	case v.class() == extension:
		t.remember(v.change)
	case v.class() == attach && v.is(1, "or"):
		t.noteDetached(v.change.Key)
		fallthrough
	default:
		t.changes = append(t.changes, v.change)
	}
	return nil
}

// noteDetached notes that a database is gone, whatever becomes of the transaction.
func (t *transaction) noteDetached(key string) {
	t.detached = append(t.detached, strings.TrimPrefix(key, attachKey))
	t.changes = slices.DeleteFunc(t.changes, func(c *link.Change) bool { return c.Key == key })
	t.remember(&link.Change{Key: key})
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
