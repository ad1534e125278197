// Package branches keeps a database's branches on disk. Its folder holds:
//
//	names/<digest>      the [Branch] of one user and name, as JSON. It is there exactly while the branch exists.
//	<id>/states/<n>/    snapshots: the one that the branch started from, and what each merge took
//	<id>/data/          the branch's database, once it has been used
//	<id>/origin.json    which file it came from
//	<id>/activity       the tables that it has read, written and renamed
//	<id>/undo/, ledger/ as in a daemon's home
//	loans/<id>/         the snapshots before and after a loan
//	drafts/<id>/        snapshots that one call needs
//
// A snapshot is a folder with a database's file, under that file's own name, and its
// write-ahead log. Several daemons may share the folder, so nothing is cached, and
// a folder that is in the making is guarded by a lock.
package branches

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/system"
)

// format must grow when an older version would misread the folder.
const format = 1

const (
	namesDir  = "names"
	loansDir  = "loans"
	draftsDir = "drafts"
	lockFile  = "lock"
)

// Store is the branches of one database.
type Store struct {
	Dir string
	// Limit is the room that they may take, in bytes, or [SuitTheDisk].
	Limit int64
}

// Branch is what is stored about a branch.
type Branch struct {
	Format  int                `json:"format"`
	ID      op.ID              `json:"id"`
	Name    string             `json:"name"`
	Owner   identity.Principal `json:"owner"`
	Created time.Time          `json:"created"`
	// At is set if it started from the past.
	At time.Time `json:"at,omitzero"`
}

// Main is what people call the main database, and so is no branch's name.
const Main = "main"

const maxNameLength = 64

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`) })

// New returns a branch that has yet to be made.
func New(name string, owner identity.Principal) (Branch, error) {
	if !validName().MatchString(name) || utf8.RuneCountInString(name) > maxNameLength || strings.EqualFold(name, Main) {
		return Branch{}, op.Errorf("InvalidArguments",
			"%.80q cannot be the name of a branch. A name is not a path: it has up to 64 letters, digits, _, - and ., "+
				"does not start with - or ., and is not %q.", name, Main)
	}
	return Branch{
		Format: format, ID: op.NewID(), Name: name, Owner: owner, Created: time.Now().UTC().Truncate(time.Millisecond),
	}, nil
}

// NameFor returns the name by which a caller finds the branch. Another user's starts with that user and a colon.
func (b Branch) NameFor(caller identity.Principal) string {
	if b.Owner.Account() == caller.Account() {
		return b.Name
	}
	return cmp.Or(b.Owner.User, "local") + ":" + b.Name
}

// Describe returns the branch as a caller sees it.
func (b Branch) Describe(caller identity.Principal) op.Branch {
	return op.Branch{Name: b.NameFor(caller), By: cmp.Or(b.Owner.User, b.Owner.Name), Created: b.Created, At: b.At}
}

// Folder returns that of a branch.
func (s Store) Folder(id op.ID) Folder { return Folder(filepath.Join(s.Dir, string(id))) }

func (s Store) entry(name string, owner identity.Principal) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q", owner.Account(), strings.ToLower(name)))
	return filepath.Join(s.Dir, namesDir, hex.EncodeToString(digest[:16]))
}

func read(path string) (b Branch, err error) {
	content, err := system.ReadFile(path)
	if err != nil {
		return b, err
	}
	if err := json.Unmarshal(content, &b); err != nil || len(b.ID) != op.IDLength {
		return b, fmt.Errorf("%s is damaged, so its branch cannot be opened", path)
	}
	if b.Format > format {
		return b, fmt.Errorf("the branch %q was made by a later version of duckherd", b.Name)
	}
	return b, nil
}

// List returns every branch that can be read, the oldest first.
func (s Store) List() (all []Branch) {
	for _, path := range system.PathsIn(filepath.Join(s.Dir, namesDir)) {
		if b, err := read(path); err == nil {
			all = append(all, b)
		}
	}
	slices.SortFunc(all, func(a, b Branch) int { return a.Created.Compare(b.Created) })
	return all
}

// Own returns a caller's own branch of a name. The error is [fs.ErrNotExist] if there is none.
func (s Store) Own(name string, caller identity.Principal) (Branch, error) {
	return read(s.entry(name, caller))
}

// Find returns the branch that a caller means: their own, or else the one of that name that they may touch.
func (s Store) Find(name string, caller identity.Principal) (Branch, error) {
	if own, err := s.Own(name, caller); !errors.Is(err, fs.ErrNotExist) {
		return own, err
	}
	var found []Branch
	var all, alike []string
	for _, b := range s.List() {
		if !caller.MayTouch(b.Owner) {
			continue
		}
		all = append(all, b.NameFor(caller))
		if strings.EqualFold(b.Name, name) || strings.EqualFold(b.NameFor(caller), name) {
			found, alike = append(found, b), append(alike, b.NameFor(caller))
		}
	}
	const mostNamed = 20
	message := fmt.Sprintf("There is no branch %.80q.", name)
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		message = fmt.Sprintf("Several users have a branch %.80q. Name one of: %s.", name, strings.Join(alike, ", "))
	case len(all) > 0:
		message += " The branches are: " + strings.Join(all[max(len(all)-mostNamed, 0):], ", ") + "."
	}
	return Branch{}, &op.QueryError{Type: op.UnknownBranch, Message: message}
}

// Exists is the error of making a branch under a name that is taken.
func Exists(name string) error {
	return op.Errorf(op.BranchExists,
		"The branch %q exists already. Use it, drop it, or choose another name.", name)
}

// Publish makes a branch exist, atomically, once its first snapshot is whole.
func (s Store) Publish(b Branch) error {
	content, _ := json.Marshal(b) // it is only strings and times
	draft, entry := filepath.Join(string(s.Folder(b.ID)), "branch.json"), s.entry(b.Name, b.Owner)
	if err := errors.Join(os.MkdirAll(filepath.Dir(entry), 0o700), disk.Replace(draft, content)); err != nil {
		return err
	}
	err := os.Link(draft, entry)
	if !errors.Is(err, fs.ErrExist) {
		return cmp.Or(err, system.Sync(filepath.Dir(entry)))
	}
	if other, _ := read(entry); other.ID != b.ID { // or an engine that died has published it
		return Exists(b.Name)
	}
	return nil
}

// Unpublish makes a branch cease to exist. [Store.Sweep] then removes its folder.
func (s Store) Unpublish(b Branch) error {
	entry := s.entry(b.Name, b.Owner)
	if err := os.Remove(entry); err != nil {
		return err
	}
	return system.Sync(filepath.Dir(entry))
}

// IsPublished reports whether the branch of an id exists.
func (s Store) IsPublished(id op.ID) bool {
	b, err := read(filepath.Join(string(s.Folder(id)), "branch.json"))
	if err == nil {
		b, err = s.Own(b.Name, b.Owner)
	}
	return !errors.Is(err, fs.ErrNotExist) && (err != nil || b.ID == id) // the work of a damaged one is kept
}

// Draft returns a folder that lasts until release is called, or this process dies.
func (s Store) Draft(ctx context.Context) (dir string, release func(), err error) {
	dir = filepath.Join(s.Dir, draftsDir, string(op.NewID()))
	unlock, err := Lock(ctx, dir)
	if err != nil {
		return "", nil, err
	}
	return dir, func() {
		_ = os.RemoveAll(dir) // or a later sweep does
		unlock()
		_ = os.Remove(dir) // Windows may have kept it for its open lock
	}, nil
}

// Sweep removes what belongs to no branch and to no call: dropped branches, and what a crash has left.
func (s Store) Sweep() {
	orphans := system.PathsIn(filepath.Join(s.Dir, draftsDir))
	for _, dir := range system.PathsIn(s.Dir) {
		if id := op.ID(filepath.Base(dir)); len(id) == op.IDLength && !s.IsPublished(id) {
			orphans = append(orphans, dir)
		}
	}
	for _, dir := range orphans {
		// It may have been published just before its lock was freed.
		if lock, err := system.TryLockPath(filepath.Join(dir, lockFile)); err == nil {
			if !s.IsPublished(op.ID(filepath.Base(dir))) {
				_ = os.RemoveAll(dir) // the next sweep tries again
			}
			_ = lock.Close()
			_ = os.Remove(dir) // if it is empty: Windows may have kept it for its open lock
		}
	}
}

// Lock makes a folder if need be, and waits for its lock.
func Lock(ctx context.Context, dir string) (unlock func(), err error) {
	for {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		lock, err := system.LockPath(ctx, filepath.Join(dir, lockFile))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if _, err := os.Stat(lock.Name()); err == nil {
			return func() { _ = lock.Close() }, nil
		}
		_ = lock.Close() // a sweep has removed the folder meanwhile
	}
}
