package changes

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/duckherd/duckherd/actors/task"
)

// record is a row before and after a write, in the bytes of rowcode. A row that
// was added has no before, and one that was removed no after. Stored, it is the
// two lengths as uvarints and then the two rows; no row is empty.
type record struct{ before, after []byte }

func (r record) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(r.before))), uint64(len(r.after)))
	return append(append(dst, r.before...), r.after...)
}

// readRecords passes each record to use, which may not keep its bytes.
func readRecords(from io.Reader, use func(record) error) error {
	var body []byte
	for reader := bufio.NewReaderSize(from, 64<<10); ; {
		before, err := binary.ReadUvarint(reader)
		if errors.Is(err, io.EOF) {
			return nil
		}
		after, afterErr := binary.ReadUvarint(reader)
		if err != nil || afterErr != nil {
			return errors.Join(err, afterErr)
		}
		body = slices.Grow(body[:0], int(before+after))[:before+after]
		if _, err := io.ReadFull(reader, body); err != nil {
			return err
		}
		var r record
		if before > 0 {
			r.before = body[:before]
		}
		if after > 0 {
			r.after = body[before:]
		}
		if err := use(r); err != nil {
			return err
		}
	}
}

// sum is a hash of a bag of values, which does not depend on their order.
type sum struct{ count, high, low uint64 }

func (s *sum) add(value []byte) {
	hash := xxh3.Hash128(value)
	s.merge(sum{1, hash.Hi, hash.Lo})
}

func (s *sum) merge(other sum) {
	s.count, s.high, s.low = s.count+other.count, s.high+other.high, s.low+other.low
}

func (s sum) String() string { return fmt.Sprintf("%d:%016x%016x", s.count, s.high, s.low) }

// head is the first records of each kind.
type head struct{ changed, removed, added []record }

func (h *head) add(r record, limit int) {
	kept := &h.changed
	if r.after == nil {
		kept = &h.removed
	} else if r.before == nil {
		kept = &h.added
	}
	if len(*kept) < limit {
		*kept = append(*kept, record{bytes.Clone(r.before), bytes.Clone(r.after)})
	}
}

// save adds to the open section. The log keeps its error, which makes the write one that cannot be undone.
func (r *Recorder) save(data []byte) {
	if r.saves() {
		_, _ = r.log.Write(data)
	}
}

// keep adds a record to the set whose section is open.
func (r *Recorder) keep(set *rowSet, next record) {
	switch {
	case next.after == nil:
		set.Removed++
	case next.before == nil:
		set.Added++
	default:
		set.Changed++
	}
	r.buffer = next.appendTo(r.buffer[:0])
	if r.save(r.buffer); r.samples() {
		set.head.add(next, task.SampleRows)
	}
	if r.options.Digest {
		if set.all.add(r.buffer); next.before != nil {
			set.lost.add(next.before)
		}
	}
}
