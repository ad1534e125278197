package ledger

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
)

// A new segment is started at this size or age, so that each is quick to read, and can be removed soon
// after [Retention].
const maxSegment, maxSegmentAge = 1 << 20, time.Hour

// Writer appends one engine's commits to a ledger. It is safe for concurrent use.
type Writer struct {
	ledger  Ledger
	durable bool

	mu      sync.Mutex
	current *segment
	// keys maps each idempotency key to the segments that hold it. It is built on first use.
	keys map[Key][]string
}

// segment is a file that the writer has locked.
type segment struct {
	*os.File
	size    int64
	created time.Time
	// open counts the commits that have no verdict yet.
	open int
}

// NewWriter returns the writer of an engine that is starting. Unless durable is set, its entries
// survive a crash but not a loss of power.
func (l Ledger) NewWriter(durable bool) *Writer {
	_ = l.create() // it is tried again at the first commit
	return &Writer{ledger: l, durable: durable}
}

// CreateComplete makes the ledger of a database that has had no commit, so that it lacks none of any time.
func (l Ledger) CreateComplete() error {
	if err := l.create(); err != nil {
		return err
	}
	return os.Chtimes(l.path("horizon"), time.Time{}, time.Unix(0, 0))
}

func (l Ledger) create() error {
	if _, err := l.horizon(); err == nil {
		return nil
	}
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return err
	}
	return os.WriteFile(l.path("horizon"), nil, 0o600)
}

// Begin records a commit that is about to be made, and returns the function that records its verdict.
// If the entry cannot be written, as on a full disk, a commit without an idempotency key may still go
// ahead. A crash during it then leaves its outcome unknown.
func (w *Writer) Begin(c Commit) (end func(Verdict), err error) {
	s, err := w.begin(beginning(c))
	if err == nil {
		end = func(verdict Verdict) { w.end(s, entry{call: c.Call, verdict: verdict}) }
		if err = w.sync(s); err != nil {
			end(NotLanded)
		}
	}
	if err == nil {
		return end, nil
	}
	if _, noHorizon := w.ledger.horizon(); c.Key != (Key{}) ||
		(noHorizon == nil && w.ledger.forget(time.Now()) != nil) {
		return nil, fmt.Errorf("the write was rolled back, because it cannot be noted in the state folder: %w", err)
	}
	return func(Verdict) {}, nil
}

func (w *Writer) begin(e entry) (*segment, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s, err := w.segment()
	if err != nil {
		return nil, err
	}
	// Space for the verdicts is reserved too, so that they can be written even if the disk fills.
	encoded, room := e.encode(), (s.open+1)*len(entry{call: e.call}.encode())
	if _, err := s.WriteAt(append(encoded, make([]byte, room)...), s.size); err != nil {
		_ = s.Truncate(s.size)
		return nil, err
	}
	s.size, s.open = s.size+int64(len(encoded)), s.open+1
	w.index(e.key, s.Name())
	return s, nil
}

func (w *Writer) end(s *segment, e entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n, _ := s.WriteAt(e.encode(), s.size) // into room that was taken for it
	s.size, s.open = s.size+int64(n), s.open-1
}

func (w *Writer) sync(s *segment) error {
	if !w.durable || s == nil {
		return nil
	}
	return s.Sync()
}

// Sync must come before a checkpoint, which destroys the evidence for a verdict.
func (w *Writer) Sync() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sync(w.current)
}

// segment returns the segment to append to. It never switches while a commit is open, so a verdict is
// in the same segment as its beginning.
func (w *Writer) segment() (*segment, error) {
	if s := w.current; s != nil && (s.open > 0 || s.usable()) {
		return s, nil
	} else if s != nil {
		w.current = nil
		w.retire(s)
	}
	if err := w.ledger.create(); err != nil {
		return nil, err
	}
	for _, path := range w.ledger.list(isOpen) {
		if s := adopt(path); s != nil && s.usable() {
			w.current = s
			return s, nil
		} else if s != nil {
			w.retire(s)
		}
	}
	w.ledger.expire()
	now := time.Now()
	file, err := system.OpenFile(w.ledger.path(fmt.Sprintf("%020d%s", now.UnixNano(), openSuffix)),
		os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(system.Lock(file), w.syncFolder()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	w.current = &segment{File: file, created: now}
	return w.current, nil
}

func (w *Writer) syncFolder() error {
	if !w.durable {
		return nil
	}
	return system.Sync(string(w.ledger))
}

func (s *segment) usable() bool {
	info, err := system.StatOpen(s.File)
	removed := err != nil || info.Links == 0
	return !removed && s.size < maxSegment && time.Since(s.created) < maxSegmentAge
}

// adopt takes over the segment of an engine that has ended, or returns nil.
func adopt(path string) *segment {
	file, err := system.OpenLocked(path, os.O_RDWR)
	if err != nil {
		return nil
	}
	data, err := io.ReadAll(file)
	if err != nil {
		_ = file.Close()
		return nil
	}
	_, end := attempts(data)
	return &segment{File: file, size: int64(end), created: creationOf(path)}
}

// retire renames a segment to mark it as full. If that fails, the next writer tries again.
func (w *Writer) retire(s *segment) {
	if s.Truncate(s.size) == nil && w.sync(s) == nil {
		_ = system.Rename(s.Name(), fullName(s.Name()))
	}
	_ = s.Close()
}
