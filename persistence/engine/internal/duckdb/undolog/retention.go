package undolog

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/op"
)

const (
	// Retention is how long a change stays [Protected].
	Retention = 24 * time.Hour
	// maxChanges is the most changes of one worth that are kept, however small they
	// are. Protected changes are not counted.
	maxChanges = 100_000
)

// Worth decides which changes are dropped to make room: the least worth first,
// and of those the oldest.
type Worth int

const (
	// Disposable is a write to herd_scratch, or a note that a change cannot be undone.
	Disposable Worth = iota
	// Ordinary is a change that holds no rows which the database has lost.
	Ordinary
	// Protected is a change that can bring back what was lost. It is never dropped.
	Protected
)

// worthSuffixes name the empty file that gives a change its worth. A change that has
// none is protected, so a crash errs on the safe side.
var worthSuffixes = [Protected]string{Disposable: ".scratch", Ordinary: ".adds"}

// WorthOf returns the worth of what undoes a write.
func WorthOf(w *op.Write) Worth {
	switch {
	case op.InScratch(w.Changes):
		return Disposable
	case w.Loses():
		return Protected
	}
	return Ordinary
}

// Terms say how a change is to be kept.
type Terms struct {
	Worth Worth
	// Undoes has the changes that it takes back, which then need no protection.
	Undoes []op.ID
	// Databases are the files of those that it wrote to.
	Databases []string
}

// entry is one committed change.
type entry struct {
	id op.ID
	// number is its place in the order of commits. Those of earlier engines are negative.
	number    int
	size      int64
	worth     Worth
	committed time.Time
}

// queue is some entries in the order of their commits, and their size.
type queue struct {
	entries []*entry
	size    int64
}

func (q *queue) find(e *entry) int {
	at, _ := slices.BinarySearchFunc(q.entries, e, func(a, b *entry) int { return cmp.Compare(a.number, b.number) })
	return at
}

func (q *queue) add(e *entry) {
	q.entries, q.size = slices.Insert(q.entries, q.find(e), e), q.size+e.size
}

func (q *queue) remove(e *entry) {
	q.size -= e.size
	if at := q.find(e); at == 0 { // the usual case needs no copying
		q.entries = q.entries[1:]
	} else {
		q.entries = slices.Delete(q.entries, at, at+1)
	}
}

// stock is the index of a store's changes. Until the folder has been surveyed it has only this
// engine's.
type stock struct {
	entries  map[op.ID]*entry
	all      queue
	byWorth  [Protected + 1]queue
	commits  int
	surveyed bool
	// claimed is the room that protected changes hold between their seal and their commit.
	claimed int64
}

// After returns the changes that committed after one, in order.
func (s *Store) After(id op.ID) (later []op.ID) {
	s.survey.Do(s.takeStock)
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[id]; e != nil {
		for _, e := range s.all.entries[s.all.find(e)+1:] {
			later = append(later, e.id)
		}
	}
	return later
}

// claim is the room that a sealed change may count on.
type claim struct {
	worth Worth
	size  int64
}

// claimRoom reserves room for a change. It fails unless the change fits beside those that it may
// not evict.
func (s *Store) claimRoom(id op.ID, size int64, terms Terms) (claim, error) {
	// The survey takes a moment in a full store, and a small write does not wait for it.
	const small = 10_000
	if size > s.limit/small {
		s.survey.Do(s.takeStock)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expire()
	taken, holder := s.byWorth[Protected].size+s.claimed, "what can bring back rows lost in the last 24 hours"
	if terms.Worth == Disposable {
		taken, holder = taken+s.byWorth[Ordinary].size, "what undoes writes outside herd_scratch"
	}
	for _, replaced := range append([]op.ID{id}, terms.Undoes...) {
		if e := s.entries[replaced]; e != nil && e.worth == Protected {
			taken -= e.size
		}
	}
	if taken+size > s.limit {
		return claim{}, fmt.Errorf("it takes %s, and %s of --undo-limit (%s) hold %s",
			humanize.IBytes(uint64(size)), humanize.IBytes(uint64(taken)), humanize.IBytes(uint64(s.limit)), holder)
	}
	if terms.Worth != Protected {
		return claim{worth: terms.Worth}, nil
	}
	if e := s.entries[id]; e != nil { // an earlier commit of its script only added
		s.setWorth(e, Protected)
	}
	s.claimed += size
	return claim{Protected, size}, nil
}

// release gives back a claim, whose change has been kept or rolled back.
func (s *Store) release(c *claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.claimed -= c.size
	*c = claim{}
	s.trim()
}

// keep adds a committed change to the index, or updates it after a further commit.
func (s *Store) keep(id op.ID, size int64, worth Worth) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[id]
	if e == nil {
		s.commits++
		e = &entry{id: id, number: s.commits, worth: Protected}
	} else {
		s.remove(e)
	}
	e.size, e.committed = size, time.Now()
	s.add(e)
	s.setWorth(e, worth)
}

// devalue ends the protection of a change that has been undone.
func (s *Store) devalue(id op.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[id]; e != nil && e.worth == Protected {
		s.setWorth(e, Ordinary)
	}
}

func (s *Store) add(e *entry) {
	s.entries[e.id] = e
	s.all.add(e)
	s.byWorth[e.worth].add(e)
}

func (s *Store) remove(e *entry) {
	delete(s.entries, e.id)
	s.all.remove(e)
	s.byWorth[e.worth].remove(e)
}

// setWorth changes an entry's worth, and records it on disk for later engines. If that fails, they
// protect the change for a day.
func (s *Store) setWorth(e *entry, worth Worth) {
	if worth == e.worth {
		return
	}
	if e.worth != Protected {
		_ = os.Remove(s.path(e.id) + worthSuffixes[e.worth])
	}
	if worth != Protected {
		_ = os.WriteFile(s.path(e.id)+worthSuffixes[worth], nil, 0o600)
	}
	s.move(e, worth)
}

func (s *Store) move(e *entry, worth Worth) {
	s.byWorth[e.worth].remove(e)
	e.worth = worth
	s.byWorth[worth].add(e)
}

// expire ends the protection of the changes that have had their time.
func (s *Store) expire() {
	protected := &s.byWorth[Protected]
	for len(protected.entries) > 0 && time.Since(protected.entries[0].committed) > Retention {
		s.move(protected.entries[0], Ordinary)
	}
}

// trim drops the changes that no longer fit.
func (s *Store) trim() {
	if !s.surveyed || s.limit == 0 {
		return
	}
	s.expire()
	for _, worth := range []Worth{Disposable, Ordinary} {
		q := &s.byWorth[worth]
		for len(q.entries) > 0 && (s.all.size > s.limit || len(q.entries) > maxChanges) {
			oldest := q.entries[0]
			s.remove(oldest)
			for _, suffix := range []string{"", refusalSuffix, worthSuffixes[worth]} {
				_ = os.Remove(s.path(oldest.id) + suffix)
			}
		}
	}
}

// takeStock counts what earlier engines left.
func (s *Store) takeStock() {
	found := s.readEntries()
	s.mu.Lock()
	defer s.mu.Unlock()
	found = slices.DeleteFunc(found, func(e *entry) bool { return s.entries[e.id] != nil })
	for i, e := range found {
		e.number = i - len(found)
		s.add(e)
	}
	s.surveyed = true
	s.trim()
}

// readEntries returns the changes in the folder, oldest first.
func (s *Store) readEntries() []*entry {
	var found []*entry
	files, _ := os.ReadDir(s.dir) // a folder that cannot be read cannot be written either
	// The names are sorted, so the files of one change are together, and its data is first.
	for _, file := range slices.DeleteFunc(files, fs.DirEntry.IsDir) {
		suffix := filepath.Ext(file.Name())
		id := op.ID(strings.TrimSuffix(file.Name(), suffix))
		if len(found) == 0 || found[len(found)-1].id != id {
			info, err := file.Info()
			if err != nil {
				continue
			}
			found = append(found, &entry{id: id, size: info.Size(), worth: Protected, committed: info.ModTime()})
		}
		e := found[len(found)-1]
		if worth := slices.Index(worthSuffixes[:], suffix); worth >= 0 {
			e.worth = Worth(worth)
		} else if suffix == refusalSuffix {
			e.worth = min(e.worth, Ordinary)
		}
	}
	slices.SortFunc(found, func(a, b *entry) int { return a.committed.Compare(b.committed) })
	return found
}
