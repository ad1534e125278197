package changes

import (
	"fmt"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/duckherd/duckherd/actors/task"
)

// races finds two conflicts that DuckDB misses, in which one transaction's work
// is lost in silence: another deletes a row that it updates, or drops a table
// that it writes. If either is an undo, the second to commit fails.
type races struct {
	mu    sync.Mutex
	clock uint64
	open  []*footprint
	// commits has those under way, and those that an open transaction may clash with.
	commits []*footprint
}

// footprint is what one transaction has written.
type footprint struct {
	isUndo bool
	// ended is 0 until it has committed.
	began, ended uint64
	tables       map[string]*touch
}

// touch is what was done to one table. Only an undo notes what it removed or dropped.
type touch struct {
	name             string
	dropped          bool
	updated, removed rowKeys
}

func (f *footprint) touch(p path, name string) *touch {
	if f.tables[p.key()] == nil {
		f.tables[p.key()] = &touch{name: name}
	}
	return f.tables[p.key()]
}

// rowKeys is a set of rows by value, which stands for all rows once they are many.
type rowKeys struct {
	keys map[uint64]bool
	all  bool
}

func (k *rowKeys) add(row []byte) {
	const many = 10_000
	switch {
	case k.all:
	case len(k.keys) == many:
		*k = rowKeys{all: true}
	case k.keys == nil:
		k.keys = map[uint64]bool{xxh3.Hash(row): true}
	default:
		k.keys[xxh3.Hash(row)] = true
	}
}

func (k rowKeys) meets(other rowKeys) bool {
	for key := range k.keys {
		if other.all || other.keys[key] {
			return true
		}
	}
	return k.all && (other.all || len(other.keys) > 0)
}

func (r *races) begin(isUndo bool) *footprint {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := &footprint{isUndo: isUndo, began: r.clock, tables: map[string]*touch{}}
	r.open = append(r.open, f)
	return f
}

// overlaps reports whether a commit is one that f may not have seen, and that could matter to it.
func (f *footprint) overlaps(commit *footprint) bool {
	return (f.isUndo || commit.isUndo) && (commit.ended == 0 || commit.ended > f.began)
}

// enter comes before a commit.
func (r *races) enter(f *footprint) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, commit := range r.commits {
		if !f.overlaps(commit) {
			continue
		}
		for key, ours := range f.tables {
			theirs := commit.tables[key]
			clash := theirs != nil && (ours.dropped || theirs.dropped || ours.removed.meets(theirs.updated) || theirs.removed.meets(ours.updated))
			if !clash {
				continue
			}
			if f.isUndo {
				return conflict(ours.name, "another call wrote to it during the undo")
			}
			return &task.Mistake{Type: "TransactionException",
				Message: fmt.Sprintf("Transaction conflict: an undo has removed what this call wrote to in %s. Send it again.", ours.name)}
		}
	}
	r.commits = append(r.commits, f)
	return nil
}

// leave comes after the end of a transaction.
func (r *races) leave(f *footprint, committed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clock++
	f.ended = r.clock
	r.open = slices.DeleteFunc(r.open, func(other *footprint) bool { return other == f })
	r.commits = slices.DeleteFunc(r.commits, func(commit *footprint) bool {
		matters := commit.ended == 0 || slices.ContainsFunc(r.open, func(open *footprint) bool { return open.overlaps(commit) })
		return !matters || (commit == f && !committed)
	})
}
