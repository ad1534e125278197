// Package backup puts the file of a backup in place whole or not at all, and cleans up after killed backups.
package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
)

// WriteVia has write create the file at path. If dir is set, the file is written there and then moved.
func WriteVia(dir, path string, write func(string) error) error {
	if dir == "" {
		return write(path)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	folder, remove, err := NewDraftFolder(dir)
	if err != nil {
		return err
	}
	defer remove()
	first := filepath.Join(folder, filepath.Base(path))
	if err := write(first); err != nil || system.Rename(first, path) == nil {
		return err
	}
	from, err := system.Open(first) // it is on another file system
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := system.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// NewDraftFolder makes a hidden folder in dir, which is locked until it is removed.
// It first removes any such folder that is not locked, since a killed backup must have left it.
func NewDraftFolder(dir string) (folder string, remove func(), err error) {
	const prefix = ".duckherd-backup-"
	// Without this lock, another backup could take the new folder for an abandoned one.
	// On a file system that has no locks, nothing is removed.
	waiting, cancel := context.WithTimeout(context.Background(), time.Second) // another program may hold it
	defer cancel()
	parent, _ := system.LockPath(waiting, dir)
	defer parent.Close()

	entries, _ := os.ReadDir(dir) // Mkdir below reports what is wrong
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		other := filepath.Join(dir, entry.Name())
		if lock, err := system.TryLockPath(other); err == nil {
			_ = lock.Close()
			_ = os.RemoveAll(other)
		}
	}
	folder = filepath.Join(dir, prefix+rand.Text())
	if err := os.Mkdir(folder, 0o700); err != nil {
		return "", nil, err
	}
	lock, _ := system.TryLockPath(folder)
	return folder, func() {
		_ = lock.Close()
		_ = os.RemoveAll(folder)
	}, nil
}

// CheckNew refuses a path that exists. It also refuses one beside which a write-ahead log has been
// left, because DuckDB would replay that log on the copy.
func CheckNew(path string) error {
	for _, taken := range []string{path, path + ".wal"} {
		if _, err := os.Lstat(taken); err == nil {
			return fmt.Errorf("%s exists, and a backup overwrites nothing. Choose a new file's name", taken)
		}
	}
	if filepath.Ext(path) == ".wal" {
		return errors.New("DuckDB would take a file whose name ends in .wal for a database's log. Choose another name")
	}
	return nil
}

// PutInPlace syncs a draft, renames it to path, and returns its size.
func PutInPlace(draft, path string) (int64, error) {
	info, err := os.Stat(draft)
	if err := errors.Join(err, system.Sync(draft), CheckNew(path)); err != nil {
		return 0, err
	}
	if err := system.Rename(draft, path); err != nil {
		return 0, err
	}
	return info.Size(), system.Sync(filepath.Dir(path))
}
