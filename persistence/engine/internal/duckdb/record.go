package duckdb

import (
	"errors"
	"os"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/oldformat"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
)

// needRecorder returns the call's recorder. A call that only reads never has one.
func (t *transactor) needRecorder() *changes.Recorder {
	if t.recorder == nil {
		t.recorder = t.backend.changes.NewRecorder(t.conn.Conn,
			changes.Options{DryRun: t.dry, Digest: t.Request.Gate.Digest, NoBreaks: t.guard.Caller.IsBound()})
	}
	t.recorder.Stop, t.recorder.MayWrite = t.Stopped(), t.guard.MayWrite
	if scratch := t.guard.Scratch(); t.conn.NamedScratch && scratch != policy.Scratch {
		t.recorder.Scratch = scratch
	}
	return t.recorder
}

// hasChanged reports whether the open transaction has written a table or a file.
func (t *transactor) hasChanged() bool { return t.recorder != nil && t.recorder.Pending() }

// seal makes the last checks of the open transaction, and brings the call's
// account up to it. It returns nil if the transaction has changed nothing.
func (t *transactor) seal() (_ *op.Write, err error) {
	if t.tx.mode.writes || t.hasChanged() {
		if err := t.settleResult(); err != nil {
			return nil, err
		}
		if err := oldformat.Warn(t.conn.Conn, t.tx.Statements, t.answer.warn); err != nil {
			return nil, err
		}
	}
	if !t.hasChanged() {
		return nil, nil
	}
	if t.write, err = t.recorder.Seal(t.ID); err != nil || t.backend.branch == nil {
		return t.write, err
	}
	t.write.OnBranch = true
	if t.dry || op.InScratch(t.write.Changes) {
		return t.write, nil
	}
	return t.write, t.noteOnBranch(t.write)
}

// closeRecorder takes back what has not committed, once nothing runs on the connection.
func (t *transactor) closeRecorder(failure error) {
	for _, trial := range t.trials {
		_ = os.RemoveAll(trial)
	}
	// A commit that ends the engine may have landed. The next engine finds out.
	if t.recorder != nil && (!errors.Is(failure, errInCommit) || !t.db.InvalidatedBy(failure)) {
		t.recorder.Close()
	}
}
