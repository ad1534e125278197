package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
)

const (
	intentsExtension = ".intents"
	// intentsBytes of zeros are written ahead. To sync a file that has not grown
	// takes a third of the time, and a full disk refuses no write at first.
	intentsBytes = 256 << 10
)

// intents has the writes of this daemon that may commit, until the segments do.
type intents struct {
	// writing guards current, and is held across I/O, as mu never is.
	writing sync.Mutex
	current *intentsFile

	mu sync.Mutex
	// open has each call that has declared a write, with the files that it is in.
	open map[op.ID][]*intentsFile
}

// intentsFile is locked for as long as its daemon lives.
type intentsFile struct {
	*os.File
	end int64
	// users counts its open calls, and one more while it is current.
	users int
}

// Intend notes a write that is about to commit, as the entry that is to stand
// if the daemon dies. It does not block: durable does, until that is on disk.
func (s *Store) Intend(record task.Record, request op.Request) (durable func() error) {
	if s.options.TTL == 0 || s.options.Ephemeral {
		return func() error { return nil }
	}
	in := &s.intents
	in.mu.Lock()
	defer in.mu.Unlock()
	in.open[record.ID] = slices.Clip(in.open[record.ID])
	return func() error {
		err := s.writeIntent(record.ID, appendLine(nil, new(task.NewEntry(record, request))))
		if isAbsent(err) { // the daemon's home was removed, and a private daemon serves on without one
			return nil
		}
		return err
	}
}

func (s *Store) writeIntent(id op.ID, line []byte) error {
	file, offset, err := s.reserve(id, int64(len(line)))
	if file == nil {
		return err
	}
	if _, err := file.WriteAt(line, offset); err != nil {
		return err
	}
	return system.SyncData(file.File)
}

// reserve finds the place of a call's line. It returns no file if the call has ended meanwhile.
func (s *Store) reserve(id op.ID, length int64) (file *intentsFile, offset int64, err error) {
	in := &s.intents
	in.writing.Lock()
	defer in.writing.Unlock()
	if in.current == nil || in.current.end >= intentsBytes {
		next, err := s.createIntents()
		if err != nil {
			return nil, 0, err
		}
		in.retire(next)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	file, offset = in.current, in.current.end
	if _, isOpen := in.open[id]; !isOpen {
		return nil, 0, nil
	}
	in.open[id], file.end = append(in.open[id], file), file.end+length
	file.users++
	return file, offset, nil
}

func (s *Store) createIntents() (*intentsFile, error) {
	path := filepath.Join(s.dir, fmt.Sprintf("%019d%s", time.Now().UnixNano(), intentsExtension))
	file := &intentsFile{users: 1}
	// Whoever settles orphans holds the folder's lock, and so cannot take this for one.
	err := s.locked(func() (err error) {
		if file.File, err = system.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			err = system.Lock(file.File)
		}
		return err
	})
	if err == nil {
		_, err = file.Write(make([]byte, intentsBytes))
	}
	if err == nil {
		err = errors.Join(file.Sync(), syncFiles(s.dir))
	}
	if err != nil && file.File != nil {
		file.remove()
	}
	return file, err
}

func (f *intentsFile) remove() {
	_, _ = os.Remove(f.Name()), f.Close() // what is left is an orphan with nothing to settle
}

// retire makes next the current file. Its caller holds writing.
func (in *intents) retire(next *intentsFile) {
	if in.current != nil {
		in.letGo(in.current)
	}
	in.current = next
}

func (in *intents) has(id op.ID) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	_, isOpen := in.open[id]
	return isOpen
}

// settled forgets a call whose entry is durable in a segment.
func (in *intents) settled(id op.ID) {
	in.mu.Lock()
	files := in.open[id]
	delete(in.open, id)
	in.mu.Unlock()
	for _, file := range files {
		in.letGo(file)
	}
}

func (in *intents) letGo(file *intentsFile) {
	in.mu.Lock()
	file.users--
	unused := file.users == 0
	in.mu.Unlock()
	if unused {
		file.remove()
	}
}

// settleOrphans gives an entry to each write that a dead daemon left without one.
func (s *Store) settleOrphans() error {
	var (
		paths  []string
		latest = map[op.ID]task.Entry{}
	)
	for _, path := range system.PathsIn(s.dir) {
		if filepath.Ext(path) != intentsExtension {
			continue
		}
		orphan, err := system.Open(path)
		if err != nil {
			continue
		}
		defer orphan.Close()
		if s.locked(func() error { return system.TryLock(orphan) }) != nil {
			continue
		}
		lines, err := io.ReadAll(orphan)
		if err != nil {
			return err
		}
		paths = append(paths, path)
		for line := range bytes.Lines(lines) {
			// Zeros come before a line whose neighbour was never written. A line
			// that fails its checksum was not synced, and so got no grant.
			if entry, err := parseLine(line[bytes.LastIndexByte(line, 0)+1:]); err == nil {
				latest[entry.ID] = entry
			}
		}
	}
	if err := s.settle(latest); err != nil {
		return err
	}
	for _, path := range paths {
		_ = os.Remove(path) // or else the next daemon finds them settled
	}
	return nil
}

func (s *Store) settle(orphans map[op.ID]task.Entry) error {
	if len(orphans) == 0 {
		return nil
	}
	starts := idStarts{}
	for id := range orphans {
		starts[startOf(id)] = true
	}
	err := s.search(func(c *cursor) {
		c.withExpired = true
		for entry := range c.scan(starts.areIn, func(r *row) bool { return !r.isUndo() && starts[r.id()] }) {
			delete(orphans, entry.ID)
			if len(orphans) == 0 {
				break
			}
		}
	})
	if err != nil || len(orphans) == 0 {
		return err
	}
	entries := slices.SortedFunc(maps.Values(orphans), func(a, b task.Entry) int { return a.Time.Compare(b.Time) })
	for i := range entries {
		entries[i] = entries[i].Settled(s.options.Lookup)
	}
	g, err := s.append(entries)
	if err != nil {
		return err
	}
	return syncFiles(g.calls(), s.dir)
}
