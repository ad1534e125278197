package actors

import (
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/task"
)

const (
	// maxStrikes is how many unexplained deaths a query may be present at.
	maxStrikes = 4
	// firstTrial caps a suspect's time alone. It grows fourfold with each strike.
	firstTrial = 2 * time.Second
)

// suspects finds the query that crashed an engine, or ate its memory, among
// those that were running. Each gets the engine to itself for a trial somewhat
// longer than it had run, the youngest first, and one that fails alone is the
// culprit. A trial is bounded because other calls wait behind it; a suspect that
// outlasts its own runs on beside the next.
type suspects struct {
	records map[task.ID]*suspect
	onTrial task.ID
	trial   *alarm
}

type suspect struct {
	strikes int
	ran     time.Duration
	// tried counts the trials that it outlasted, and cleared is set if it has
	// outlasted one since the last death.
	tried   int
	cleared bool
}

// accuse notes that a query was present at a death, and reports whether it may run again.
func (s *suspects) accuse(j *job) bool {
	if s.records == nil {
		s.records = map[task.ID]*suspect{}
	}
	record := s.records[j.id]
	if record == nil {
		record = new(suspect)
		s.records[j.id] = record
	}
	record.strikes++
	record.ran = time.Since(j.since)
	return record.strikes < maxStrikes
}

// afterExit starts the trials afresh, or drops them if the culprit was found.
func (s *suspects) afterExit(e *engine, solved bool) {
	e.cancel(&s.trial)
	s.onTrial = ""
	if solved {
		clear(s.records)
	}
	for _, record := range s.records {
		record.cleared = false
	}
}

func (s *suspects) forget(id task.ID) {
	delete(s.records, id)
	if s.onTrial == id {
		s.onTrial = ""
	}
}

// next returns the index of the waiting query to run now, or -1 if none may.
func (s *suspects) next(e *engine) int {
	if s.onTrial != "" {
		return -1
	}
	if len(s.records) == 0 {
		return 0
	}
	for id, record := range s.records {
		if !record.cleared && !slices.ContainsFunc(e.waiting, func(j *job) bool { return j.id == id }) {
			return -1 // its owner has yet to ask for it again, or to withdraw it
		}
	}
	var (
		at    int
		first *suspect
	)
	for i, j := range e.waiting {
		record := s.records[j.id]
		if record != nil && !record.cleared && (first == nil || record.tried < first.tried || (record.tried == first.tried && record.ran < first.ran)) {
			at, first = i, record
		}
	}
	if first != nil {
		s.onTrial = e.waiting[at].id
		e.set(&s.trial, min(2*first.ran+500*time.Millisecond, firstTrial<<(2*(first.strikes-1))), func() {
			s.onTrial, first.cleared = "", true
			first.tried++
		})
	}
	return at
}
