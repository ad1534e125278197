// Package races finds the conflicts between transactions that DuckDB misses.
//
// DuckDB lets two transactions both commit when one drops, replaces or rewrites a table
// that the other writes, or deletes a row that the other updates. The work of one is then
// lost unseen, and what the other saved for its undo is out of date. Here each transaction
// leaves a [Footprint], and the second of two that clash is refused its commit.
//
// Rows are told apart by their rowids. A checkpoint renumbers rows only when no
// transaction has written and none is older than the last commit, so two
// transactions that overlap see the same numbers.
package races

import (
	"slices"
	"sync"
)

// Gate compares the footprints of transactions that overlap. Its zero value is ready for concurrent use.
type Gate struct {
	mu    sync.Mutex
	clock uint64
	open  []*Footprint
	// commits has the commits that are under way, and those that an open transaction may still
	// conflict with.
	commits []*Footprint
}

// Footprint is what one transaction has written. It does not change after [Gate.Enter].
type Footprint struct {
	// ended is 0 until it has committed.
	began, ended uint64
	objects      map[string]*Touch
	// allowed has the updates of the same rows that [Gate.Beside] has told of.
	allowed []*Touch
}

// Touch is what a transaction did to one table, or to one schema by writing in it.
type Touch struct {
	// Name is how an error names it.
	Name string
	// Altered is set if the object's name or columns changed. Erased is set if it was dropped, or
	// replaced by a copy of what the transaction saw.
	Altered, Erased  bool
	Updated, Removed Rows
	// Columns has the numbers of the updated columns, or is nil if they are not known.
	Columns []int
}

// Touch notes a write to the object that has a key.
func (f *Footprint) Touch(key string) *Touch {
	if f.objects[key] == nil {
		f.objects[key] = &Touch{}
	}
	return f.objects[key]
}

// Rename makes writes under an object's new key count against its old key, by which other
// transactions know it.
func (f *Footprint) Rename(from, to string) {
	if f.objects[to] == nil {
		f.objects[to] = f.objects[from]
	} else if f.objects[to] != f.objects[from] {
		f.objects[from].Erased = true // its later writes cannot be told from those to the other
	}
}

// Begin must come before a transaction begins.
func (g *Gate) Begin() *Footprint {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := &Footprint{began: g.clock, objects: map[string]*Touch{}}
	g.open = append(g.open, f)
	return f
}

// overlaps reports whether a commit is one that f may not have seen.
func (f *Footprint) overlaps(commit *Footprint) bool {
	return commit.ended == 0 || commit.ended > f.began
}

// Beside finds concurrent commits that updated other columns of the rows that f updated, and
// returns those columns by the key of each table. DuckDB keeps both updates, so [Gate.Enter] then
// lets f pass those commits. The caller must allow for them in what it saves.
func (g *Gate) Beside(f *Footprint) map[string][]int {
	g.mu.Lock()
	defer g.mu.Unlock()
	columns := map[string][]int{}
	for _, commit := range g.commits {
		for key, theirs := range commit.objects {
			ours := f.objects[key]
			if ours != nil && f.overlaps(commit) && ours.Updated.meets(theirs.Updated) &&
				disjoint(ours.Columns, theirs.Columns) {
				columns[key], f.allowed = append(columns[key], theirs.Columns...), append(f.allowed, theirs)
			}
		}
	}
	return columns
}

func disjoint(a, b []int) bool {
	return a != nil && b != nil && !slices.ContainsFunc(a, func(n int) bool { return slices.Contains(b, n) })
}

// Conflict is the error of a transaction that must not commit.
type Conflict struct {
	// Name is that of the object, and What says what the other transaction did to it.
	Name, What string
}

func (c *Conflict) Error() string {
	return "another call " + c.What + " " + c.Name + " while this one ran"
}

// Enter comes before a commit. Its error is a [*Conflict].
func (g *Gate) Enter(f *Footprint) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, commit := range g.commits {
		if !f.overlaps(commit) {
			continue
		}
		for key, theirs := range commit.objects {
			if ours := f.objects[key]; ours != nil {
				if what := f.clash(ours, theirs); what != "" {
					return &Conflict{ours.Name, what}
				}
			}
		}
	}
	g.commits = append(g.commits, f)
	return nil
}

// clash describes how an earlier commit conflicts with f, or returns "".
func (f *Footprint) clash(ours, theirs *Touch) string {
	switch {
	case theirs.Erased || theirs.Altered:
		return "dropped, replaced or altered"
	case ours.Erased:
		return "wrote to"
	case theirs.Removed.meets(ours.Updated), theirs.Updated.meets(ours.Removed),
		theirs.Updated.meets(ours.Updated) && !slices.Contains(f.allowed, theirs):
		return "wrote some of the same rows of"
	}
	return ""
}

// Leave comes after the end of a transaction.
func (g *Gate) Leave(f *Footprint, committed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.clock++
	f.ended = g.clock
	g.open = slices.DeleteFunc(g.open, func(other *Footprint) bool { return other == f })
	if !committed {
		g.commits = slices.DeleteFunc(g.commits, func(other *Footprint) bool { return other == f })
	}
	// The first open transaction is the oldest, so a commit that it has seen has been seen by all.
	for len(g.commits) > 0 && (len(g.open) == 0 || !g.open[0].overlaps(g.commits[0])) {
		g.commits[0], g.commits = nil, g.commits[1:]
	}
}
