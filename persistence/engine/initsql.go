package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/link"
)

// initializer runs --init-sql. That comes from whoever started the daemon, so it
// may change any setting, and each statement commits by itself.
type initializer struct {
	guard
	engine *engine
	// searchPath is the last that was noted for later connections.
	searchPath string
	// hasTemporary is set once later connections have a TEMP object to repeat.
	hasTemporary bool
}

func (e *engine) initialize(c conn) error {
	config := e.db.config
	statements, err := split(c, config.InitSQL)
	if err != nil {
		return err
	}
	if _, err := segments(statements); err != nil { // a BEGIN left open would be rolled back in silence
		return err
	}
	in := &initializer{engine: e, guard: guard{db: e.db, conn: c, query: task.Query{Access: task.ReadWrite, Dir: config.Dir}}}
	defer e.db.files.release(&in.guard)
	for _, s := range statements {
		if err := in.run(s); err != nil {
			return err
		}
	}
	return in.noteSearchPath(len(statements) + 1)
}

func (in *initializer) run(s statement) error {
	v, err := in.vet(s)
	if err != nil {
		return err
	}
	if v.change == nil || v.change.Key != lockKey {
		if err := in.conn.exec(v.sql()); err != nil {
			return adviseInit(err)
		}
	}
	if v.change == nil {
		return nil
	}
	if v.createsTemporary() {
		in.hasTemporary = true
		if err := in.noteSearchPath(s.number); err != nil {
			return err
		}
	}
	if err := errors.Join(in.complete(v.change), freezeVariable(in.conn, v)); err != nil {
		return err
	}
	in.engine.remember(v.change)
	return nil
}

// noteSearchPath has later connections go straight to the present schema, and
// not through every USE, since the script may have dropped what those named.
func (in *initializer) noteSearchPath(step int) error {
	setting, err := in.conn.texts("SELECT system.main.current_setting('search_path')")
	if err != nil || setting[0][0] == in.searchPath {
		return err
	}
	in.searchPath = setting[0][0]
	// A name without a database is read in the one that is in use, hence the RESET.
	for _, sql := range []string{"RESET search_path", setSearchPath + quoteLiteral(in.searchPath)} {
		in.engine.remember(sessionChange(step, sql))
	}
	return nil
}

const setSearchPath = "SET search_path = "

// sessionChange returns a step of the script that every connection repeats.
func sessionChange(step int, sql string) *link.Change {
	return &link.Change{Key: fmt.Sprint("init ", step, " ", sql), SQL: sql, Session: sql}
}

func adviseInit(err error) error {
	if strings.Contains(err.Error(), "attached in read-only mode") {
		return fmt.Errorf("%w\nAdd --read-write, or create it in herd_scratch, or as a TEMP view or macro", err)
	}
	return err
}

// freezeVariable has later connections repeat a variable's value, and not the
// query that gave it.
func freezeVariable(c conn, v vetted) error {
	if !v.is(0, "set") || !v.is(1, "variable") {
		return nil
	}
	value, err := c.texts("SELECT (v IS NULL)::VARCHAR, v::VARCHAR, typeof(v) FROM (SELECT getvariable($1) AS v)", varchar(v.name(2)))
	if err != nil {
		return err
	}
	literal := "NULL"
	if value[0][0] == "false" {
		literal = fmt.Sprintf("CAST(%s AS %s)", quoteLiteral(value[0][1]), value[0][2])
	}
	v.change.SQL = v.text(0, 3) + " = " + literal
	v.change.Session = v.change.SQL
	return nil
}

// lockKey stands for SET lock_configuration. The guard enforces it, since
// DuckDB's lock would also keep the engine from setting up its connections.
const lockKey = "lock_configuration"

// temporaryKinds are the TEMP objects that are cheap to make on each connection.
var temporaryKinds = []string{"view", "macro", "function", "type"}

// vet places a statement's paths, and notes what must be repeated.
func (in *initializer) vet(s statement) (vetted, error) {
	v := vetted{statement: s.clone()}
	switch v.class() {
	case setting, pragma:
		v.change = settingChange(s)
		return v, nil
	case secret, extension:
		v.change = in.instanceChange(&v)
		return v, nil
	case attach:
		return v, in.vetAttach(&v)
	case detach:
		return v, in.vetDetach(&v)
	}
	switch repeatable := v.is(v.object(), temporaryKinds...); {
	case v.createsTemporary() && repeatable:
		v.change = sessionChange(s.number, s.sql())
	case v.createsTemporary():
		in.db.notRestored = "No call sees the TEMP tables of --init-sql: create them in herd_scratch."
	case v.is(0, "drop") && repeatable && in.hasTemporary:
		v.change = dropOfTemporary(s)
	}
	return v, in.placeFiles(&v)
}

func settingChange(s statement) *link.Change {
	change := &link.Change{Key: "init " + s.sql(), SQL: s.sql()}
	switch {
	case s.setsSearchPath():
		return nil
	case !s.isAssignment() && !isToggle(s.word(1)):
		return nil // it may have written, so it runs only once
	case !s.isAssignment():
	case s.has(lockKey) && !s.is(0, "reset") && !s.has("false", "'false'", "0"):
		change.Key = lockKey
	default:
		if session := s.clone(); session.scopeToSession() == nil {
			change.Session = session.sql()
		}
	}
	return change
}

// dropOfTemporary repeats a DROP in a form that can reach only a TEMP object.
func dropOfTemporary(s statement) *link.Change {
	kind := s.object() + 1
	if s.is(kind, "table") { // DROP MACRO TABLE
		kind++
	}
	name := kind
	for s.is(name, "if", "exists") {
		name++
	}
	for ; s.is(name+1, "."); name += 2 {
		if qualifier := s.name(name); qualifier != "temp" && qualifier != "main" {
			return nil
		}
	}
	return sessionChange(s.number, s.text(0, kind)+" IF EXISTS temp.main."+s.tokens[name].text)
}
