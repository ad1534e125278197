package duckdb

import (
	"errors"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/database"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/hint"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/lens"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/monitor"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/deliver"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/kept"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// connection is a job, the connection that it alone uses, and its answer so far.
// Only the goroutine that serves the job touches it, apart from its monitor.
type connection struct {
	*backend.Job
	backend *Backend
	db      *database.Database
	conn    *database.Conn
	guard   policy.Guard
	// session is nil for a job that has borrowed its connection for itself.
	session *session

	monitor monitor.Monitor
	answer  answer
	// current is the statement that is running, on which an error is blamed.
	current sqltext.Statement
	// stateful is set once the connection is no longer as good as new.
	stateful bool
	// abandoned is set while a result that was cut short may still be running.
	abandoned bool
}

// aside lends a second connection, and has the call's interrupt reach it.
func (c *connection) aside(use func(duck.Conn) error) error {
	if c.IsStopped() {
		return backend.ErrStopped
	}
	second, err := c.db.Borrow(c.conn.Place)
	if err != nil {
		return err
	}
	c.monitor.Expose(&second.Conn)
	err = use(second.Conn)
	c.monitor.Expose(&c.conn.Conn)
	if c.IsStopped() {
		second.Discard()
	} else {
		second.GiveBack()
	}
	return err
}

// asideOnce is [connection.aside] for work that leaves the second connection unfit for further use, as with a
// transaction open.
func (c *connection) asideOnce(use func(duck.Conn) error) error {
	return c.db.Aside(c.conn.Place, func(second duck.Conn) error {
		c.monitor.Expose(&second)
		defer c.monitor.Expose(&c.conn.Conn)
		return use(second)
	})
}

// copied reports the progress of a copy, and ends it if the job has been stopped.
func (c *connection) copied(percent float64) error {
	if c.IsStopped() {
		return backend.ErrStopped
	}
	if percent < 100 {
		c.Progress(percent)
	}
	return nil
}

// newReader returns the reader of a statement's files. private says that the connection may have objects of its own.
func (c *connection) newReader(private bool) *formats.Reader {
	_, describes := c.Request.Op.(op.CatalogRequest)
	return c.db.Formats.NewReader(formats.Call{
		Guard: &c.guard, Context: c.Context(), Aside: c.aside, Private: private || c.session != nil,
		Describes: describes,
	})
}

// newCaster reads the time zone now, as the connection is about to be busy streaming.
func (c *connection) newCaster() (_ *encode.Caster, done func(), err error) {
	var zone kept.Zone
	if c.stateful {
		zone, err = c.zone()
	}
	caster, done := c.casterIn(zone)
	return caster, done, err
}

func (c *connection) zone() (kept.Zone, error) {
	zone, err := c.conn.Texts("SELECT system.main.current_setting('TimeZone'), system.main.current_setting('Calendar')")
	if err != nil {
		return kept.Zone{}, err
	}
	return kept.Zone{TimeZone: zone[0][0], Calendar: zone[0][1]}, nil
}

// casterIn returns a caster for a zone, or without one for that of a new connection.
func (c *connection) casterIn(zone kept.Zone) (_ *encode.Caster, done func()) {
	var (
		setZone string
		second  *database.Conn
	)
	if zone.TimeZone != "" {
		setZone = "SET SESSION TimeZone = " + sqltext.Literal(zone.TimeZone) + "; SET SESSION Calendar = " +
			sqltext.Literal(zone.Calendar)
	}
	connect := func() (_ duck.Conn, err error) {
		if second, err = c.db.Borrow(c.conn.Place); err != nil {
			return duck.Conn{}, err
		}
		if setZone != "" {
			err = second.Exec(setZone)
		}
		return second.Conn, err
	}
	return &encode.Caster{Connect: connect}, func() {
		switch {
		case second == nil:
		case setZone == "":
			second.GiveBack()
		default:
			second.Discard()
		}
	}
}

func (c *connection) delivery(to op.Output) deliver.Delivery {
	return deliver.Delivery{
		Job: c.Job, Output: to, Caps: c.answer.caps, Warnings: c.answer.warnings,
		Kept: c.backend.kept, ExportDir: c.db.Config.ExportDir,
		Exported: func(path string) error { return c.db.Rules.NoteExport(c.guard.Reach.Owner, path) },
	}
}

// explain adds advice to an error.
func (c *connection) explain(err error) *op.QueryError {
	if e, ok := errors.AsType[*duck.Error](err); ok && c.guard.SeesMoreThanCaller() {
		return lens.OfTool(e, hint.QueryError(err))
	}
	explained := hint.Explain(err, hint.Situation{
		Statement: c.current, Dir: c.guard.Dir, Reach: c.guard.Reach, Engine: c.db.Config,
		NotRestored: c.db.NotRestored, Brief: c.Request.Caps.Brief,
	})
	explained.Message = strings.ReplaceAll(explained.Message, c.guard.Scratch(), policy.Scratch)
	return explained
}
