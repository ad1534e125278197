package journal

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"time"

	"github.com/duckherd/duckherd/actors/task"
)

// view does not call read if there is no journal yet.
func (j *Journal) view(read func(buckets) error) error {
	db, err := j.open(false)
	if db == nil {
		return err
	}
	return survive(func() error { return db.View(withBuckets(read)) })
}

// Get returns a task with its result, or [task.ErrNotFound].
func (j *Journal) Get(id task.ID) (record task.Record, err error) {
	err = j.view(func(b buckets) (err error) {
		number := b.numbers.Get([]byte(id))
		if number == nil {
			return nil
		}
		if record, err = decode(b.records.Get(number)); err != nil {
			return err
		}
		if sealed := b.results.Get(number); sealed != nil {
			record.End.Result, err = unseal(bytes.Clone(sealed))
		}
		return err
	})
	if err == nil && (record.ID == "" || expired(record, time.Now())) {
		return task.Record{}, task.ErrNotFound
	}
	return record, err
}

// WithPrefix returns up to limit ids that start with prefix.
func (j *Journal) WithPrefix(prefix string, limit int) (ids []task.ID, err error) {
	err = j.view(func(b buckets) error {
		cursor := b.numbers.Cursor()
		for id, _ := cursor.Seek([]byte(prefix)); id != nil && bytes.HasPrefix(id, []byte(prefix)) && len(ids) < limit; id, _ = cursor.Next() {
			ids = append(ids, task.ID(id))
		}
		return nil
	})
	return ids, err
}

// List returns a page of tasks. Tasks made meanwhile do not shift later pages.
func (j *Journal) List(listing task.Listing) (page task.Page, err error) {
	before, unreadable := strconv.ParseUint(listing.Cursor, 36, 64)
	valid := listing.Cursor == ""
	err = j.view(func(b buckets) error {
		cursor := b.records.Cursor()
		number, sealed := cursor.Last()
		if listing.Cursor != "" {
			if valid = unreadable == nil && before <= b.records.Sequence(); !valid {
				return nil
			}
			if at, _ := cursor.Seek(numberKey(before)); at != nil {
				number, sealed = cursor.Prev()
			} else {
				number, sealed = cursor.Last()
			}
		}
		for now, last := time.Now(), number; number != nil; number, sealed = cursor.Prev() {
			record, err := decode(sealed)
			switch {
			case err != nil:
				return err
			case expired(record, now) || (listing.Status != "" && record.Status() != listing.Status):
			case len(page.Records) == listing.Limit:
				page.Next = strconv.FormatUint(binary.BigEndian.Uint64(last), 36)
				return nil
			default:
				page.Records, last = append(page.Records, record), number
			}
		}
		return nil
	})
	if err == nil && !valid {
		err = task.ErrBadCursor
	}
	return page, err
}
