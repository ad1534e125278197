package task

import "sync/atomic"

// Watch is a window on a live call. Its actor writes and anyone reads, so the
// call can be seen even when that actor is wedged.
type Watch struct {
	record        atomic.Pointer[Record]
	stored, ended chan struct{}
	question      atomic.Pointer[openQuestion]
	asked         chan struct{}
}

// openQuestion is a record's question, or nil, until changed is closed.
type openQuestion struct {
	*Question
	changed chan struct{}
}

// NewWatch returns a window that shows record.
func NewWatch(record Record) *Watch {
	w := &Watch{stored: make(chan struct{}), ended: make(chan struct{}), asked: make(chan struct{})}
	w.question.Store(&openQuestion{changed: w.asked})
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

// Asked is closed once the call has had its first question.
func (w *Watch) Asked() <-chan struct{} { return w.asked }

// Question returns the question that is open, or nil, and a channel that is
// closed once that is no longer so.
func (w *Watch) Question() (_ *Question, changed <-chan struct{}) {
	open := w.question.Load()
	return open.Question, open.changed
}

// MarkStored closes Stored. It is called at most once.
func (w *Watch) MarkStored() { close(w.stored) }

// Publish replaces the record. Only one goroutine may publish at a time.
func (w *Watch) Publish(record Record) {
	if before := w.record.Swap(&record); before.End == nil && record.End != nil {
		close(w.ended)
	}
	if open := w.question.Load(); open.Question != record.Question {
		w.question.Store(&openQuestion{record.Question, make(chan struct{})})
		close(open.changed)
	}
}
