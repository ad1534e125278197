// Package duckdb is the back end that holds DuckDB.
//
// A job is served in three layers, each of which knows only those below it:
//
//	script      runs SQL, one statement after another
//	transactor  begins transactions, records what they write, and commits them through the gate
//	connection  is the job's alone, is interrupted when the job is stopped, and gathers its answer
//
// A statement passes through these packages:
//
//	sqltext     cuts the script into typed statements
//	lens        narrows it to what a policy file shows
//	formats     has its files read as they were meant
//	policy      makes it a plan or a refusal, with files and sandbox to judge its paths
//	changes     saves what it is about to change
//	checks      looks in its plan for what the data proves wrong
//	reuse       keeps it prepared, if it is a plain read
//	duck        runs it, as the only importer of the driver
//	hint        turns an error into advice
package duckdb

import (
	"cmp"
	"runtime"
	"strings"
	"sync"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/redact"
	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/activity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/checks"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/database"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/hint"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/lens"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/threads"
	"github.com/duckherd/duckherd/persistence/engine/internal/notebook"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/kept"
	"github.com/duckherd/duckherd/persistence/engine/internal/sent"
	"github.com/duckherd/duckherd/persistence/link"
)

// Backend implements [backend.Backend].
type Backend struct {
	db      *database.Database
	kept    *kept.Store
	changes *changes.Tracker
	notes   *notebook.Library
	warned  sent.Log[fileNote]
	daemon  backend.Daemon
	threads threads.Tracker
	facts   checks.Memory
	worlds  lens.Memory
	// branch is nil in the engine of the main database.
	branch *branchEngine

	// running is held for reading by each job, and for writing while the database is reopened.
	running  sync.RWMutex
	sessions sync.Map // op.ID → *session
	keys     sync.Map // ledger.Key → *keyHolder
}

// Open is a [backend.Opener].
func Open(config link.Config, daemon backend.Daemon) (_ backend.Backend, warning string) {
	db, err := database.Open(config, daemon.Send)
	b := &Backend{db: db, daemon: daemon, notes: notebook.NewLibrary(config)}
	b.warned.Dir = config.NotesSentDir
	if err == nil {
		b.changes, err = db.TrackChanges()
	}
	if err != nil {
		failure := link.Frame{Kind: link.OpenFailed, QueryError: hint.QueryError(err)}
		if db == nil && duck.AsError(err).Cause == duck.Locked {
			failure.Kind = link.Locked
		}
		failure.QueryError.Message = redact.Text(failure.QueryError.Message)
		daemon.Exit(failure)
	}
	b.kept, b.threads.Workers = kept.Open(config), db
	if config.Branch != nil {
		b.branch = &branchEngine{activity: activity.NewLog(config.Branch.Folder.Activity())}
	}
	return b, db.NotRestored
}

// Capabilities implements [backend.Backend].
func (*Backend) Capabilities() op.Capabilities { return op.Capabilities{} }

// Close rolls back every session, and checkpoints.
func (b *Backend) Close() {
	b.threads.Close()
	for id := range b.sessions.Range {
		b.closeSession(id.(op.ID))
	}
	b.db.Close()
}

// Serve runs a job on one thread, from which the CPU can be taken if the job sticks.
func (b *Backend) Serve(job *backend.Job) {
	usage := b.threads.NewUsage(job.Request.Yields)
	job.RunsOn(usage)
	if demoted := usage.Run(func() { b.serve(job) }); demoted {
		runtime.Goexit() // which takes the thread with it
	}
}

func (b *Backend) serve(job *backend.Job) {
	if _, reopens := job.Request.Op.(op.Reopen); reopens {
		job.Finish(backend.End{Error: b.reopen()})
		return
	}
	b.running.RLock()
	defer b.running.RUnlock()
	defer b.db.Admit(job.Request.Rights.Reach)()
	b.retireOn(cmp.Or(b.db.CheckFiles(), b.db.CheckFolders()))
	t := b.newTransactor(job)
	defer t.release()
	if job.Request.Session() != "" {
		b.serveInSession(t)
	} else {
		t.serveAlone()
	}
}

// carryOut gives the job's operation to its handler.
func carryOut(t *transactor) (err error) {
	if sql, ok := t.Request.Op.(op.SQL); ok {
		return runSQL(t, sql) // which may use the transaction that the connection has kept
	}
	t.conn.EndSnapshot()
	switch operation := t.Request.Op.(type) {
	case op.Validate:
		return validate(t, operation)
	case op.CatalogRequest:
		return describe(t, operation)
	case op.ReviewPolicy:
		t.answer.reply, err = t.lens.Review(operation)
		return err
	case op.AddNote:
		return addNote(t, operation)
	case op.ListNotes:
		return listNotes(t)
	case op.Undo:
		return undoChanges(t, operation)
	case op.Snapshot:
		return takeSnapshot(t, operation)
	case op.Diff:
		return diff(t, operation)
	case op.Merge:
		return mergeBranch(t, operation)
	case op.ChangedRows:
		return showChangedRows(t, operation)
	case op.Backup:
		return t.db.Backup(operation.Draft, t.copied)
	case op.ReadResult:
		return t.answer.take(t.delivery(operation.Output).Read(operation, t.casterIn))
	case op.Download:
		return t.answer.take(t.delivery(op.Output{}).Download(operation))
	default:
		return backend.NoHandler(operation)
	}
}

// retireOn ends an engine that an error, if there is one, has left unable to do
// further work. The ledger answers for any commit under way.
func (b *Backend) retireOn(cause error) {
	if cause != nil {
		b.daemon.Exit(link.Frame{Kind: link.Invalidated, Text: redact.Text(firstLine(cause))})
	}
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
