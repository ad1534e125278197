package actors

import (
	"cmp"
	"time"

	"github.com/asynkron/protoactor-go/actor"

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
	trial   alarm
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
func (s *suspects) afterExit(solved bool) {
	s.endTrial()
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
		s.endTrial()
	}
}

// clearOnTrial lets a suspect that has outlasted its trial run on beside others.
func (s *suspects) clearOnTrial() {
	record := s.records[s.onTrial]
	record.cleared = true
	record.tried++
	s.endTrial()
}

func (s *suspects) endTrial() {
	s.trial.stop()
	s.onTrial = ""
}

// admit returns the index of the waiting query to run now, or -1 if none may. If
// that query is a suspect, its trial begins.
func (s *suspects) admit(ctx actor.Context, waiting []*job) int {
	if s.onTrial != "" {
		return -1
	}
	var (
		first   *suspect
		firstAt int
	)
	for id, record := range s.records {
		if record.cleared {
			continue
		}
		at := indexOf(waiting, id)
		if at < 0 {
			return -1 // its owner has yet to ask for it again, or to withdraw it
		}
		if first == nil || cmp.Or(record.tried-first.tried, cmp.Compare(record.ran, first.ran), at-firstAt) < 0 {
			first, firstAt = record, at
		}
	}
	if first != nil {
		s.onTrial = waiting[firstAt].id
		s.trial.set(ctx, first.trialLength(), trialOver{})
	}
	return firstAt
}

func (s *suspect) trialLength() time.Duration {
	return min(2*s.ran+500*time.Millisecond, firstTrial<<(2*(s.strikes-1)))
}
