package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/duckherd/duckherd/persistence/system"
)

// abandonedWait is how long a transaction has to end once its file has been abandoned.
const abandonedWait = 500 * time.Millisecond

var errReplaced = errors.New("the task journal was removed or replaced")

// file is the open journal. On a bad page bbolt panics and may leave its locks held, so a damaged file
// is never used again, and nobody waits for its locks.
type file struct {
	*bolt.DB
	path string
	// seen is the file as it was last checked. It only ever grows.
	seen system.Info

	usable context.Context
	giveUp context.CancelCauseFunc

	writing sync.Mutex
	// short is set during a commit that uses the reserved disk space.
	short bool
}

func openFile(path string, options *bolt.Options) (*file, error) {
	db, err := bolt.Open(path, 0o600, options)
	if err != nil {
		return nil, err
	}
	f := &file{DB: db, path: path}
	if f.seen, err = system.Stat(path); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	f.usable, f.giveUp = context.WithCancelCause(context.Background())
	return f, nil
}

// check says why the file can no longer be used, or returns nil.
func (f *file) check() error {
	now, err := system.Stat(f.path)
	switch {
	case errors.Is(err, os.ErrNotExist), err == nil && !os.SameFile(now.FileInfo, f.seen.FileInfo):
		return errReplaced
	case err != nil: // the open file still works
	case now.Size() < f.seen.Size():
		return fmt.Errorf("%w: it was cut short", errDamaged)
	default:
		f.seen = now
	}
	return context.Cause(f.usable)
}

// use runs a transaction, and returns even if damage has left it waiting for a lock.
func (f *file) use(transaction func() error) error {
	done := make(chan error, 1)
	go func() { done <- recoverDamage(transaction) }()
	select {
	case err := <-done:
		if errors.Is(err, errDamaged) {
			f.giveUp(err)
		}
		return err
	case <-f.usable.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(abandonedWait):
		return context.Cause(f.usable)
	}
}

// abandon closes the file if its locks allow that.
func (f *file) abandon(cause error) {
	f.giveUp(cause)
	go func() { _ = recoverDamage(f.Close) }()
}
