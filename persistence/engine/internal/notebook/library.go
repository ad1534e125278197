// Package notebook brings notes to the calls that need them, on any back end.
// It finds those on a subject, says which are stale, and knows which each client has had.
package notebook

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/sent"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/notes"
)

// Library is the folders of notes that an engine has read. It is safe for concurrent use.
type Library struct {
	shelves sync.Map // notes.Folder → *shelf
	sent    sent.Log[*entry]
	// definitions counts the commits that have changed one. It starts at 1.
	definitions atomic.Int64
}

// NewLibrary starts to read the daemon's own folder, so that a call need not wait for thousands of files.
func NewLibrary(config link.Config) *Library {
	l := &Library{sent: sent.Log[*entry]{Dir: config.NotesSentDir}}
	l.definitions.Store(1)
	if config.NotesDir != "" {
		go l.shelf(notes.Folder(config.NotesDir)).read(true)
	}
	return l
}

// Committed is told of each write, which may be nil, once it has committed.
func (l *Library) Committed(write *op.Write) {
	if redefined(write) != nil {
		l.definitions.Add(1)
	}
}

// redefined returns the names, in lower case and without their schemas, of what a write makes, alters or drops.
func redefined(write *op.Write) (names []string) {
	if write == nil {
		return nil
	}
	for _, change := range write.Changes {
		if slices.Contains([]op.Verb{op.Create, op.Replace, op.Alter, op.Drop}, change.Action) {
			name := notes.SplitName(strings.ToLower(change.Table))
			names = append(names, name[len(name)-1])
		}
	}
	return names
}

func (l *Library) shelf(folder notes.Folder) *shelf {
	found, ok := l.shelves.Load(folder)
	if !ok {
		found, _ = l.shelves.LoadOrStore(folder, &shelf{folder: folder})
	}
	return found.(*shelf)
}

// shelf is one folder as it was last read.
type shelf struct {
	folder notes.Folder

	mu    sync.Mutex
	index *index
	// info is that of the folder before it was read, or nil if there was none.
	info fs.FileInfo
	// due is when its files are next looked at, even if the folder shows no change.
	due time.Time
}

// read returns the folder's notes. A file that is edited in place leaves no mark on the folder.
// Unless exact is set, such edits are looked for only so often that it takes 1% of the time.
func (s *shelf) read(exact bool) *index {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, _ := os.Stat(string(s.folder))
	isSame := info == nil && s.info == nil
	if info != nil && s.info != nil {
		isSame = info.ModTime().Equal(s.info.ModTime()) && time.Now().Before(s.due)
	}
	if s.index != nil && isSame && !exact {
		return s.index
	}
	var earlier *notes.Contents
	if s.index != nil {
		earlier = s.index.Contents
	}
	start := time.Now()
	if contents := s.folder.Read(earlier); contents != earlier {
		s.index = newIndex(s.folder, contents)
	}
	s.info, s.due = info, time.Now().Add(min(100*time.Since(start), 2*time.Second))
	return s.index
}

// index is a folder's notes by their subjects. It never changes.
type index struct {
	*notes.Contents
	// all has the entries in the order in which they are shown.
	all []*entry
	// onDatabase and onFiles are those of that kind, and byTable has the others by a table's name in lower case.
	onDatabase, onFiles []*entry
	byTable             map[string][]*entry
}

// entry is a note with its subject taken apart.
type entry struct {
	*notes.Note
	// file is a real path, and name the parts of a table's or a column's name. At most one is set.
	file string
	name []string
	// place is its index in [index.all].
	place int
	// version is what a client has had of it, and changes with an edit.
	version string
	// boundAt is the value of [Library.definitions] when its column was last seen to exist.
	boundAt atomic.Int64
}

// Version implements [sent.Item].
func (e *entry) Version() string { return e.version }

func newIndex(folder notes.Folder, contents *notes.Contents) *index {
	x := &index{Contents: contents, byTable: map[string][]*entry{}}
	for _, n := range slices.Backward(contents.Notes) {
		e := &entry{Note: n, file: n.File(folder), version: sent.Digest(n.ID, n.About, n.SQL, n.Text)}
		if n.About != "" && e.file == "" {
			e.name = notes.SplitName(n.About)
		}
		x.all = append(x.all, e)
	}
	// Where not all fit, a person's word comes first, then the wider subject, and then the newer note.
	slices.SortStableFunc(x.all, func(a, b *entry) int { return a.rank() - b.rank() })
	for i, e := range x.all {
		e.place = i
		switch {
		case e.file != "":
			x.onFiles = append(x.onFiles, e)
		case e.name == nil:
			x.onDatabase = append(x.onDatabase, e)
		}
		// Only the database knows whether a.b is a table or a column, so it is listed as both.
		for _, table := range slices.Compact(slices.Clone(e.name[max(len(e.name)-2, 0):])) {
			x.byTable[strings.ToLower(table)] = append(x.byTable[strings.ToLower(table)], e)
		}
	}
	return x
}

func (e *entry) rank() int {
	rank := min(len(e.name), 9)
	if e.file != "" {
		rank = 1
	}
	if !e.Confirmed {
		rank += 10
	}
	return rank
}
