package task

import "sync/atomic"

// Watch is a window on a live call. Its actor writes and anyone reads, so the
// call can be seen even when that actor is wedged.
type Watch struct {
	record        atomic.Pointer[Record]
	stored, ended chan struct{}
}

// NewWatch returns a window that shows record.
func NewWatch(record Record) *Watch {
	w := &Watch{stored: make(chan struct{}), ended: make(chan struct{})}
	w.record.Store(&record)
	return w
}

// Record returns the latest record.
func (w *Watch) Record() Record { return *w.record.Load() }

// Stored is closed once the call is a task on disk.
func (w *Watch) Stored() <-chan struct{} { return w.stored }

// IsStored reports whether Stored is closed.
func (w *Watch) IsStored() bool {
	select {
	case <-w.stored:
		return true
	default:
		return false
	}
}

// Ended is closed once the record has its end.
func (w *Watch) Ended() <-chan struct{} { return w.ended }

// MarkStored closes Stored. It is called at most once.
func (w *Watch) MarkStored() { close(w.stored) }

// Publish replaces the record. Only one goroutine may publish at a time.
func (w *Watch) Publish(record Record) {
	if before := w.record.Swap(&record); before.End == nil && record.End != nil {
		close(w.ended)
	}
}
