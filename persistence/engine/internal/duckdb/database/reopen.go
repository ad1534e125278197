package database

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

// ErrMustRestart says that only a new engine can have the database open for writing.
var ErrMustRestart = errors.New("reopening the database for writing")

// Reopen detaches the database and attaches it again for writing, which leaves
// the connections as they are. No transaction may be open but the snapshots. After
// any error but [ErrMustRestart] the database is open for reading, as before.
func (db *Database) Reopen() error {
	if db.HasOwnSandbox || !filepath.IsAbs(db.Config.Database) {
		return ErrMustRestart
	}
	defer db.snapshots.change()()
	c := db.Connect()
	defer c.Close()
	name, err := c.Text("SELECT system.main.current_database()")
	if err != nil {
		return err
	}
	if err := c.Exec("USE " + policy.Scratch); err != nil {
		return err
	}
	for _, file := range db.Files.Held() {
		if file.Name == db.Name && !formats.IsStandIn(file.Path) {
			attach := fmt.Sprintf("ATTACH %s AS %s", sqltext.Literal(file.Path), sqltext.Identifier(name))
			failure := db.reattach(c, file, link.Change{SQL: attach})
			if err := c.SetDefaultDatabase(name); err != nil {
				return errors.Join(ErrMustRestart, err)
			}
			if failure != nil {
				return failure
			}
		}
	}
	for _, file := range db.Files.Held() {
		// --init-sql's attachments have been read-only because the database was.
		if change, ok := db.Additions.Attachments.Load(file.Name); ok && file.ReadOnly &&
			change.(link.Change).ByWriter {
			if err := db.reattach(c, file, change.(link.Change)); err != nil {
				return errors.Join(ErrMustRestart, err)
			}
		}
	}
	// See openDuckDB.
	if err := errors.Join(c.Exec("SET async_threads = 0"), db.catchUp(db.Files.Held()...)); err != nil {
		return errors.Join(ErrMustRestart, err)
	}
	db.Reopened.Store(true)
	return nil
}

// reattach repeats the ATTACH of a file, for writing unless it says otherwise.
func (db *Database) reattach(c duck.Conn, file *files.Held, attach link.Change) error {
	// The refresh closes our own descriptor now. Later that would drop DuckDB's lock.
	if err := errors.Join(c.Exec("DETACH "+sqltext.Identifier(file.Name)), db.refreshFiles(c)); err != nil {
		return errors.Join(ErrMustRestart, err)
	}
	forWriting := attach
	forWriting.SQL, forWriting.File = policy.AttachForWriting(sqltext.One(attach.SQL)).SQL(), file.Path
	failure := replay(c, forWriting)
	if failure != nil {
		if err := replay(c, attach); err != nil {
			return errors.Join(ErrMustRestart, err)
		}
	}
	attach.IfAbsent = false
	if err := errors.Join(db.screenReplayed(c, attach), db.refreshFiles(c)); err != nil {
		return errors.Join(ErrMustRestart, err)
	}
	return explainLock(failure)
}
