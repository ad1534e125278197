package journal

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/duckherd/duckherd/persistence/system"
)

// inspect checks the whole file for damage, without changing it.
func (j *Journal) inspect() error {
	info, err := os.Stat(j.path)
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return fmt.Errorf("%w: it is empty", errDamaged)
	}
	return recoverDamage(func() error {
		db, err := bolt.Open(j.path, 0o600, &bolt.Options{ReadOnly: true, PreLoadFreelist: true, Timeout: lockWait})
		if system.IsOwnError(err) || errors.Is(err, bolterrors.ErrTimeout) {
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
		return fmt.Errorf("%s has format %d, which is newer than this duckherd's %d. "+
			"It is left untouched: upgrade duckherd, or use another --state-dir", j.path, found, format)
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

// recoverDamage runs use, and turns the panics and memory faults that bbolt raises on a bad page into errDamaged.
func recoverDamage(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return use()
}
