// Package kept stores whole results, so that they can be paged, exported and drawn later. Values are
// stored in the layout of DuckDB's vectors, so a page is exact for every type, and storing is about as
// fast as copying memory.
//
// Each file is encrypted with a key derived from its result's id, so it is useless without the id.
package kept

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
)

// The endings of the store's files. The last two are empty markers, which say why a result has gone.
const (
	ofRows, ofExport = ".rows", ".export"
	expired, dropped = ".expired", ".dropped"
)

// Store holds one database's kept results, and the handles of its exports. A file's modification time
// is when it expires. It is safe for concurrent use.
type Store struct {
	dir, drafts string
	limit       int64
	ttl         time.Duration

	tidying sync.Mutex
}

// Open returns an engine's store, and removes the drafts that the last engine left.
func Open(config link.Config) *Store {
	s := &Store{
		dir: config.ResultsDir, drafts: filepath.Join(config.WorkDir, "drafts"), limit: config.ResultsLimit,
		ttl: config.ResultsTTL,
	}
	_ = os.RemoveAll(s.drafts) // if this fails, they go with the daemon's work folder
	go s.tidy("")
	return s
}

// Draft returns a new temporary file with a random name. The caller closes and removes it.
func (s *Store) Draft() (*os.File, error) {
	if err := os.MkdirAll(s.drafts, 0o700); err != nil {
		return nil, err
	}
	return system.OpenFile(filepath.Join(s.drafts, string(op.NewID())), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
}

// path returns a result's path without its ending. It uses a hash, since the id is the file's key.
func (s *Store) path(id op.ID) string {
	return filepath.Join(s.dir, hex.EncodeToString(digest("name", string(id))[:16]))
}

// Keep stores all the rows of a table, and returns them open.
func (s *Store) Keep(owner identity.Principal, zone Zone, table encode.Table) (*Result, error) {
	packer, columns := table.Pack()
	return s.add(ofRows, Head{Owner: owner, Columns: columns, Zone: zone}, func(w *writer) error {
		for w.size <= s.limit {
			block, err := packer.Next()
			if err != nil || block.Rows == 0 {
				return err
			}
			if err := w.block(block); err != nil {
				return unwritable(err)
			}
		}
		return nil
	})
}

// NoteExport returns a handle to a file that has been exported.
func (s *Store) NoteExport(owner identity.Principal, export Export) (op.ID, error) {
	r, err := s.add(ofExport, Head{Owner: owner, Export: &export}, func(*writer) error { return nil })
	if err != nil {
		return "", err
	}
	r.Close()
	return r.ID, nil
}

func (s *Store) add(ending string, head Head, fill func(*writer) error) (_ *Result, err error) {
	file, err := s.Draft()
	if err != nil {
		return nil, unwritable(err)
	}
	defer func() {
		if err != nil {
			_ = errors.Join(file.Close(), os.Remove(file.Name()))
		}
	}()
	id := op.NewID()
	w := newWriter(file, id, head.Owner)
	if err := fill(w); err != nil {
		return nil, err
	}
	if err := w.finish(head); err != nil {
		return nil, unwritable(err)
	}
	if ending == ofRows && w.size > s.limit {
		return nil, op.Errorf("ResultTooLarge",
			"The result was not kept: its first %s rows already take more than --results-limit, which is %s. "+
				"Select less, or use export.",
			humanize.Comma(w.rows), humanize.IBytes(uint64(s.limit)))
	}
	path := s.path(id) + ending
	if err := errors.Join(os.MkdirAll(s.dir, 0o700), expireIn(file.Name(), s.ttl),
		system.Rename(file.Name(), path)); err != nil {
		return nil, unwritable(err)
	}
	s.tidy(path)
	return read(file, id)
}

// Forget removes a result whose id was never returned to a client.
func (s *Store) Forget(id op.ID) { _ = os.Remove(s.path(id) + ofRows) } // if this fails, it expires

// Result opens a kept result. Another user's result is reported as unknown.
func (s *Store) Result(caller identity.Principal, id op.ID) (*Result, error) {
	return s.open(caller, id, ofRows, "kept result",
		"Run the query with keep: true, and pass the resultId of its answer.")
}

// Export returns the file that a handle stands for.
func (s *Store) Export(caller identity.Principal, id op.ID) (Export, error) {
	r, err := s.open(caller, id, ofExport, "link to an export", "Export the rows again for a new link.")
	if err != nil {
		return Export{}, err
	}
	defer r.Close()
	return *r.Export, nil
}

func (s *Store) open(caller identity.Principal, id op.ID, ending, what, remedy string) (*Result, error) {
	path := s.path(id)
	if info, err := os.Stat(path + ending); err == nil && time.Now().After(info.ModTime()) {
		discard(path+ending, expired)
	}
	file, err := system.Open(path + ending)
	if err == nil {
		r, err := read(file, id)
		if err == nil && caller.MayTouch(r.Owner) {
			return r, nil
		}
		_ = file.Close()
		if err != nil {
			return nil, unreadable(err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(err)
	}
	for why, words := range map[string]string{
		expired: "has expired, as --task-ttl has passed",
		dropped: "has expired early: it was dropped to keep newer ones within --results-limit",
	} {
		if _, err := os.Stat(path + why); err == nil {
			return nil, op.Errorf(op.ExpiredResult, "The %s %q %s. %s", what, id, words, remedy)
		}
	}
	return nil, op.Errorf(op.UnknownResult, "The %s %.80q is unknown. %s", what, id, remedy)
}

func unwritable(err error) error {
	return &op.QueryError{Type: "IOException", Message: "The state folder cannot be written: " + err.Error()}
}

func unreadable(err error) error {
	return &op.QueryError{
		Type: "IOException", Message: "What was kept cannot be read: " + err.Error() + ". Run the query again.",
	}
}
