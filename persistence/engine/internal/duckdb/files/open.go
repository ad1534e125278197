package files

import (
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/system"
)

// Database is a database file that DuckDB has attached.
type Database struct {
	Name, Path string
	ReadOnly   bool
}

// Open is the database files of an instance. It is safe for concurrent use.
type Open struct {
	stateDir string

	mu sync.Mutex
	// held maps real paths to files, and sorted lists the files in the order of those paths.
	held   map[string]*Held
	sorted atomic.Pointer[[]*Held]
	// reserved counts the running calls that attach each file, which Refresh
	// cannot see until they commit.
	reserved map[string]int
}

// NewOpen returns an empty set, which also protects the state folder.
func NewOpen(stateDir string) *Open { return &Open{stateDir: stateDir, reserved: map[string]int{}} }

// Reserve counts a file as open until release is called.
func (o *Open) Reserve(path string) (release func()) {
	path = layout.RealPath(path)
	count := func(change int) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.reserved[path] += change
		if o.reserved[path] == 0 {
			delete(o.reserved, path)
		}
	}
	count(+1)
	return func() { count(-1) }
}

// Refresh updates the set to the databases that list returns.
func (o *Open) Refresh(list func() ([]Database, error)) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	attached, err := list()
	if err != nil {
		return err
	}
	before := o.held
	o.held = map[string]*Held{}
	for _, database := range attached {
		database.Path = layout.RealPath(database.Path)
		if file, ok := before[database.Path]; ok && file.Database == database {
			o.held[database.Path] = file
			delete(before, database.Path)
		} else if file := Hold(database); file != nil {
			o.held[database.Path] = file
		}
	}
	o.sorted.Store(new(slices.SortedFunc(maps.Values(o.held),
		func(a, b *Held) int { return strings.Compare(a.Path, b.Path) })))
	for _, file := range before {
		file.Close()
	}
	for _, file := range o.held {
		system.KeepDatabaseLocked(file.file, file.ReadOnly)
	}
	return nil
}

// Held returns the files in the order in which to lock them. The caller must not change the list.
func (o *Open) Held() []*Held {
	if sorted := o.sorted.Load(); sorted != nil {
		return *sorted
	}
	return nil
}

// Has reports whether path is one of the files.
func (o *Open) Has(path string) bool { return slices.Contains(o.paths(), layout.RealPath(path)) }

// Owns reports whether a real path is one of the files, by any name, or its log.
func (o *Open) Owns(path string) bool {
	info, err := os.Stat(path)
	return slices.ContainsFunc(o.Held(), func(file *Held) bool {
		return (err == nil && os.SameFile(info, file.opened)) || isLogOf(file.Path, path)
	})
}

// isLogOf reports whether path is a database's log. It ignores letter case, as a file system may, and
// allows the further endings that DuckDB adds during a checkpoint.
func isLogOf(database, path string) bool {
	return strings.HasPrefix(strings.ToLower(path)+".", strings.ToLower(database)+".wal.")
}

func (o *Open) paths() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.AppendSeq(slices.Collect(maps.Keys(o.reserved)), maps.Keys(o.held))
}
