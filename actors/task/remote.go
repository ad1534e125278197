package task

import (
	"fmt"
	"time"
)

// A remote back end, a Trino cluster, commits by itself and cannot be killed. So
// its calls differ from DuckDB's in three ways:
//
//   - A write passes the gate before it starts, and is Committing for as long as it runs.
//   - A stop interrupts such a write all the same, and its answer waits for [RemoteEnded].
//   - A query is never Stuck. It keeps its slot until the cluster confirms its end.

// Events from a remote back end.
type (
	// RemoteStarted gives the id of the call's present query, just before that starts.
	RemoteStarted struct{ ID string }
	// RemoteEnded says what became of the write that was last granted. It comes
	// within a bound after an interrupt, even if the query runs on.
	RemoteEnded struct {
		Outcome Outcome
		// Write is all that the call has committed, or may have.
		Write *Write
	}
)

func (RemoteStarted) event() {}
func (RemoteEnded) event()   {}

func (m *Machine) remoteStarted(now time.Time, id string) {
	if !m.onEngine() || m.record.End != nil {
		return
	}
	m.record.RemoteID, m.unsaved = id, true
	m.record.note(now, "on the cluster as "+id)
	if m.record.Phase == Committing {
		m.risk(Effects{Outcome: Unknown, Statements: m.committed, RemoteID: id})
	}
}

func (m *Machine) remoteEnded(now time.Time, e RemoteEnded) {
	if m.record.Phase != Committing {
		return
	}
	m.asked, m.inDoubt = e.Write, e.Outcome == Unknown
	if m.lateStop != "" && e.Outcome != Committed {
		m.end(now, End{Reason: m.lateStop})
		m.enter(Interrupting)
	}
}

// Caveat says why a write that waits for approval cannot be undone, and what cannot be shown of it.
func (w *Write) Caveat() string {
	if w.Remote {
		return w.WhyNot + " It is asked about before it starts, so no counts and no rows can be shown."
	}
	return w.WhyNot
}

// doubt says how to find out what became of a remote write.
func (e Effects) doubt() string {
	var before string
	if e.Statements > 0 {
		before = fmt.Sprintf("Its first %d statements had committed. ", e.Statements)
	}
	return before + fmt.Sprintf("The cluster may have committed the query %s, or some of it, so do not send it again before you have looked at the table. "+
		`One of Iceberg's has the write if its "$snapshots" table names that id: element_at(summary, 'trino_query_id').`, e.RemoteID)
}
