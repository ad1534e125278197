package branches

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/duckherd/duckherd/persistence/internal/ledger"
	"github.com/duckherd/duckherd/persistence/system"
)

const activityFile = "activity"

// Folder is that of one branch.
type Folder string

// Data holds the branch's database, as a snapshot does.
func (f Folder) Data() Snapshot { return Snapshot(filepath.Join(string(f), "data")) }

// Activity is the file in which the branch's engine notes the tables that are read, written and renamed.
func (f Folder) Activity() string { return filepath.Join(string(f), activityFile) }

// Origin is the file in which an engine notes which file the branch came from.
func (f Folder) Origin() string { return filepath.Join(string(f), "origin.json") }

// Undo is the branch's undo log.
func (f Folder) Undo() string { return filepath.Join(string(f), "undo") }

// Ledger is where the branch's commits are noted.
func (f Folder) Ledger() string { return filepath.Join(string(f), "ledger") }

func (f Folder) statesDir() string { return filepath.Join(string(f), "states") }

// States returns the branch's snapshots, the oldest first.
func (f Folder) States() (states []Snapshot) {
	for _, dir := range system.PathsIn(f.statesDir()) {
		states = append(states, Snapshot(dir))
	}
	return states
}

// NextState returns the place of a new snapshot. The caller holds the folder's lock.
func (f Folder) NextState() Snapshot {
	var number int
	if states := f.States(); states != nil {
		number, _ = strconv.Atoi(filepath.Base(string(states[len(states)-1])))
	}
	return Snapshot(filepath.Join(f.statesDir(), fmt.Sprintf("%08d", number+1)))
}

// IsInUse reports whether the branch has a database of its own.
func (f Folder) IsInUse() bool {
	_, err := os.Stat(f.Data().Files())
	return err == nil
}

// Use gives the branch a database of its own, unless it has one. That is put off until its first
// call, as is making its first snapshot durable, so that a branch costs one copy to make and not two.
func (f Folder) Use(ctx context.Context) error {
	if f.IsInUse() {
		return nil
	}
	unlock, err := Lock(ctx, string(f.Data()))
	if err != nil {
		return err
	}
	defer unlock()
	states := f.States()
	if f.IsInUse() {
		return nil
	} else if states == nil {
		return fmt.Errorf("the snapshot in %s has been removed", f)
	}
	database, err := states[0].Database()
	// From now on its ledger is asked about every lost commit, and must be able to say that it was not here.
	if err = errors.Join(err, states[0].Sync(), ledger.Ledger(f.Ledger()).CreateComplete()); err != nil {
		return err
	}
	err = f.Data().CopyFrom(database, filepath.Base(database), func(float64) error { return ctx.Err() })
	return errors.Join(err, system.Sync(string(f)))
}

// Size is the room that the branch takes, with that of the database which it is yet to have.
func (f Folder) Size() int64 {
	if f.IsInUse() {
		return sizeOf(string(f))
	}
	return 2 * sizeOf(string(f))
}

// sizeOf adds up the files below a folder. Blocks that they share are counted for each, since a write parts them.
func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // what has gone takes no room
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
