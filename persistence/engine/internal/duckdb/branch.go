package duckdb

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/branches"
	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/activity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/compare"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/merge"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/snapshot"
)

// This file has the handlers of the operations on branches, and what the engine of a branch does besides.

// takeSnapshot copies the database, and makes a branch of the copy if it is asked to.
func takeSnapshot(t *transactor, asked op.Snapshot) error {
	taker := snapshot.Taker{DB: t.db, Log: t.needRecorder().Log, Progress: t.copied, Context: t.Context()}
	if err := taker.Take(asked, t.guard.Scratch()); err != nil || asked.Publish == nil {
		return err
	}
	var b branches.Branch
	if err := json.Unmarshal(asked.Publish, &b); err != nil {
		return err
	}
	if err := t.passGate(backend.Commit{}); err != nil {
		return err
	}
	t.answer.reply, _ = json.Marshal(op.BranchAnswer{Success: true, Branch: b.Describe(b.Owner)}) // strings and times
	return t.db.Config.Branches.Publish(b)
}

// compareOn readies a connection for one comparison, with a folder that lasts until use returns.
func (t *transactor) compareOn(conn duck.Conn, use func(*compare.Conn) error) error {
	r, dir := t.needRecorder(), filepath.Join(files.AttachedRoot(t.db.Config), rand.Text())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(dir) // or it goes with the daemon
	return use(&compare.Conn{
		Conn: inspect.Conn{Conn: conn, Instance: r.Conn.Instance}, Database: t.db.Spelled, Dir: dir, Stopped: r.Stopped,
		Excuse: t.Excuse,
	})
}

func diff(t *transactor, asked op.Diff) error {
	t.stateful = true // its connection is discarded, which ends the transaction
	return t.compareOn(t.conn.Conn, func(c *compare.Conn) (err error) {
		difference := op.Difference{Success: true, Branch: t.Request.Branch.Name, Since: asked.Since}
		if difference.Tables, err = c.Diff(asked); err == nil {
			t.answer.reply = compare.Fit(difference, t.Request.Caps.Chars)
		}
		return err
	})
}

// mergeBranch plans a merge on a connection of its own, and makes it in one transaction that passes the gate.
func mergeBranch(t *transactor, asked op.Merge) error {
	if t.mustReopen() {
		return errMustReopen
	}
	if err := t.guard.MayUndo(t.db.Name, false); err != nil {
		return err
	}
	if err := snapshot.CheckOrigin(t.db, asked); err != nil {
		return err
	}
	synced := make(chan error, 1)
	go func() { synced <- t.syncMerged(asked) }()
	var plan *merge.Plan
	err := t.asideOnce(func(second duck.Conn) error {
		return t.compareOn(second, func(c *compare.Conn) (err error) {
			plan, err = merge.New(c, asked)
			return err
		})
	})
	if err != nil {
		return err
	}
	defer plan.Close()
	if asked.Expect != "" && asked.Expect != plan.Digest {
		return &op.QueryError{Type: op.MergeConflict,
			Message: "The branch or the main database has changed since the " +
				"merge was shown, so that it would now do something else. Nothing was changed. Look at it again."}
	}
	if asked.Undoes != nil {
		release, err := t.needRecorder().Undoes(asked.Undoes)
		if err != nil {
			return err
		}
		defer release()
	} else {
		t.answer.merged = &plan.Merged
		t.answer.warn(plan.Warning(asked.Prefer))
	}
	note := func() error {
		if err := <-synced; err != nil || asked.Undoes != nil || len(plan.Taken) == 0 {
			return err
		}
		return errors.Join(snapshot.NoteOrigin(t.db, asked.Origin),
			branches.Snapshot(asked.Of.After).NoteMerge(branches.Merge{
				Change: t.ID, Asked: time.Now(), Objects: plan.Taken, Whole: len(asked.Tables) == 0,
			}))
	}
	return t.restore(t.db.Name, plan.Sequences, func() error { return plan.Apply(t.recorder, asked) }, note)
}

// syncMerged makes the snapshot durable with which the branch is compared after its merge.
func (t *transactor) syncMerged(asked op.Merge) error {
	if t.dry || asked.Undoes != nil {
		return nil
	}
	return branches.Snapshot(asked.Of.After).Sync()
}

// branchEngine is what the engine of a branch keeps besides.
type branchEngine struct {
	activity *activity.Log
	// measured is the size of the database when the branches' room was last measured.
	measured atomic.Int64
}

// noteOnBranch comes before the commit of a write on a branch.
func (t *transactor) noteOnBranch(w *op.Write) error {
	const muchGrowth = 1 << 20 // measuring takes longer than a small write
	b, steps := t.backend.branch, t.recorder.OpenSteps()
	size, unwritten := branches.SizeOfDatabase(t.db.Config.Database), stored.UnwrittenBytes(steps)
	if size+unwritten > b.measured.Load()+muchGrowth {
		b.measured.Store(size)
		if err := t.db.Config.Branches.MakeRoom(unwritten); err != nil {
			return err
		}
	}
	return b.activity.Writes(steps, t.db.Name, w.Undoable)
}
