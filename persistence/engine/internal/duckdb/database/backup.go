package database

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/branches"
	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/internal/duckfile"
	"github.com/duckherd/duckherd/persistence/system"
)

// Backup writes the database as of its latest commit to one file, in a folder
// that is the caller's. It stops if progress returns an error.
func (db *Database) Backup(path string, progress func(percent float64) error) error {
	file := db.OwnFile()
	if file == nil {
		return errors.New("only a DuckDB database on this machine can be backed up, and --db-path is something else")
	}
	if _, err := db.Copy(file, path, progress); err != nil {
		return err
	}
	source, err := inspectState(path)
	if err != nil {
		return err
	}
	// Replaying the log also proves that the copy opens.
	if err := db.WriteCopy(path, func(*duck.Database) error { return nil }); err != nil {
		return err
	}
	made, err := inspectState(path)
	if err == nil && !db.isTransient(file) {
		db.lineage.BackedUp(file.Path, source, made)
	}
	return err
}

// OwnFile returns the file of the engine's own database, or nil if that is no DuckDB file on this machine.
func (db *Database) OwnFile() *files.Held {
	held := db.Files.Held()
	if at := slices.IndexFunc(held, func(file *files.Held) bool { return file.Name == db.Name }); at >= 0 {
		return held[at]
	}
	return nil
}

// Copy copies an open file as of its latest commit, and returns the recent commits that the copy has.
//
// It copies what a crash would leave, the file and its log. Commits go on meanwhile, as they only add to the log and
// write to free blocks. A checkpoint would spoil the copy, so the engine's own
// are put off, and after a client's the copy starts again.
func (db *Database) Copy(file *files.Held, path string, progress func(percent float64) error) ([]Recent, error) {
	db.backups.Add(1)
	defer db.backups.Add(-1)
	const attempts = 3
	for range attempts - 1 {
		if has, done, err := db.tryCopy(file, path, progress, file); done || err != nil {
			return has, err
		}
	}
	// The last attempt holds up commits, so that the copy is sure to end.
	file.Lock()
	defer file.Unlock()
	has, done, err := db.tryCopy(file, path, progress, new(sync.Mutex))
	if !done && err == nil {
		err = errors.New("another program keeps changing the database")
	}
	return has, err
}

// tryCopy is not done if a checkpoint has spoiled the copy. No commit is made while it holds commits.
func (db *Database) tryCopy(
	file *files.Held, path string, progress func(percent float64) error, commits sync.Locker,
) (has []Recent, done bool, err error) {
	commits.Lock()
	before, err := duckfile.ReadHeader(file.File())
	for _, ending := range branches.LogEndings {
		err = errors.Join(err, copyLog(file.Path+ending, path+ending))
	}
	has = db.recent.list()
	commits.Unlock()
	if err == nil {
		err = disk.Copy(path, file.File(), progress)
	}
	if err != nil {
		return has, false, err
	}
	commits.Lock()
	defer commits.Unlock()
	after, err := duckfile.ReadHeader(file.File())
	return has, after.Checkpoint == before.Checkpoint, err
}

func copyLog(from, to string) error {
	_ = os.Remove(to) // that of an earlier attempt, if any
	log, err := system.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer log.Close()
	return disk.Copy(to, log, func(float64) error { return nil })
}

// WriteCopy opens a copy in a DuckDB of its own, which reaches no other file, lets write change it, and checkpoints.
func (db *Database) WriteCopy(path string, write func(*duck.Database) error) error {
	opened, err := duck.Open(path, map[string]string{
		"memory_limit":                  strconv.FormatInt(db.Config.MemoryLimit/2, 10) + "B",
		"storage_compatibility_version": portableFormat, "enable_external_access": "false",
		"autoinstall_known_extensions": "false",
	})
	if err != nil {
		return fmt.Errorf("the copy does not open: %w", err)
	}
	defer opened.Close()
	if err := write(opened); err != nil {
		return err
	}
	c := opened.Connect()
	defer c.Close()
	return c.Exec("CHECKPOINT")
}

// Recent is a commit of the last minutes.
type Recent struct {
	Change op.ID
	Time   time.Time
}

// recentCommits has the commits that the history may not have yet.
type recentCommits struct {
	mu      sync.Mutex
	commits []Recent
}

func (r *recentCommits) add(change op.ID) {
	const keptFor = 5 * time.Minute
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.commits) > 0 && time.Since(r.commits[0].Time) > keptFor {
		r.commits = r.commits[1:]
	}
	r.commits = append(r.commits, Recent{change, time.Now()})
}

func (r *recentCommits) list() []Recent {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.commits)
}
