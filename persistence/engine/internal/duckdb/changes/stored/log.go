package stored

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"regexp"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/undolog"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
)

// Log is the stored changes of one instance. It is safe for concurrent use.
type Log struct {
	Store *undolog.Store
	// Opened is when this engine took over the database.
	Opened time.Time

	summaries lineFile[summary]
	lineage   *Lineage

	mu    sync.Mutex
	index index
	// absent has the changes that are missing from their database files, as of absentAt, when a
	// file was last opened.
	absent   map[op.ID]bool
	absentAt time.Time
}

// NewLog returns the log in a store. It keeps a summary of each change in a folder of its own.
func NewLog(store *undolog.Store, summaryDir string, lineage *Lineage) *Log {
	return &Log{
		Store: store, Opened: time.Now(), summaries: lineFile[summary]{dir: summaryDir}, lineage: lineage,
		index: newIndex(),
	}
}

// CheckInForce refuses a change that has been undone, or that its database lost when it was
// restored from a copy. Call it before asking [Log.Later] about the change, so that Later leaves
// out the lost changes.
func (l *Log) CheckInForce(c *Change) error {
	absent := l.absentSince(c.Sealed)
	if absent[c.ID] {
		return NotUndoable(c.ID,
			"That change is not in this file, which has been restored from a backup or a copy that lacks it.")
	}
	refusal, refused := l.Store.Refusal(c.ID)
	// The note names only the latest undo, and the file may hold an earlier one.
	if absent[refusal.UndoneBy] {
		l.indexFrom(c.ID)
		l.mu.Lock()
		defer l.mu.Unlock()
		refusal.UndoneBy = l.index.undoneBy[c.ID]
		refused = refusal.UndoneBy != ""
	}
	if refused {
		return NotUndoable(c.ID, explain(refusal))
	}
	return nil
}

// absentSince returns the changes that are missing from their files. It returns nil if no change
// made after since can be missing.
func (l *Log) absentSince(since time.Time) map[op.ID]bool {
	opened := l.lineage.lastOpened()
	if since.After(opened) {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.absentAt.Equal(opened) {
		absent := l.lineage.absent()
		if !maps.Equal(absent, l.absent) {
			l.index = newIndex()
		}
		l.absent, l.absentAt = absent, opened
	}
	return l.absent
}

// Change is a past change, read from the store.
type Change struct {
	ID op.ID
	// Undoes has the changes that it took back, the oldest first.
	Undoes []op.ID
	// Sealed is the time of its last commit.
	Sealed time.Time
	Steps  []Step

	saved Data
	close func()
}

// Data is a file that holds the records and the files' contents of steps.
type Data interface {
	Section(undolog.Section) io.Reader
}

var validID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// Load reads a change. The caller closes it.
func (l *Log) Load(id op.ID) (*Change, error) {
	if !validID.MatchString(string(id)) {
		return nil, op.Errorf(op.UnknownChange,
			"%.60q is no change id. Use the whole changeId from the result of the write.", id)
	}
	saved, err := l.Store.Read(id)
	if errors.Is(err, fs.ErrNotExist) {
		if why, refused := l.Refusal(id); refused {
			return nil, NotUndoable(id, why)
		}
		return nil, op.Errorf(op.UnknownChange, "The change %s is unknown, or has expired: "+
			"the oldest are dropped to stay within --undo-limit. Use the changeId from the result of a write to "+
			"this database.", id)
	}
	c := &Change{ID: id, saved: saved, close: saved.Close}
	if err != nil {
		return nil, c.damaged(err)
	}
	for _, encoded := range saved.Manifests {
		if err := c.addManifest(encoded); err != nil {
			saved.Close()
			return nil, c.damaged(err)
		}
	}
	return c, nil
}

func (c *Change) addManifest(encoded []byte) error {
	var m Manifest
	switch err := json.Unmarshal(encoded, &m); {
	case err != nil:
		return err
	case m.Format < 1 || m.Format > Format:
		return fmt.Errorf("it has format %d, which this version does not know", m.Format)
	case m.ID != c.ID:
		return fmt.Errorf("it is that of the change %s", m.ID)
	}
	c.Steps, c.Undoes, c.Sealed = append(c.Steps, m.Steps...), m.undone(), m.Sealed
	return nil
}

// Close closes the change's file. Its steps can still be used.
func (c *Change) Close() { c.close() }

// Read calls use for each record of a set. The record's bytes are valid only during that call.
func (c *Change) Read(set *RowSet, use func(Record) error) error {
	records := cmp.Or(set.In, c.saved).Section(set.Section)
	return c.Explain(readRecords(records, set.Section.End-set.Section.Start, use))
}

// Content reads what a file held.
func (c *Change) Content(file FileState) io.Reader {
	return cmp.Or(file.In, c.saved).Section(file.Saved)
}

// Explain turns an error in reading the change's data into one for a client.
func (c *Change) Explain(err error) error {
	if errors.Is(err, undolog.ErrDamaged) || errors.Is(err, rowcode.ErrMisfit) {
		return c.damaged(err)
	}
	return err
}

func (c *Change) damaged(cause error) error {
	return op.Errorf(op.UndoDamaged,
		"The undo file of the change %s cannot be used: %v. Nothing was changed.", c.ID, cause)
}

// Refusal says why a change cannot be undone, if the store has a note of that.
func (l *Log) Refusal(id op.ID) (why string, refused bool) {
	refusal, refused := l.Store.Refusal(id)
	return explain(refusal), refused
}

func explain(refusal undolog.Refusal) string {
	if refusal.UndoneBy != "" {
		return fmt.Sprintf("It has already been undone, by the change %s.", refusal.UndoneBy)
	}
	return cmp.Or(refusal.Reason, "It has already been undone, or never could be.")
}

// NotUndoable is the error of undoing a change that cannot be.
func NotUndoable(id op.ID, why string) error {
	return op.Errorf(op.NotUndoable, "The change %s cannot be undone. %s", id, why)
}

// Landed returns what a call of a dead engine had written as of its last successful commit, or nil.
// after is a time before the commit in doubt began. known is false if nobody can tell.
type Landed func(call op.ID, after time.Time) (w *op.Write, known bool)

// Sweep settles the changes that the last engine left unfinished.
func (l *Log) Sweep(landed Landed) {
	l.Store.Sweep(func(manifests [][]byte) (op.ID, int) { return l.settle(manifests, landed) })
}

// settle returns how many of the commits that a dead engine had sealed succeeded.
func (l *Log) settle(manifests [][]byte, landed Landed) (id op.ID, commits int) {
	var last Manifest
	if len(manifests) == 0 || json.Unmarshal(manifests[len(manifests)-1], &last) != nil {
		return "", 0
	}
	switch w, known := landed(last.ID, last.Sealed); {
	case !known:
		l.Store.Refuse(last.ID,
			undolog.Refusal{Reason: "The engine died as it committed, and it is not known whether it did."})
		for _, undone := range last.undone() {
			l.Store.Refuse(undone, undolog.Refusal{
				Reason: "The engine died as it committed an undo of it, and it is not known whether it did."})
		}
		return "", 0
	case w == nil || len(w.Changes) < last.Changes:
		// A call stops at a commit that fails, so all earlier ones succeeded.
		return last.ID, len(manifests) - 1
	case !w.Undoable:
		l.Store.Refuse(last.ID, undolog.Refusal{Reason: w.WhyNot})
		return "", 0
	}
	for _, undone := range last.undone() {
		l.Store.Refuse(undone, undolog.Refusal{UndoneBy: last.ID})
	}
	l.summaries.append(summary{last.ID, last.undone(), marksOf(last.Steps, false)})
	return last.ID, len(manifests)
}
