package engine

import (
	"fmt"
	"os"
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
	for _, s := range statements {
		v, err := g.vetInit(s)
		if err != nil {
			return err
		}
		if err := c.exec(v.sql()); err != nil {
			return err
		}
		if v.change == nil {
			continue
		}
		if err := g.complete(v.change); err != nil {
			return err
		}
		e.db.adoptSession(*v.change)
		e.send(link.Frame{Kind: link.Remember, Change: v.change})
	}
	return nil
}

// vetInit places a statement's paths, and notes what must be repeated.
func (g *guard) vetInit(s statement) (vetted, error) {
	v := vetted{statement: s.clone()}
	switch v.class() {
	case setting, pragma:
		v.change = &link.Change{Key: "init " + s.sql(), SQL: s.sql()}
		if v.isAssignment() {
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
	return v, g.placeFiles(&v)
}

// restore repeats on this engine what changed the last one.
func (db *instance) restore(c conn) {
	var failures []string
	for _, change := range db.config.Changes {
		if err := replay(c, change); err != nil {
			failures = append(failures, task.Redact(fmt.Sprintf("%s (%s)", change.SQL, firstLine(err.Error()))))
			continue
		}
		db.adoptSession(change)
	}
	if failures != nil {
		db.notRestored = "The engine was restarted and could not repeat: " + strings.Join(failures, "; ")
	}
}

func replay(c conn, change link.Change) error {
	if change.File != "" {
		if _, err := os.Stat(change.File); err != nil {
			return err
		}
	}
	p, err := c.prepare(change.SQL)
	if err != nil {
		return err
	}
	defer p.close()
	if err := p.bind(change.Params); err != nil {
		return err
	}
	r, err := p.stream()
	if err != nil {
		return err
	}
	defer r.close()
	return r.drain()
}

// adoptSession has every connection repeat a change, unless DuckDB knows the
// setting only globally, in which case it has reached them all already.
func (db *instance) adoptSession(change link.Change) {
	if change.Session == "" {
		return
	}
	trial := &session{conn: db.connect(), dir: db.config.Dir}
	defer trial.close()
	if db.setUp(trial) == nil && trial.exec(change.Session) == nil {
		db.sessionSQL = append(db.sessionSQL, change.Session)
	}
}
