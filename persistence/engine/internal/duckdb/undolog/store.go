// Package undolog keeps on disk what undoes each change, within a limit.
//
// A change is one file that is a sequence of frames:
//
//	kind       1 byte: data, manifest, encrypted data or key
//	length     4 bytes, big-endian
//	checksum   8 bytes: XXH3 of the payload, seeded with the kind and the frame's offset
//	payload    an S2 block
//
// Each commit of the change adds its data, and then a manifest that says what
// the data means. Both are opaque here. The file has the change's id for its
// name only while all that it holds is known to have committed; at other times
// it is in the folder "open", under that name from the moment a commit is sealed.
// A second file, the id with ".no", says why the change cannot be undone, or
// cannot be again. An empty file beside it may give its [Worth].
//
// retention.go says which changes give way to a new one, and keys.go how the rows
// of an encrypted database stay encrypted.
package undolog

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
)

const (
	refusalSuffix = ".no"
	openDir       = layout.UnsettledUndo
)

// Store is a folder of changes. It is safe for concurrent use.
type Store struct {
	dir   string
	limit int64
	// durable is false for a database that does not outlast a power cut itself.
	durable bool
	keys    *Keys
	survey  sync.Once
	written atomic.Bool

	mu sync.Mutex
	stock
}

// Open returns the store in a folder, which is made when first written.
func Open(dir string, limit int64, durable bool, keys *Keys) *Store {
	if limit == link.SuitTheDisk {
		const least = 2 << 30
		limit = max(system.DiskSize(dir)/10, least)
	}
	return &Store{dir: dir, limit: limit, durable: durable, keys: keys, stock: stock{entries: map[op.ID]*entry{}}}
}

// Limit is how many bytes the store may hold.
func (s *Store) Limit() int64 { return s.limit }

func (s *Store) path(id op.ID) string { return filepath.Join(s.dir, string(id)) }

func (s *Store) openPath() string { return filepath.Join(s.dir, openDir, rand.Text()) }

// Refusal says why a change is not to be undone. On a full disk it may say nothing.
type Refusal struct {
	Reason   string `json:",omitempty"`
	UndoneBy op.ID  `json:",omitempty"`
}

// Refuse keeps a change from being undone. If it cannot write the reason, it drops the change.
func (s *Store) Refuse(id op.ID, refusal Refusal) {
	encoded, _ := json.Marshal(refusal)
	_ = os.MkdirAll(s.dir, 0o700)
	if err := os.WriteFile(s.path(id)+refusalSuffix, encoded, 0o600); err != nil || refusal.UndoneBy == "" {
		_ = os.Remove(s.path(id))
		s.keep(id, 0, Disposable)
	} else {
		s.devalue(id)
	}
}

// Refusal returns what [Store.Refuse] stored, if it did.
func (s *Store) Refusal(id op.ID) (refusal Refusal, refused bool) {
	encoded, err := system.ReadFile(s.path(id) + refusalSuffix)
	_ = json.Unmarshal(encoded, &refusal)
	return refusal, err == nil
}

// Sweep settles the changes that a dead engine left open. Given the manifests
// of one, settle says how many of them landed, and under which id to keep those.
func (s *Store) Sweep(settle func(manifests [][]byte) (id op.ID, landed int)) {
	for file := range disk.Abandoned(filepath.Join(s.dir, openDir)) {
		r := &Reader{file: file, keys: s.keys}
		_ = r.findManifests() // it ends wherever the engine died
		if id, landed := settle(r.Manifests); landed == 0 || file.Truncate(r.ends[landed-1]) != nil ||
			system.Rename(file.Name(), s.path(id)) != nil {
			_ = os.Remove(file.Name())
		}
		r.Close()
	}
}

func (s *Store) create() (*os.File, error) {
	file, err := disk.CreateOwn(s.openPath())
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Join(s.dir, openDir), 0o700); err == nil {
			return disk.CreateOwn(s.openPath())
		}
	}
	return file, err
}
