package branches

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/system"
)

// LogEndings name a database's write-ahead log, and the one that it has during a checkpoint.
var LogEndings = []string{".wal", ".wal.checkpoint"}

// Snapshot is a folder that holds a copy of a database.
type Snapshot string

// Files is the folder of the database's file and its logs.
func (s Snapshot) Files() string { return filepath.Join(string(s), "files") }

// Activity is the branch's activity up to the snapshot.
func (s Snapshot) Activity() string { return filepath.Join(string(s), activityFile) }

// Undone is the activity of the changes that have been taken back in the snapshot.
func (s Snapshot) Undone() string { return filepath.Join(string(s), "undone") }

// Database returns the path of the database's file.
func (s Snapshot) Database() (string, error) {
	paths := system.PathsIn(s.Files())
	if len(paths) == 0 {
		return "", fmt.Errorf("the snapshot %s has been removed", s)
	}
	return paths[0], nil // the names of its logs are longer
}

// CopyFrom fills the snapshot from a database that no program has open. The copy's file gets a name.
func (s Snapshot) CopyFrom(database, name string, progress func(percent float64) error) error {
	draft := s.Files() + ".new"
	defer os.RemoveAll(draft)
	if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, 0o700)); err != nil {
		return err
	}
	for _, ending := range append([]string{""}, LogEndings...) {
		source, err := system.Open(database + ending)
		if ending != "" && errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		err = disk.Copy(filepath.Join(draft, name+ending), source, progress)
		if err = errors.Join(err, source.Close()); err != nil {
			return err
		}
	}
	if err := syncAll(draft); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(s.Files()), system.Rename(draft, s.Files()), system.Sync(string(s)))
}

// Sync makes the snapshot durable.
func (s Snapshot) Sync() error {
	return errors.Join(syncAll(s.Files()), system.Sync(string(s)), system.Sync(filepath.Dir(string(s))))
}

func syncAll(dir string) (err error) {
	for _, path := range append(system.PathsIn(dir), dir) {
		err = errors.Join(err, system.Sync(path))
	}
	return err
}
