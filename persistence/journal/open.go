package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
)

// Options are a journal's settings.
type Options struct {
	// MaxBytes is the size above which new tasks are refused.
	MaxBytes int64
	// Ephemeral skips fsync, for tasks that end with their daemon anyway.
	Ephemeral bool
	// Lookup finds the outcome of a task whose daemon died while committing it.
	Lookup task.Lookup
}

// Journal is safe for concurrent use. Its file is created by the first task,
// and a failure to open it is not final: each use tries again.
type Journal struct {
	path    string
	options Options
	log     *slog.Logger

	mu     sync.Mutex
	db     *file
	closed bool
}

// New returns the journal at path, without touching the disk.
func New(path string, options Options, log *slog.Logger) *Journal {
	return &Journal{path: path, options: options, log: log}
}

// Close waits for transactions under way, and unlocks the file.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	if j.db == nil {
		return nil
	}
	return j.db.use(j.db.Close)
}

// open returns the database, or nil if there is none and create is false.
func (j *Journal) open(create bool) (*file, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return nil, errors.New("the daemon is shutting down")
	}
	var err error
	if j.db != nil {
		if err = j.db.check(); err == nil {
			return j.db, nil
		}
		j.db.abandon(err)
		j.db = nil
	}
	if !errors.Is(err, errDamaged) {
		err = j.inspect()
	}
	if errors.Is(err, errDamaged) {
		aside := fmt.Sprintf("%s.damaged-%s", j.path, time.Now().UTC().Format("20060102T150405.000000000"))
		j.log.Error("the task journal is damaged: it is set aside, and its tasks are no longer served", "file", aside,
			"error", err)
		if err = system.Rename(j.path, aside); err == nil {
			err = fs.ErrNotExist
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		if !create {
			return nil, nil
		}
		err = j.create()
	}
	if err == nil {
		j.db, err = j.openToWrite()
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = fmt.Errorf("%s is in use by another duckherd on this database (see duckherd status)", j.path)
	}
	return j.db, err
}

const lockWait = 100 * time.Millisecond

// create makes the file under another name, so that a crash or a full disk
// cannot leave half a journal.
func (j *Journal) create() error {
	draft := fmt.Sprintf("%s.new-%d", j.path, os.Getpid())
	defer os.Remove(draft)
	db, err := bolt.Open(draft, 0o600, &bolt.Options{NoSync: j.options.Ephemeral})
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		for name := range new(buckets).byName() {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		meta, err := tx.CreateBucket(metaBucket)
		if err != nil {
			return err
		}
		return meta.Put(formatKey, []byte(strconv.Itoa(format)))
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Link(draft, j.path); err != nil { // unlike a rename, it never replaces another daemon's
		return err
	}
	return system.Sync(filepath.Dir(j.path))
}

// openToWrite opens the file, and ends the tasks that a dead daemon left running.
func (j *Journal) openToWrite() (*file, error) {
	db, err := openFile(j.path,
		&bolt.Options{Timeout: lockWait, NoSync: j.options.Ephemeral, FreelistType: bolt.FreelistMapType})
	if err != nil {
		return nil, err
	}
	if err := j.update(db, j.endOrphans); err != nil {
		return nil, errors.Join(err, db.use(db.Close))
	}
	return db, nil
}

func (j *Journal) endOrphans(b buckets) error {
	var orphans []task.Record
	err := b.running.ForEach(func(number, _ []byte) error {
		record, err := decode(b.records.Get(number))
		orphans = append(orphans, record.Settle(time.Now(), j.options.Lookup))
		return err
	})
	if err != nil {
		return err
	}
	if orphans == nil {
		return errUnchanged
	}
	for _, record := range orphans {
		if err := b.put(record); err != nil {
			return err
		}
	}
	return nil
}
