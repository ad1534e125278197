package duckdb

import (
	"encoding/json"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/notedb"
	"github.com/duckherd/duckherd/persistence/engine/internal/notebook"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// openNotes returns the notes of a job that runs no SQL of the client's.
func (t *transactor) openNotes() *notebook.Book {
	t.answer.caps = op.Caps{Chars: maxAsked}
	return t.backend.notes.Open(&t.Request, t.noteDatabase((&script{transactor: t}).ask))
}

func addNote(t *transactor, asked op.AddNote) error {
	reply, err := t.openNotes().Add(asked, t.IsStopped)
	t.answer.reply, t.current = reply, sqltext.Statement{}
	return err
}

func listNotes(t *transactor) error {
	reply := t.openNotes().List()
	t.answer.reply = reply
	if t.IsStopped() {
		return backend.ErrStopped // what was cut short would pass for stale
	}
	return nil
}

// touchNamed tells the delivery what a statement names, as the client wrote it.
func (s *script) touchNamed(statement sqltext.Statement) {
	if s.notes == nil {
		return
	}
	uses := s.notes.Named(statement)
	for i, use := range uses {
		if len(use.Table) == 1 && s.stateful { // a USE may have changed what the name means
			if rows, err := s.conn.Probe(notedb.CurrentSchema); err == nil {
				uses[i].Table = []string{rows[0][0], rows[0][1], use.Table[0]}
			}
		}
	}
	s.notes.Touch(uses)
}

// touchHidden tells the delivery what a vetted statement reads through views and macros.
func (s *script) touchHidden(statement sqltext.Statement) {
	if s.notes == nil || (!s.guard.MayHaveTemporary && !s.db.MayHideTables(statement)) {
		return
	}
	bound, err := s.binder().Bind(statement)
	if err != nil {
		return // it has no plan, or running it will say what is wrong
	}
	for _, scan := range bound.Scans() {
		s.notes.Touch(notedb.UsesOf(scan))
	}
}

// takeNotes returns the notes for the job's result.
func (t *transactor) takeNotes() notebook.Page {
	switch {
	case t.Request.DryRun:
		return t.notes.TakeFor(t.answer.rows, nil)
	case t.dry: // only a person who is to approve sees this result
		return notebook.Page{}
	}
	return t.notes.TakeFor(t.answer.rows, t.write)
}

// askAside is [script.ask] on a second connection, which leaves the job's transaction and its session alone.
func (t *transactor) askAside(sql string, limit time.Duration) (json.RawMessage, error) {
	part, release := t.Part(limit)
	defer release()
	part.Request = op.Request{Op: op.CatalogRequest{}, Rights: t.Request.Rights, Caps: op.Caps{Chars: maxAsked}}
	side := t.backend.newTransactor(part)
	defer side.stopWatching()
	var err error
	if side.conn, err = t.db.Borrow(side.guard.Place); err != nil {
		return nil, err
	}
	side.guard.Conn = side.conn.Conn
	side.monitor.Expose(&side.conn.Conn)
	result, err := (&script{transactor: side}).ask(sql, 0)
	side.monitor.Close()
	side.guard.Close()
	side.giveBack()
	return result, err
}

// noteDatabase returns the database as the job's notes see it. Their queries go to ask.
func (t *transactor) noteDatabase(ask func(string, time.Duration) (json.RawMessage, error)) notedb.Database {
	return notedb.Database{DB: t.db, Guard: &t.guard, Ask: ask, Aside: t.aside}
}
