package duckdb

import (
	"encoding/json"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/catalog"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/monitor"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// maxAsked bounds the result of a query that describes something.
const maxAsked = 4 << 20

// describe answers a request for what data there is.
func describe(t *transactor, asked op.CatalogRequest) (err error) {
	reader := t.newReader(false)
	defer reader.Close()
	notes := t.openNotes()

	shared := &catalog.DuckDB{Conn: t.conn.Conn, Reader: reader, Ask: (&script{transactor: t}).ask}
	if scratch := t.guard.Scratch(); scratch != policy.Scratch {
		shared.HasOwnScratch = true
		if t.db.HasScratch(scratch) {
			shared.Scratch = scratch
			if err := t.db.OpenScratch(scratch); err != nil {
				return err
			}
		}
	}
	var source catalog.Source = shared
	files := &catalog.Files{DuckDB: shared, Dir: t.guard.Dir, AllowDirs: t.guard.Reach.Dirs}
	if t.guard.Reach.Everywhere {
		files.AllowDirs = t.db.Config.AllowDirs
	}
	if t.lens != nil {
		files = nil
		if source, err = t.lens.Narrow(source); err != nil {
			return err
		}
	}
	t.answer.reply, err = catalog.Answer(asked, t.Request.Caps, source, files, notes)
	t.current = sqltext.Statement{}
	if err == nil && t.IsStopped() {
		return backend.ErrStopped // what was cut short may have been passed over as unreadable
	}
	return err
}

// ask runs a query in a transaction of its own, and gives up after limit unless that is zero.
func (s *script) ask(sql string, limit time.Duration) (json.RawMessage, error) {
	statement := sqltext.One(sql)
	statement.Number, s.length, s.answer = 1, 1, answer{caps: s.answer.caps}
	s.tx = transaction{Transaction: sqltext.Transaction{
		Statements: []sqltext.Statement{statement}, ReadOnly: true, Through: 1,
	}}
	err := s.within(limit, s.runStatements)
	if failure := s.rollback(); err == nil {
		err = failure
	}
	if err != nil {
		*duck.AsError(err) = *duck.AsError(err).WithoutExcerpt()
		return nil, err
	}
	return s.answer.rows.Finish(), nil
}

// within runs some reading, and stops it after limit unless that is zero. The job goes on either way.
func (c *connection) within(limit time.Duration, read func() error) error {
	if limit == 0 {
		return read()
	}
	whole := c.Job
	part, release := whole.Part(limit)
	c.Job = part
	stop := monitor.InterruptAfter(part.Context(), c.monitor.Interrupt)
	err := read()
	stop()
	release()
	c.Job = whole
	return err
}
