package task

import (
	"encoding/json"
	"slices"
	"time"
)

// Landing is what is found to have become of a call, after a death in its commit.
type Landing struct {
	Effects
	// Result is the call's answer if it Committed.
	Result json.RawMessage
	// Write is the account of all that landed.
	Write *Write
}

// Lookup finds out what became of a call that first came to the commit gate at
// that time, in an engine that is dead or done with it. It may block.
type Lookup func(call ID, gate time.Time) Landing

// Settle is [Record.Orphaned] with the true end of a call that died in a commit.
func (r Record) Settle(now time.Time, lookup Lookup) Record {
	if r.IfLost.Outcome != Unknown || r.Gate.IsZero() {
		return r.Orphaned(now)
	}
	landing := lookup(r.ID, r.Gate)
	if landing.Outcome == Committed {
		r.Phase = Done
		r.close(now, End{Effects: landing.Effects, Result: landing.Result})
		return r
	}
	r.IfLost = Effects{Outcome: landing.Outcome, Statements: max(landing.Statements, r.IfLost.Statements), RemoteID: r.IfLost.RemoteID}
	if landing.Outcome != Unknown || landing.RemoteID != "" {
		r.IfLost.RemoteID = landing.RemoteID
	}
	if r.IfLost.Outcome == RolledBack && r.IfLost.Statements > 0 {
		r.IfLost.Outcome = PartlyCommitted
	}
	return r.Orphaned(now)
}

// Settlement says that the commits under way at an engine's death have been
// looked into. Those that landed were reported as if it had lived to tell.
type Settlement struct {
	// InDoubt are the calls of which it cannot be told.
	InDoubt []ID
}

// Doubts reports whether a call that was granted its commit, and was not heard
// of again, may have committed. With no settlement, any may have.
func (s *Settlement) Doubts(id ID) bool { return s == nil || slices.Contains(s.InDoubt, id) }
