package changes

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/races"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/sample"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/staged"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/undolog"
	"github.com/duckherd/duckherd/persistence/internal/stage"
)

// ErrStopped ends work that DuckDB's interrupt does not reach.
var ErrStopped = errors.New("interrupted")

// Options say what a [Recorder] does besides saving the data for an undo.
type Options struct {
	// NoBreaks leaves out the views and macros that a change breaks, whose names a policy may hide.
	NoBreaks bool
	// DryRun saves nothing, and leaves files in their stages.
	DryRun bool
	// Digest asks for the digests of the [op.Write]. Either option also adds sample rows to it.
	Digest bool
}

// Recorder follows the transactions of one change. Each is Begin, any number of
// Watch, and then either Rollback, or Seal and Commit.
type Recorder struct {
	Options
	staged.Files
	// Stop is closed when the call is stopped.
	Stop <-chan struct{}
	// MayWrite refuses a path that the call may not write.
	MayWrite func(path string) error
	// Scratch names the hidden scratch database of a user over the network, once their SQL may
	// refer to it.
	Scratch string
	Conn    inspect.Conn
	Log     *stored.Log

	tracker *Tracker
	writer  *undolog.Writer
	buffer  []byte
	// account includes the open transaction. committed stops at the last commit.
	account, committed account
	// reported counts the steps that Unreported has returned.
	reported int
	// unsaved is set while the current statement writes to a herd_scratch that no undo will
	// restore.
	unsaved bool
	// tx is nil between transactions.
	tx *transaction
}

// transaction is what a recorder knows of the open transaction.
type transaction struct {
	footprint *races.Footprint
	// sealed is set from Seal on.
	sealed *op.Write
	// tables caches the tables that recent statements wrote, by name. triggers and checks cache the
	// catalog's triggers and each database's CHECK constraints. All three are cleared by a
	// statement that does more than change rows.
	tables   map[string]*written
	triggers inspect.Catalog
	checks   map[string]inspect.Checks
	// touched is set if the transaction may have inserted rows that the tables cache does not know
	// of.
	touched bool
	// emptyGroups has the keys of the tables that may have an empty row group. See emptygroup.go.
	emptyGroups map[string]bool
	// own has, by their keys, the tables that the transaction has created, replaced or rewritten.
	own map[string]*ownTable
	// runs are the inserts whose rows have yet to be read.
	runs []*insertRun
	// known caches the catalog by key, for as long as only predicted statements change it.
	// undefined lists the predicted tables whose SQL has not been read yet.
	known     map[string]*stored.Object
	undefined inspect.Catalog
	// grows is set if the transaction may have made a table, or one of its values, much larger.
	grows bool
}

// NewRecorder starts a change on a connection. The caller closes it.
func (t *Tracker) NewRecorder(conn duck.Conn, options Options) *Recorder {
	return &Recorder{
		Options: options, Files: staged.Files{Area: &t.stages},
		Conn: inspect.Conn{Conn: conn, Instance: t.instance}, Log: t.log,
		tracker: t, writer: t.config.Store.NewWriter(options.DryRun),
	}
}

// Begin starts to follow a transaction. Call it before BEGIN if the transaction writes to a
// database, and otherwise before its first Watch. Further calls are harmless.
func (r *Recorder) Begin() error {
	err := r.Conn.Learn()
	if r.tx == nil {
		r.tx = &transaction{
			footprint: r.tracker.gate.Begin(), emptyGroups: map[string]bool{}, own: map[string]*ownTable{},
		}
	}
	return err
}

// Stopped returns [ErrStopped] once the call is stopped.
func (r *Recorder) Stopped() error {
	select {
	case <-r.Stop:
		return ErrStopped
	default:
		return nil
	}
}

// Undoes marks this change as the undo of others, the oldest first. It fails if another call is already
// undoing one of them. The caller calls done after the commit.
func (r *Recorder) Undoes(ids []op.ID) (done func(), err error) {
	r.account.undoes = ids
	release := func(held []op.ID) {
		for _, id := range held {
			r.tracker.undoing.Delete(id)
		}
	}
	if r.DryRun {
		return func() {}, nil
	}
	for i, id := range ids {
		if _, busy := r.tracker.undoing.LoadOrStore(id, nil); busy {
			release(ids[:i])
			return nil, stored.NotUndoable(id, "Another call is undoing it.")
		}
	}
	return func() { release(ids) }, nil
}

// Touch notes in the transaction's footprint that it writes to a table or in a schema.
func (r *Recorder) Touch(path stored.Path) *races.Touch {
	touch := r.tx.footprint.Touch(path.Key())
	if touch.Name == "" {
		touch.Name = r.Conn.Name(path)
	}
	return touch
}

// Pending reports whether the open transaction has changed anything.
func (r *Recorder) Pending() bool {
	return len(r.OpenSteps()) > 0 || len(r.account.undoes) > len(r.committed.undoes)
}

// OpenSteps returns the steps of the open transaction.
func (r *Recorder) OpenSteps() []stored.Step { return r.account.steps[len(r.committed.steps):] }

// Unreported returns what the open transaction has changed since the last call of Unreported.
func (r *Recorder) Unreported() []op.Change {
	steps := r.account.steps[r.reported:]
	r.reported = len(r.account.steps)
	return stored.ChangesOf(steps)
}

// Seal saves what undoes the open transaction, and returns the account of the
// whole change so far. That is nil if the transaction has changed nothing.
func (r *Recorder) Seal(id op.ID) (*op.Write, error) {
	if !r.Pending() {
		return nil, nil
	}
	if err := r.completeSteps(); err != nil {
		return nil, err
	}
	changes := stored.ChangesOf(r.account.steps)
	r.explainFailure(r.writer.Err())
	if r.saves() {
		manifest := stored.Manifest{
			Format: stored.Format, ID: id, Sealed: time.Now(), Steps: r.OpenSteps(), Changes: len(changes),
		}
		manifest.Undoes, manifest.AlsoUndoes = op.SplitUndone(r.account.undoes)
		encoded, _ := json.Marshal(manifest)
		r.explainFailure(r.writer.Seal(id, encoded, r.account.terms(changes)))
	}
	w := r.account.write(id, changes)
	r.tx.sealed = w
	if r.Digest {
		w.Digest, w.LossDigest = stored.Digests(r.account.steps)
	}
	if r.samples() {
		return w, sample.Add(r.Conn, w, r.account.steps, op.SampleRows)
	}
	return w, nil
}

// Commit puts the transaction's files in place and calls commit, unless that
// would destroy, or be destroyed by, a concurrent write. After an error, call Rollback.
func (r *Recorder) Commit(commit func() error) error {
	if r.tx == nil {
		return commit()
	}
	if err := r.tracker.gate.Enter(r.tx.footprint); err != nil {
		return r.lostRace(err)
	}
	w := r.tx.sealed
	if w != nil {
		if err := r.ApplyStages(&stage.Commit{Call: w.ID, Changes: len(w.Changes), Asked: time.Now()}); err != nil {
			return err
		}
	}
	if err := commit(); err != nil {
		return err
	}
	if w != nil {
		r.logCommit(w)
	}
	if r.tx.grows {
		r.Conn.ForgetSizes()
	}
	r.committed = r.account
	r.end(true)
	return nil
}

// lostRace is the error of a transaction that clashes with one that committed while it ran.
func (r *Recorder) lostRace(err error) error {
	if race, ok := errors.AsType[*races.Conflict](err); ok && r.account.undoes != nil {
		return &op.QueryError{Type: op.UndoConflict, Table: race.Name,
			Message: fmt.Sprintf("The undo would lose later work: %v. Nothing was changed.", race)}
	}
	return op.Errorf("TransactionException",
		"Transaction conflict: %v, so the work of one would be lost. Send the transaction again.",
		err)
}

// logCommit records a commit that has succeeded.
func (r *Recorder) logCommit(w *op.Write) {
	r.Log.Committed(w.ID, r.account.undoes, r.OpenSteps())
	for _, undone := range r.account.undoes {
		r.Log.Store.Refuse(undone, undolog.Refusal{UndoneBy: w.ID})
	}
	if w.Undoable {
		r.writer.Commit(w.ID)
	} else {
		r.writer.Refuse(w.ID, w.WhyNot)
	}
}

// Rollback forgets the open transaction, if there is one, and puts back the files that it wrote.
func (r *Recorder) Rollback() {
	if r.tx == nil {
		return
	}
	r.RevertStages()
	r.writer.Rollback()
	r.account = r.committed
	r.end(false)
}

func (r *Recorder) end(committed bool) {
	r.tracker.gate.Leave(r.tx.footprint, committed)
	r.CloseStages()
	r.tx, r.reported = nil, len(r.account.steps)
}

// Close rolls back what is open.
func (r *Recorder) Close() {
	r.Rollback()
	r.writer.Close()
}
