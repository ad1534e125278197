package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
)

// blockRows is how many rows are read at once. They fit the processor's cache.
const blockRows = 4096

// cursor walks the rows from the newest to the oldest.
type cursor struct {
	now         time.Time
	withExpired bool
	summary     bytes.Buffer
	// The last of segments that has been come to is at. They are all of them, or the newest.
	segments, all []segment
	at            int
	open          []*openSegment

	// unread is how much of the last open index comes before block, and
	// rows is what is left of block.
	unread      int64
	block, rows []byte

	// err ends the walk. If it is damage, that is in failed.
	err    error
	failed segment
}

type openSegment struct {
	segment
	calls, index *os.File
}

// search calls walk with a new cursor, again if that met damage and it was repaired.
func (s *Store) search(walk func(*cursor)) error {
	for repaired := map[string]bool{}; ; {
		all, err := s.segments()
		c := &cursor{
			now: time.Now(), segments: all, all: all, at: len(all), err: err, block: make([]byte, blockRows*rowSize),
		}
		walk(c)
		for _, g := range c.open {
			_, _ = g.calls.Close(), g.index.Close() // they were only read
		}
		if !errors.Is(c.err, errDamaged) || repaired[c.failed.path] {
			return c.err
		}
		repaired[c.failed.path] = true
		if err := s.locked(func() error { return s.rebuild(c.failed, everyEntry) }); err != nil && !isAbsent(err) {
			return fmt.Errorf("%w, and cannot be repaired: %w", c.err, err)
		}
	}
}

// scan yields the entries from the cursor's place on, of the rows that mayMatch. It passes over each
// segment whose summary is not worthOpening, and each entry that has expired or cannot be read.
func (c *cursor) scan(worthOpening func(summary) bool, mayMatch func(*row) bool) iter.Seq[task.Entry] {
	return func(yield func(task.Entry) bool) {
		for len(c.rows) > 0 || c.fill(worthOpening) {
			last := len(c.rows) - rowSize
			r := (*row)(c.rows[last:])
			c.rows = c.rows[:last]
			if !mayMatch(r) {
				continue
			}
			if entry, ok := c.read(r); ok && !yield(entry) {
				return
			}
		}
	}
}

func (c *cursor) fill(worthOpening func(summary) bool) bool {
	for c.unread == 0 && c.err == nil && c.at > 0 {
		c.openNext(worthOpening)
	}
	if c.unread == 0 || c.err != nil {
		return false
	}
	g, rows := c.open[len(c.open)-1], c.block[:min(c.unread, int64(len(c.block)))]
	c.unread -= int64(len(rows))
	_, err := g.index.ReadAt(rows, c.unread)
	intact := !errors.Is(err, io.EOF)
	for rest := rows; len(rest) >= rowSize && intact; rest = rest[rowSize:] {
		intact = (*row)(rest).isIntact()
	}
	if !intact {
		err = fmt.Errorf("%w: an index fails its checksum", errDamaged)
	}
	if err != nil {
		c.fail(g.segment, err)
		return false
	}
	c.rows = rows
	return true
}

func (c *cursor) openNext(worthOpening func(summary) bool) {
	c.at--
	g := &openSegment{segment: c.segments[c.at]}
	if summary, ok := g.readSummary(&c.summary); ok && !worthOpening(summary) {
		return
	}
	var err error
	if g.calls, err = system.Open(g.segment.calls()); err != nil {
		if !isAbsent(err) { // or it has just expired
			c.fail(g.segment, err)
		}
		return
	}
	c.open = append(c.open, g)
	if g.index, err = system.Open(g.segment.index()); err == nil {
		c.unread, err = g.index.Seek(0, io.SeekEnd)
		c.unread -= c.unread % rowSize // another daemon may be appending
	}
	if err != nil {
		c.fail(g.segment, fmt.Errorf("%w: %w", errDamaged, err))
	}
}

func (c *cursor) fail(g segment, err error) { c.err, c.failed, c.rows = err, g, nil }

// restart starts again at the newest row of some segments.
func (c *cursor) restart(segments []segment) {
	c.segments, c.at, c.unread, c.rows = segments, len(segments), 0, nil
}

// read returns a row's entry, unless it has expired or cannot be read.
func (c *cursor) read(r *row) (entry task.Entry, ok bool) {
	g := c.open[len(c.open)-1]
	if !c.withExpired && r.seconds() < c.now.Add(-g.ttl).Unix() {
		return entry, false
	}
	entry, _, err := readLine(g.calls, r)
	if err != nil {
		c.fail(g.segment, err)
	}
	return entry, err == nil && (c.withExpired || c.now.Before(entry.Time.Add(g.ttl)))
}
