package recovery

import (
	"cmp"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

const (
	// maxStrikes is how many unexplained engine deaths a query may be running at before it is given up.
	maxStrikes = 4
	// firstTrial caps the length of a suspect's first trial. The cap grows fourfold with each strike.
	firstTrial = 2 * time.Second
)

// lose tells each running query's call that the engine has died, and decides which query is to blame.
func (m *Machine) lose(exit task.EngineExited, wasKilled bool) {
	death := kill{reason: task.EngineCrashed, cause: exit.How}
	switch {
	case wasKilled:
		death = *m.health.kill
	case exit.Invalidated:
		death.reason = task.EngineRecycled
	}
	byAQuery := death.reason == task.EngineCrashed || death.reason == task.MemoryLimit
	sentAfterDeath := func(j *job) bool { return !exit.HeardUntil.IsZero() && j.since.After(exit.HeardUntil) }
	if byAQuery && len(m.running) == 1 && !m.health.crowded && !sentAfterDeath(m.running[0]) {
		death.culprit = m.running[0]
	}

	for _, j := range m.running {
		// A stuck query stays an offence only if it has cost the engine, and had the chance to stop.
		if !death.forStuck || !j.isDefiant() {
			m.offences.excuse(j, false)
		}
		lost := task.Lost{Reason: death.reason, Detail: death.cause, Final: death.reason == task.ServerShutdown}
		lost.InCommit = j.isCommitting() && exit.Settlement.Doubts(j.ID)
		switch {
		case j == death.culprit:
			lost.Final = true
			if wasKilled || !exit.Killed { // nobody is blamed for a kill from outside
				lost.Detail += m.convict(j)
			}
		case byAQuery && sentAfterDeath(j): // the engine was already dead when this query was sent
			lost.Reason = task.EngineRecycled
		case byAQuery:
			// A suspect that is given up has not been proved guilty, so its reason is engine_recycled.
			lost.Reason, lost.Final = task.EngineRecycled, !m.accuse(j, !wasKilled && exit.Killed)
		}
		if lost.InCommit && byAQuery {
			lost.Reason = task.EngineCrashed
		}
		m.do(Tell{j.ID, lost})
	}
	m.running = nil
	m.suspects.startOver(byAQuery && death.culprit != nil)
}

// convict counts against a query's client every death that the query has caused. If that isolates the
// client, it returns a sentence that says so.
func (m *Machine) convict(j *job) string {
	deaths := 1
	if record := m.suspects.records[j.ID]; record != nil {
		deaths += record.strikes
		m.offences.dropPresumed()
	}
	// Commits wait for each other inside DuckDB, so of several the first need not be the one that hung.
	presumed := slices.ContainsFunc(m.running, func(other *job) bool { return other != j && other.isCommitting() })
	if !m.recordOffence(j, deaths, presumed) {
		return ""
	}
	return "; as this client keeps killing DuckDB, for " + isolationWords +
		" its queries run only while no other client's do"
}

// suspects finds which of several running queries crashed an engine or used up its memory. Each gets a
// trial: it runs alone for somewhat longer than it had run before. One that kills the engine alone is
// the culprit. A trial is bounded because other calls wait behind it, and a suspect that outlasts its
// trial keeps running beside the next.
//
// A suspect can escape its trial, if its deadline passes or it is not safe to run again. If no culprit
// is found, the likeliest suspect that escaped is presumed to be it.
type suspects struct {
	escaped  *suspect
	records  map[op.ID]*suspect
	onTrial  op.ID
	trialEnd time.Time
}

type suspect struct {
	job *job
	// blameless is set if the last death was a kill from outside. interrupted is set if the query has been
	// told to stop since then.
	blameless, interrupted bool
	strikes                int
	ran                    time.Duration
	// offences is how many deaths its client had already caused.
	offences int
	// tried counts the trials that it outlasted, and cleared is set if it has
	// outlasted one since the last death.
	tried   int
	cleared bool
}

// compare orders suspects for trial, the likeliest first: the least tried, then
// known offenders, then the youngest.
func (s *suspect) compare(other *suspect) int {
	return cmp.Or(s.tried-other.tried, other.offences-s.offences, cmp.Compare(s.ran, other.ran))
}

func (s *suspect) trialLength() time.Duration {
	return min(2*s.ran+500*time.Millisecond, firstTrial<<(2*(s.strikes-1)))
}

// accuse records that a query was running at an engine's death, and reports whether it may run again.
func (m *Machine) accuse(j *job, fromOutside bool) bool {
	record := m.suspects.records[j.ID]
	if record == nil {
		record = new(suspect)
		m.suspects.records[j.ID] = record
	}
	record.strikes++
	record.job, record.blameless, record.interrupted = j, fromOutside, false
	record.ran = m.now.Sub(j.since)
	record.offences, _ = m.offences.ofClient(j)
	return record.strikes < maxStrikes
}

// startOver begins the trials afresh, or drops them if the culprit was found.
func (s *suspects) startOver(solved bool) {
	s.onTrial = ""
	if solved {
		clear(s.records)
		s.escaped = nil
	}
	for _, record := range s.records {
		record.cleared = false
	}
}

// leave removes a suspect that did not run to its end, and remembers it as escaped if it is the likeliest so far.
func (s *suspects) leave(id op.ID) {
	record := s.records[id]
	if record != nil && !record.cleared && !record.blameless && (s.escaped == nil || record.compare(s.escaped) < 0) {
		s.escaped = record
	}
	s.forget(id)
}

func (s *suspects) finished(id op.ID) {
	if record := s.records[id]; record != nil && record.interrupted {
		s.leave(id)
	}
	s.forget(id)
}

// blameEscaped blames the suspect that escaped, once all the others have passed their trials.
func (m *Machine) blameEscaped() {
	if escaped := m.suspects.escaped; escaped != nil {
		m.suspects.escaped = nil
		m.recordOffence(escaped.job, escaped.strikes+1, true)
	}
}

func (s *suspects) forget(id op.ID) {
	delete(s.records, id)
	if s.onTrial == id {
		s.onTrial = ""
	}
}

// advanceTrials starts or ends a trial if it is time, and reports whether other queries must wait.
func (m *Machine) advanceTrials() bool {
	s := &m.suspects
	if s.onTrial != "" {
		if !m.reached(s.trialEnd) {
			return true
		}
		record := s.records[s.onTrial]
		record.cleared, s.onTrial = true, ""
		record.tried++
	}
	for id, record := range s.records {
		if !record.cleared && find(m.waiting, id) == nil {
			return true // wait until its call submits it again or withdraws it
		}
	}
	var next *job
	for _, j := range m.waiting {
		if record := s.records[j.ID]; record != nil && !record.cleared &&
			(next == nil || record.compare(s.records[next.ID]) < 0) {
			next = j
		}
	}
	if next == nil {
		m.blameEscaped()
		return false
	}
	s.onTrial, s.trialEnd = next.ID, m.now.Add(s.records[next.ID].trialLength())
	m.start(next)
	return !m.reached(s.trialEnd)
}
