package database

import (
	"sync"
	"time"
)

// Beginning and ending a transaction costs DuckDB more than a small query does. So a read-only
// transaction stays open from one plain read to the next, until something is committed. It then
// differs from a new one only in its time, which a plain read does not use.

// maxSnapshotAge bounds the error in the one hidden use of that time: a TIME
// that is given a zone takes the offset of the day.
const maxSnapshotAge = time.Minute

// snapshots knows the read-only transactions that are open between reads.
type snapshots struct {
	mu   sync.Mutex
	kept map[*Conn]struct{}
	// changing counts the changes to the data that are under way, and version those that have ended.
	changing, version int
}

// snapshot is a connection's latest read-only transaction.
type snapshot struct {
	began   time.Time
	version int
	// policy is the stamp of the policy whose TEMP views it may hold.
	policy string
}

// BeginSnapshot puts the connection in a read-only transaction that sees all that has been
// committed. End it with KeepSnapshot or ROLLBACK. It is never one that was used under another policy.
func (c *Conn) BeginSnapshot(policy string) error {
	kept, version := c.db.snapshots.take(c)
	if kept && c.snapshot.policy == policy && time.Since(c.snapshot.began) < maxSnapshotAge {
		return nil
	}
	if kept {
		c.rollBack()
	}
	c.Plans.Clear()
	c.snapshot, c.Shadows = snapshot{began: time.Now(), version: version, policy: policy}, nil
	return c.Exec("BEGIN TRANSACTION READ ONLY")
}

// KeepSnapshot leaves the transaction open for the next plain read, unless it is out of date.
// Nothing may run on the connection before BeginSnapshot or EndSnapshot.
func (c *Conn) KeepSnapshot() {
	s := &c.db.snapshots
	s.mu.Lock()
	current := c.snapshot.version == s.version && s.changing == 0
	if current {
		s.kept[c] = struct{}{}
	}
	s.mu.Unlock()
	if !current {
		c.rollBack()
	}
}

// EndSnapshot ends the transaction that was kept, if there is one.
func (c *Conn) EndSnapshot() {
	if kept, _ := c.db.snapshots.take(c); kept {
		c.rollBack()
	}
}

// rollBack can only fail on an instance that is about to be retired.
func (c *Conn) rollBack() {
	c.Plans.Clear()
	_ = c.Exec("ROLLBACK")
}

func (s *snapshots) take(c *Conn) (kept bool, version int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, kept = s.kept[c]
	delete(s.kept, c)
	return kept, s.version
}

// change ends every snapshot that is kept, and keeps none that begins before done is called.
func (s *snapshots) change() (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.kept { // an old one would also keep a checkpoint from being complete
		c.rollBack()
	}
	clear(s.kept)
	s.changing++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.version, s.changing = s.version+1, s.changing-1
	}
}

// Version returns a number that grows with every change to the data, and whether no change is under way.
func (db *Database) Version() (version int, isSettled bool) {
	db.snapshots.mu.Lock()
	defer db.snapshots.mu.Unlock()
	return db.snapshots.version, db.snapshots.changing == 0
}
