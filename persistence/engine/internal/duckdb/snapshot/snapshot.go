// Package snapshot copies the engine's database into the folder of a branch, as it is or as it was.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/branches"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/activity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/undo"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/database"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/monitor"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/undolog"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/system"
)

// Taker takes the snapshots of one call.
type Taker struct {
	DB *database.Database
	// Log has the database's past changes.
	Log *stored.Log
	// Progress is told how far a copy has come, and stops it by an error.
	Progress func(percent float64) error
	// Context ends when the call is stopped.
	Context context.Context
}

// Take carries out all of a request but its Publish. scratch is the caller's own herd_scratch.
func (t Taker) Take(asked op.Snapshot, scratch string) error {
	if asked.Dir != "" {
		if err := cmp.Or(t.copyDatabase(asked), NoteOrigin(t.DB, asked.Origin)); err != nil {
			return explainFullDisk(err)
		}
	}
	if asked.Companions == "" {
		return nil
	}
	return explainFullDisk(t.DB.CopyCompanions(asked.Companions, scratch,
		func(float64) error { return t.Progress(100) }))
}

func explainFullDisk(err error) error {
	if system.DiskFull.Caused(err) {
		return op.Errorf("IOException",
			"The disk of the state folder is too full for a copy of the database. Nothing was changed. %v", err)
	}
	return err
}

func (t Taker) copyDatabase(asked op.Snapshot) error {
	config, file := t.DB.Config, t.DB.OwnFile()
	if file == nil || formats.IsStandIn(file.Path) {
		return op.Errorf(op.NotSupported,
			"Only a DuckDB database on this machine has branches and a past, and --db-path is something else.")
	}
	if asked.Publish != nil { // a branch has its first snapshot, and a database of its own
		if err := config.Branches.MakeRoom(2 * branches.SizeOfDatabase(file.Path)); err != nil {
			return err
		}
	}
	snapshot := branches.Snapshot(asked.Dir)
	if asked.Past == nil {
		if _, err := t.copyNow(snapshot); err != nil || config.Branch == nil {
			return err
		}
		// afterwards, so that it lacks nothing
		return copyActivity(config.Branch.Folder.Activity(), snapshot.Activity())
	}
	changes, err := t.copyStart(snapshot, asked)
	if err != nil || len(changes) == 0 {
		return err
	}
	return t.takeBack(snapshot, changes)
}

// pathIn returns the place of the database in a snapshot, under a name from which DuckDB derives the database's own.
func (t Taker) pathIn(snapshot branches.Snapshot) (string, error) {
	return filepath.Join(snapshot.Files(), t.DB.Spelled+".duckdb"), os.MkdirAll(snapshot.Files(), 0o700)
}

func (t Taker) copyNow(snapshot branches.Snapshot) ([]database.Recent, error) {
	path, err := t.pathIn(snapshot)
	if err != nil {
		return nil, err
	}
	return t.DB.Copy(t.DB.OwnFile(), path, t.Progress)
}

func copyActivity(from, to string) error {
	content, err := system.ReadFile(from)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(to, content, 0o600)
}

// copyStart copies the state from which the past is reached, and returns the changes to take back there.
func (t Taker) copyStart(snapshot branches.Snapshot, asked op.Snapshot) ([]op.ID, error) {
	past, present := asked.Past, branches.Snapshot(asked.Present)
	var (
		recent []database.Recent
		err    error
	)
	if asked.Present != "" {
		recent, err = t.copyNow(present)
	} else if past.From == "" {
		recent, err = t.copyNow(snapshot)
	}
	if from := cmp.Or(past.From, asked.Present); from != "" && err == nil {
		var source string
		if source, err = branches.Snapshot(from).Database(); err == nil {
			err = snapshot.CopyFrom(source, t.DB.Spelled+".duckdb", t.Progress)
		}
	}
	changes := slices.Clone(past.Changes)
	seen := map[op.ID]bool{}
	for _, id := range past.Seen {
		seen[id] = true
	}
	for _, commit := range recent {
		if !past.Since.IsZero() && commit.Time.After(past.Since.Add(time.Millisecond)) && !seen[commit.Change] {
			changes, seen[commit.Change] = append(changes, commit.Change), true
			t.awaitSaved(commit.Change)
		}
	}
	return changes, err
}

// awaitSaved gives a change that has only just committed the moment that it needs to reach the log.
func (t Taker) awaitSaved(id op.ID) {
	const patience, every = 2 * time.Second, 5 * time.Millisecond
	for start := time.Now(); time.Since(start) < patience && t.Progress(100) == nil; time.Sleep(every) {
		if _, refused := t.Log.Refusal(id); refused || layout.KeepsUndoOf(t.DB.Config.UndoDir, id) {
			return
		}
	}
}

// takeBack undoes changes in a snapshot, and notes there what they did.
func (t Taker) takeBack(snapshot branches.Snapshot, ids []op.ID) error {
	past, err := undo.Load(t.Log, ids, t.DB.Name, func() error { return t.Progress(100) })
	if err != nil {
		return err
	}
	defer past.Close()
	if err := activity.NewLog(snapshot.Undone()).Writes(past.Steps, t.DB.Name, true); err != nil {
		return err
	}
	path, err := t.pathIn(snapshot)
	if err != nil {
		return err
	}
	err = t.DB.WriteCopy(path, func(copied *duck.Database) error { return t.undoIn(copied, past, string(snapshot)) })
	if obstacle, ok := errors.AsType[*undo.Obstacle](err); ok {
		return &op.QueryError{Type: op.UndoConflict, Table: obstacle.Name, Message: fmt.Sprintf(
			"That state cannot be reached, because other work is in the way of taking the changes back: %v. "+
				"It may be another client's, or another program's.", obstacle)}
	}
	return err
}

func (t Taker) undoIn(copied *duck.Database, past *stored.Change, dir string) error {
	dir = filepath.Join(dir, "unsaved")
	defer os.RemoveAll(dir)
	tracker, err := changes.NewTracker(copied, changes.Config{
		Store: undolog.Open(dir, 0, false, &undolog.Keys{}), Dir: dir,
		Fixed: []string{t.DB.Name}, Home: []string{t.DB.Name, "main"},
	})
	if err != nil {
		return err
	}
	c := copied.Connect()
	defer c.Close()
	defer monitor.InterruptAfter(t.Context, c.Interrupt)()
	r := tracker.NewRecorder(c, changes.Options{})
	defer r.Close()
	r.Stop = t.Context.Done()
	u, err := undo.Imagined(r, past)
	if err := cmp.Or(err, r.Begin(), c.Exec("BEGIN")); err != nil {
		return err
	}
	if err := u.Apply(); err != nil {
		return err
	}
	return c.Exec("COMMIT")
}
