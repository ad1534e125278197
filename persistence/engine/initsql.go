package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/link"
)

// initialize runs --init-sql. It comes from whoever started the daemon, so it
// may change any setting, and each statement commits by itself.
func (e *engine) initialize(c conn) error {
	config := e.db.config
	statements, err := split(c, config.InitSQL)
	if err != nil {
		return err
	}
	g := guard{db: e.db, conn: c, query: task.Query{Access: task.ReadWrite, Dir: config.Dir}}
	defer e.db.files.release(&g)
	for _, s := range statements {
		v, err := g.vetInit(s)
		if err != nil {
			return err
		}
		if v.change == nil || v.change.Key != lockKey {
			if err := c.exec(v.sql()); err != nil {
				return g.adviseInit(err)
			}
		}
		if v.change == nil {
			continue
		}
		if err := errors.Join(g.complete(v.change), freezeVariable(c, v)); err != nil {
			return err
		}
		e.remember(v.change)
	}
	return nil
}

func (g *guard) adviseInit(err error) error {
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

// vetInit places a statement's paths, and notes what must be repeated.
func (g *guard) vetInit(s statement) (vetted, error) {
	v := vetted{statement: s.clone()}
	switch v.class() {
	case setting, pragma:
		v.change = &link.Change{Key: "init " + s.sql(), SQL: s.sql()}
		if v.isAssignment() && v.has(lockKey) && !v.is(0, "reset") && !v.has("false", "'false'", "0") {
			v.change.Key = lockKey
		} else if v.isAssignment() {
			if session := s.clone(); session.scopeToSession() == nil {
				v.change.Session = session.sql()
			}
		} else if !isToggle(v.word(1)) {
			v.change = nil // it may have written, so it runs only once
		}
		return v, nil
	case secret, extension:
		v.change = g.instanceChange(&v)
		return v, nil
	case attach:
		return v, g.vetAttach(&v)
	case detach:
		return v, g.vetDetach(&v)
	}
	if v.createsTemporary() && v.is(v.object(), "view", "macro", "function", "type") {
		v.change = &link.Change{Key: "init " + s.sql(), SQL: s.sql(), Session: s.sql()}
	} else if v.createsTemporary() {
		g.db.notRestored = "No call sees the TEMP tables of --init-sql: create them in herd_scratch."
	}
	return v, g.placeFiles(&v)
}
