// Package undolog keeps on disk what undoes each change, within a limit.
//
// A change is one file that is a sequence of frames:
//
//	kind       1 byte: data or manifest
//	length     4 bytes, big-endian
//	checksum   8 bytes: XXH3 of the payload, seeded with the kind and the frame's offset
//	payload    an S2 block
//
// Each commit of the change adds its data, and then a manifest that says what
// the data means. Both are opaque here. The file has the change's id for its
// name only while all that it holds is known to have committed; at other times
// it is in the folder "open", under that name from the moment a commit is sealed.
// A second file, the id with ".no", says why the change cannot be undone, or
// cannot be again.
package undolog

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/files"
	"github.com/duckherd/duckherd/persistence/link"
)

const (
	// MaxChanges is the most changes that a store keeps, however small they are.
	MaxChanges = 100_000

	refusalSuffix = ".no"
	openDir       = link.UnsettledUndoDir
)

// Store is a folder of changes. It is safe for concurrent use.
type Store struct {
	dir   string
	limit int64
	// durable is false for a database that does not outlast a power cut itself.
	durable bool
	survey  sync.Once
	written atomic.Bool

	mu sync.Mutex
	// order has the oldest change first. Until surveyed it has only our own.
	order    []task.ID
	sizes    map[task.ID]int64
	total    int64
	surveyed bool
}

// Open returns the store in a folder, which is made when first written.
func Open(dir string, limit int64, durable bool) *Store {
	return &Store{dir: dir, limit: limit, durable: durable, sizes: map[task.ID]int64{}}
}

// Limit is how many bytes the store may hold.
func (s *Store) Limit() int64 { return s.limit }

func (s *Store) path(id task.ID) string { return filepath.Join(s.dir, string(id)) }

func (s *Store) openPath() string { return filepath.Join(s.dir, openDir, rand.Text()) }

// Refusal says why a change is not to be undone. On a full disk it may say nothing.
type Refusal struct {
	Reason   string  `json:",omitempty"`
	UndoneBy task.ID `json:",omitempty"`
}

// Refuse keeps a change from being undone. Failing all else, it drops the change.
func (s *Store) Refuse(id task.ID, refusal Refusal) {
	encoded, _ := json.Marshal(refusal)
	_ = os.MkdirAll(s.dir, 0o700)
	if err := os.WriteFile(s.path(id)+refusalSuffix, encoded, 0o600); err != nil || refusal.UndoneBy == "" {
		_ = os.Remove(s.path(id))
		s.keep(id, 0)
	}
}

// Refusal returns what [Store.Refuse] stored, if it did.
func (s *Store) Refusal(id task.ID) (refusal Refusal, refused bool) {
	encoded, err := os.ReadFile(s.path(id) + refusalSuffix)
	_ = json.Unmarshal(encoded, &refusal)
	return refusal, err == nil
}

// After returns the changes that committed after one, in order.
func (s *Store) After(id task.ID) []task.ID {
	s.survey.Do(s.takeStock)
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.Index(s.order, id); at >= 0 {
		return slices.Clone(s.order[at+1:])
	}
	return nil
}

// keep counts a committed change, and drops the oldest that no longer fit.
func (s *Store) keep(id task.ID, size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.sizes[id]; !known {
		s.order = append(s.order, id)
	}
	s.total += size - s.sizes[id]
	s.sizes[id] = size
	s.trim()
}

func (s *Store) trim() {
	for s.surveyed && s.limit > 0 && len(s.order) > 1 && (s.total > s.limit || len(s.order) > MaxChanges) {
		oldest := s.order[0]
		_ = os.Remove(s.path(oldest))
		_ = os.Remove(s.path(oldest) + refusalSuffix)
		s.order, s.total = s.order[1:], s.total-s.sizes[oldest]
		delete(s.sizes, oldest)
	}
}

// takeStock counts what earlier engines left. That takes a moment in a full
// store, so no write waits for it.
func (s *Store) takeStock() {
	var found []fs.FileInfo
	entries, _ := os.ReadDir(s.dir) // a folder that cannot be read cannot be written either
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !info.IsDir() {
			found = append(found, info)
		}
	}
	slices.SortFunc(found, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })

	s.mu.Lock()
	defer s.mu.Unlock()
	var older []task.ID
	for _, info := range found {
		name, isRefusal := strings.CutSuffix(info.Name(), refusalSuffix)
		id := task.ID(name)
		if _, known := s.sizes[id]; !known {
			older, s.sizes[id] = append(older, id), 0
		}
		if !isRefusal && s.sizes[id] == 0 {
			s.sizes[id], s.total = info.Size(), s.total+info.Size()
		}
	}
	s.order, s.surveyed = append(older, s.order...), true
	s.trim()
}

// Sweep settles the changes that a dead engine left open. Given the manifests
// of one, settle says how many of them landed, and under which id to keep those.
func (s *Store) Sweep(settle func(manifests [][]byte) (id task.ID, landed int)) {
	for file := range files.Abandoned(filepath.Join(s.dir, openDir)) {
		r := &Reader{file: file}
		_ = r.findManifests(0) // it ends wherever the engine died
		if id, landed := settle(r.Manifests); landed == 0 || file.Truncate(r.ends[landed-1]) != nil || os.Rename(file.Name(), s.path(id)) != nil {
			_ = os.Remove(file.Name())
		}
		r.Close()
	}
}

// CreateTemp returns a file that has no name, and so goes when it is closed.
func (s *Store) CreateTemp() (*os.File, error) {
	file, err := s.create()
	if err == nil {
		_ = os.Remove(file.Name())
	}
	return file, err
}

func (s *Store) create() (*os.File, error) {
	file, err := files.CreateOwn(s.openPath())
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Join(s.dir, openDir), 0o700); err == nil {
			return files.CreateOwn(s.openPath())
		}
	}
	return file, err
}
