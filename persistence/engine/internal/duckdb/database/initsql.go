package database

import (
	"errors"
	"fmt"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

// initializer runs --init-sql, each statement committing by itself, and notes
// what later connections and engines must repeat.
type initializer struct {
	policy.Guard
	db *Database
	// searchPath is the last that was noted for later connections.
	searchPath string
	// hasTemporary is set once later connections have a TEMP object to repeat.
	hasTemporary bool
}

func (db *Database) initialize(c duck.Conn, scope policy.Scope) error {
	script, err := sqltext.Split(db.Config.InitSQL)
	if err != nil {
		return err
	}
	if err := c.Parse(db.Config.InitSQL); err != nil {
		return err
	}
	if _, err := sqltext.Transactions(script); err != nil { // a BEGIN left open would be rolled back in silence
		return err
	}
	in := &initializer{db: db, Guard: policy.Guard{Instance: &db.Instance, Conn: c, Scope: scope}}
	defer in.Close()
	for _, s := range script {
		if err := in.run(s); duck.AsError(err).Cause == duck.ReadOnlyDatabase {
			return fmt.Errorf("%w\nAdd --read-write, or create it in herd_scratch, or as a TEMP view or macro", err)
		} else if err != nil {
			return err
		}
	}
	return in.noteSearchPath(len(script) + 1)
}

func (in *initializer) run(s sqltext.Statement) error {
	aside := func(use func(duck.Conn) error) error { return in.db.aside(in.Place, use) }
	reader := in.db.Formats.NewReader(formats.Call{Guard: &in.Guard, Private: true, Aside: aside})
	defer reader.Close()
	in.db.Formats.NoteDefinitions(s)
	s, err := reader.Rewrite(s)
	if err != nil {
		return err
	}
	p, err := in.VetTrusted(s)
	if err != nil {
		return err
	}
	if p.Change == nil || p.Change.Key != policy.LockKey {
		if err := in.Conn.Exec(p.SQL()); err != nil {
			return err
		}
	}
	// These TEMP objects are cheap to make on each connection.
	switch repeatable := s.Is(s.Object(), "view", "macro", "function", "type"); {
	case s.CreatesTemporary() && repeatable:
		p.Change, in.hasTemporary = sessionStep(s.Number, s.SQL()), true
		if err := in.noteSearchPath(s.Number); err != nil {
			return err
		}
	case s.CreatesTemporary():
		in.db.NotRestored = "No call sees the TEMP tables of --init-sql: create them in herd_scratch."
	case s.Is(0, "drop") && repeatable && in.hasTemporary:
		p.Change = dropOfTemporary(s)
	}
	if p.Change == nil {
		return nil
	}
	if err := errors.Join(in.Complete(p.Change), freezeVariable(in.Conn, p)); err != nil {
		return err
	}
	p.Change.ByInitSQL = true
	in.db.Remember(p.Change)
	return nil
}

// noteSearchPath makes later connections go straight to the current schema. They cannot repeat
// every USE, since the script may have dropped what those named.
func (in *initializer) noteSearchPath(step int) error {
	path, err := in.Conn.Text("SELECT system.main.current_setting('search_path')")
	if err != nil || path == in.searchPath {
		return err
	}
	in.searchPath = path
	set := sessionStep(step, "SET search_path = "+sqltext.Literal(path))
	set.SetsSchema = true
	// A name without a database is read in the one that is in use, hence the RESET.
	in.db.Remember(sessionStep(step, "RESET search_path"), set)
	return nil
}

// sessionStep returns a step of the script that every connection repeats.
func sessionStep(step int, sql string) *link.Change {
	return &link.Change{
		Key: fmt.Sprint("init ", step, " ", sql), SQL: sql, Session: sql, NeedsCatalog: true, ByInitSQL: true,
	}
}

// freezeVariable has later connections repeat a variable's value, and not the
// query that gave it.
func freezeVariable(c duck.Conn, p policy.Plan) error {
	if !p.Is(0, "set") || !p.Is(1, "variable") {
		return nil
	}
	value, err := c.Texts("SELECT (v IS NULL)::VARCHAR, v::VARCHAR, typeof(v) FROM (SELECT getvariable($1) AS v)",
		duck.Text(p.Name(2)))
	if err != nil {
		return err
	}
	literal := "NULL"
	if value[0][0] == "false" {
		literal = fmt.Sprintf("CAST(%s AS %s)", sqltext.Literal(value[0][1]), value[0][2])
	}
	p.Change.SQL = p.Text(0, 3) + " = " + literal
	p.Change.Session = p.Change.SQL
	return nil
}

// dropOfTemporary repeats a DROP in a form that can reach only a TEMP object.
func dropOfTemporary(s sqltext.Statement) *link.Change {
	kind := s.Skip(s.Object()+1, "table") // DROP MACRO TABLE
	name := s.Skip(kind, "if", "exists")
	for ; s.Is(name+1, "."); name += 2 {
		if qualifier := s.Name(name); qualifier != "temp" && qualifier != "main" {
			return nil
		}
	}
	return sessionStep(s.Number, s.Text(0, kind)+" IF EXISTS temp.main."+s.Token(name))
}
