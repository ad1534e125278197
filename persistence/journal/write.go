package journal

import (
	"errors"
	"fmt"
	"os"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
)

// reserveBytes of disk space are held in a file. When the disk fills, that file is deleted, so that
// tasks already accepted can still record their ends.
const reserveBytes = 2 << 20

// errUnchanged rolls back a transaction that has nothing to sync.
var errUnchanged = errors.New("unchanged")

// Save writes records in one commit, and returns each one's error. When space is short, only new tasks are refused.
func (j *Journal) Save(records []task.Record) []error {
	errs := j.save(records)
	if len(errs) > 0 && errors.Is(errs[0], errDamaged) { // try again, with a new file
		return j.save(records)
	}
	return errs
}

func (j *Journal) save(records []task.Record) []error {
	errs := make([]error, len(records))
	db, err := j.open(true)
	if err == nil {
		err = j.update(db, func(b buckets) error {
			clear(errs) // this runs twice if the disk is full
			refusal := j.admit(db, b.records.Tx())
			for i, record := range records {
				if refusal != nil && b.numbers.Get([]byte(record.ID)) == nil {
					errs[i] = refusal
				} else if err := b.put(record); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err != nil {
		return slices.Repeat([]error{err}, len(records))
	}
	return errs
}

// admit says why no new task can be taken, or returns nil.
func (j *Journal) admit(db *file, tx *bolt.Tx) error {
	stats := db.Stats()
	if tx.Size()-int64(stats.FreeAlloc) > j.options.MaxBytes {
		return fmt.Errorf("it has reached its cap of %d MiB; wait for tasks to expire, or lower --task-ttl",
			j.options.MaxBytes>>20)
	}
	if info, err := os.Stat(j.reservePath()); err == nil && info.Size() == reserveBytes {
		return nil
	}
	if db.short {
		return errors.New("the disk is full")
	}
	if err := os.WriteFile(j.reservePath(), make([]byte, reserveBytes), 0o600); err != nil {
		_ = os.Remove(j.reservePath())
		return err
	}
	return nil
}

func (j *Journal) reservePath() string { return j.path + ".reserve" }

// update commits a change, spending the reserve on it if the disk is full.
func (j *Journal) update(db *file, change func(buckets) error) error {
	db.writing.Lock()
	defer db.writing.Unlock()
	commit := func() error { return db.use(func() error { return db.Update(withBuckets(change)) }) }
	err := commit()
	if diskIsFull(err) && os.Remove(j.reservePath()) == nil {
		db.short = true
		err = commit()
		db.short = false
	}
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

func diskIsFull(err error) bool {
	// bbolt passes on some errors only as text.
	return err != nil && system.DiskFull.IsNamedIn(err.Error())
}

func withBuckets(use func(buckets) error) func(*bolt.Tx) error {
	return func(tx *bolt.Tx) error {
		b, err := bucketsOf(tx)
		if err != nil {
			return err
		}
		return use(b)
	}
}
