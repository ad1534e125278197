package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Options are a journal's limits.
type Options struct {
	// MaxBytes is the size above which new tasks are refused.
	MaxBytes int64
	// Ephemeral skips fsync, for tasks that end with their daemon anyway.
	Ephemeral bool
}

// Journal is safe for concurrent use. Its file is created by the first task,
// and a failure to open it is not final: each use tries again.
type Journal struct {
	path    string
	options Options
	log     *slog.Logger

	mu     sync.Mutex
	db     *bolt.DB
	closed bool

	writing sync.Mutex
	// short is set while a commit is being made with the reserve's space.
	short bool
}

// New returns the journal at path, without touching the disk.
func New(path string, options Options, log *slog.Logger) *Journal {
	return &Journal{path: path, options: options, log: log}
}

// Close waits for transactions under way, and unlocks the file.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed = true; j.db == nil {
		return nil
	}
	return j.db.Close()
}

// open returns the database, or nil if there is none and create is false.
func (j *Journal) open(create bool) (*bolt.DB, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return nil, errors.New("the daemon is shutting down")
	}
	if j.db != nil {
		return j.db, nil
	}
	err := j.inspect()
	if errors.Is(err, errDamaged) {
		aside := fmt.Sprintf("%s.damaged-%s", j.path, time.Now().UTC().Format("20060102T150405.000000000"))
		j.log.Error("the task journal is damaged: it is set aside, and its tasks are no longer served", "file", aside, "error", err)
		if err = os.Rename(j.path, aside); err == nil {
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

// inspect reads the whole file without changing a byte of it.
func (j *Journal) inspect() error {
	info, err := os.Stat(j.path)
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return fmt.Errorf("%w: it is empty", errDamaged)
	}
	return survive(func() error {
		db, err := bolt.Open(j.path, 0o600, &bolt.Options{ReadOnly: true, PreLoadFreelist: true, Timeout: lockWait})
		if _, fromSystem := errors.AsType[syscall.Errno](err); fromSystem || errors.Is(err, bolterrors.ErrTimeout) {
			return err
		} else if err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		defer db.Close()
		return db.View(func(tx *bolt.Tx) error { return j.verify(tx, info.Size()) })
	})
}

func (j *Journal) verify(tx *bolt.Tx, fileSize int64) error {
	meta := tx.Bucket(metaBucket)
	if meta == nil || tx.Size() > fileSize {
		return fmt.Errorf("%w: part of it is missing", errDamaged)
	}
	switch found, err := strconv.Atoi(string(meta.Get(formatKey))); {
	case err != nil:
		return fmt.Errorf("%w: it has no format version", errDamaged)
	case found > format:
		return fmt.Errorf("%s has format %d, which is newer than this duckherd's %d. It is left untouched: upgrade duckherd, or use another --state-dir",
			j.path, found, format)
	}
	b, err := bucketsOf(tx)
	if err != nil {
		return err
	}
	sealed := func(_, value []byte) error {
		_, err := unseal(value)
		return err
	}
	refersToRecord := func(number []byte) error {
		if b.records.Get(number) == nil {
			return fmt.Errorf("%w: an index names a task that is not there", errDamaged)
		}
		return nil
	}
	return errors.Join(
		b.records.ForEach(sealed), b.results.ForEach(sealed),
		b.numbers.ForEach(func(_, number []byte) error { return refersToRecord(number) }),
		b.running.ForEach(func(number, _ []byte) error { return refersToRecord(number) }),
		b.expiry.ForEach(func(key, _ []byte) error { return refersToRecord(key[8:]) }),
	)
}

// survive turns into an error the panics and faults with which bbolt meets a bad page.
func survive(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return use()
}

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
	return syncDirOf(j.path)
}

// openToWrite opens the file, and ends the tasks that a dead daemon left running.
func (j *Journal) openToWrite() (*bolt.DB, error) {
	db, err := bolt.Open(j.path, 0o600, &bolt.Options{Timeout: lockWait, NoSync: j.options.Ephemeral, FreelistType: bolt.FreelistMapType})
	if err != nil {
		return nil, err
	}
	if err := j.update(db, buckets.endOrphans); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}
