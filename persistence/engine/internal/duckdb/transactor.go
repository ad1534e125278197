package duckdb

import (
	"errors"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/database"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/lens"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/monitor"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/notebook"
)

// transactor runs a job's transactions, and keeps the account of what they write.
type transactor struct {
	*connection
	tx transaction
	// recorder follows the job's writes, and write is their account as of its last commit.
	recorder *changes.Recorder
	write    *op.Write
	// immediate is the account of what the job has changed outside its transactions.
	immediate *op.Write
	// committed counts the statements up to the last commit that came through the gate.
	committed int
	// key is the job's idempotency key, once it has taken that.
	key *keyHolder
	// notes is nil unless the client has some still to get.
	notes *notebook.Delivery
	// lens is nil unless a policy binds the job.
	lens *lens.Lens

	// dry says that it is a dry run, as it was asked to be or to show a person all of it.
	dry bool
	// trials are the folders of the databases that a dry run has made.
	trials []string
	// plain says that the job is one plain read, in a transaction that outlasts it.
	plain bool
	// started is set once a statement has got past its binding, or a transaction has been ended.
	started bool
	// irrevocable is set once something was done that a rollback does not undo.
	irrevocable bool
	// detached names the databases that were detached or replaced since the last commit.
	detached []string
	// fatal is an error that has spared this job, but not the instance.
	fatal error

	// ending has what goes with the job's last frame, besides its result or error.
	ending backend.End
	// stopWatching ends the interrupts of a job that was stopped, or keeps them from starting.
	stopWatching func()
}

func (b *Backend) newTransactor(job *backend.Job) *transactor {
	c := &connection{Job: job, backend: b, db: b.db, monitor: monitor.Monitor{Job: job},
		answer: answer{caps: job.Request.Caps}}
	t := &transactor{connection: c, dry: job.Request.DryRun}
	t.guard = policy.Guard{Instance: &b.db.Instance, Scope: policy.ScopeOf(job.Request), Detaches: t.tx.hasDetach}
	t.stopWatching = monitor.InterruptAfter(job.Context(), c.monitor.Interrupt)
	t.lens = lens.New(&b.worlds, b.db, &t.guard)
	return t
}

// release is the last that is done for a job.
func (t *transactor) release() {
	t.stopWatching()
	t.freeKey()
	t.notes.End(false)
	t.backend.retireOn(t.fatal)
}

// serveAlone serves a job on a connection that it borrows.
func (t *transactor) serveAlone() {
	var err error
	if t.conn, err = t.db.BorrowAsLeft(t.guard.Place, t.lens.Stamp()); err != nil {
		t.end(err)
		return
	}
	t.guard.Conn = t.conn.Conn
	t.monitor.Expose(&t.conn.Conn)
	err = carryOut(t)
	t.guard.Close()

	if err == nil && !t.abandoned {
		// Nothing is running, so the answer need not wait for the tidying up.
		t.monitor.Expose(nil)
		t.closeRecorder(nil)
		t.end(nil)
		t.giveBack()
		return
	}
	// Other threads may still be at work. The job's end promises that they are not.
	if t.abandoned {
		defer monitor.InterruptNow(t.monitor.Interrupt)()
	}
	_ = t.rollback() // Discard does it if this is interrupted
	t.monitor.Expose(nil)
	t.conn.Discard()
	t.closeRecorder(err)
	t.end(err)
}

// giveBack returns the connection to the pool if it is as good as new.
func (t *transactor) giveBack() {
	switch fit := !t.stateful && !t.IsStopped(); {
	case fit && t.plain:
		t.conn.KeepSnapshot()
		t.conn.GiveBack()
	case fit && t.rollback() == nil:
		t.conn.Recycle()
	default:
		t.conn.Discard()
	}
}

// end tells the daemon how the job ended, unless its commit has.
func (t *transactor) end(err error) {
	switch displaced, _ := errors.AsType[*database.Displaced](err); {
	case t.IsFinished():
	case err == nil:
		t.finish(t.keepForRepeats(t.result()), nil)
	case displaced != nil:
		t.backend.retireOn(displaced)
	case !t.db.InvalidatedBy(err):
		if t.answer.keptAs != "" {
			t.backend.kept.Forget(t.answer.keptAs)
		}
		t.fail(err)
	default:
		// A bystander gives no answer and is run again. Nor does a commit, whose
		// outcome a fatal error leaves open.
		if !errors.Is(err, errInCommit) && duck.AsError(err).Cause != duck.Invalidated {
			t.fail(err)
		}
		t.backend.retireOn(err)
	}
}

func (t *transactor) fail(err error) {
	if t.detached == nil { // or the script has reworded it
		err = t.guard.Reword(err)
	}
	t.finish(nil, t.explain(err))
}

func (t *transactor) finish(result []byte, failure *op.QueryError) {
	t.monitor.Close()
	isSent := failure == nil && !t.IsStopped()
	t.notes.End(isSent)
	if isSent {
		t.rememberWarnings()
	}
	t.ending.Result, t.ending.Error = result, failure
	t.Finish(t.ending)
}

// result returns the result object, with what the job has written.
func (t *transactor) result() []byte {
	write, notes := t.write.With(t.immediate), t.takeNotes()
	result := t.answer.finish(write, t.dry)
	if write != nil && t.recorder != nil && t.recorder.UsedStages() { // RETURN_FILES shows their paths
		result = []byte(t.recorder.Unstage(string(result)))
	}
	return notes.AddTo(result)
}
