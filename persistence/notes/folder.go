package notes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/system"
)

// Folder is the real path of a folder of notes. Several processes may use it at once.
type Folder string

const markerText = "This folder holds duckherd's notes. No SQL may write to a folder that has this file.\n"

// Create makes the folder if need be, and closes it to SQL.
func (f Folder) Create() error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return fmt.Errorf("the folder of notes cannot be made: %w", err)
	}
	marker := filepath.Join(string(f), layout.NotesMarker)
	if _, err := os.Lstat(marker); err == nil {
		return nil
	}
	err := os.WriteFile(marker, []byte(markerText), 0o600)
	isReadOnly := errors.Is(err, fs.ErrPermission) || system.ReadOnlyDisk.Caused(err) // to SQL as well
	if err != nil && !isReadOnly {
		return fmt.Errorf("the folder of notes cannot be written: %w", err)
	}
	return nil
}

// change gives the folder's contents to edit, while nobody else changes them. earlier is as for [Folder.Read].
func (f Folder) change(earlier *Contents, edit func(*Contents) error) error {
	if err := f.Create(); err != nil {
		return err
	}
	lock, err := system.LockPath(context.Background(), string(f))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := edit(f.Read(earlier)); err != nil {
		return err
	}
	return system.Sync(string(f))
}

func (f Folder) write(n *Note) error {
	content, err := n.encode()
	if err != nil {
		return err
	}
	return disk.Replace(f.path(n.ID), content)
}

var errFull = fmt.Errorf("a database may have at most %d notes. Replace one, or have a person remove some "+
	"with duckherd notes remove", MaxNotes)

// Add saves a note under a new id, and returns it. If its author can see the same already, that one is returned.
//
// The note that it replaces is removed, unless an agent replaces a person's: that stays until this one is confirmed.
// An id never gets another text, so what a person confirms is what they have read.
func (f Folder) Add(earlier *Contents, n Note) (saved *Note, _ error) {
	if err := n.Check(); err != nil {
		return nil, err
	}
	err := f.change(earlier, func(c *Contents) error {
		old := c.find(n.Replaces)
		if n.Replaces != "" && (old == nil || (!n.Confirmed && !old.IsSeenBy(n.Account))) {
			return fmt.Errorf("there is no note %.60q to replace", n.Replaces)
		}
		removesOld := old != nil && (n.Confirmed || !old.isPersons())
		if removesOld {
			n.Replaces = old.Replaces // a second draft is meant to replace the same note as the first
		}
		if n.Confirmed {
			n.Replaces = ""
		}
		if saved = c.twinOf(&n); saved == nil {
			if len(c.Notes) >= MaxNotes && !removesOld {
				return errFull
			}
			n.ID, n.Created, saved = c.newID(), time.Now().UTC().Truncate(time.Millisecond), &n
			if err := f.write(saved); err != nil {
				return err
			}
		}
		if removesOld && old != saved {
			return os.Remove(f.path(old.ID))
		}
		return nil
	})
	return saved, err
}

func (c *Contents) twinOf(n *Note) *Note {
	for _, other := range c.Notes {
		if other.Text != n.Text || !strings.EqualFold(other.About, n.About) || other.SQL != n.SQL {
			continue
		}
		isOwnDraft := !n.Confirmed && other.Account == n.Account && other.Replaces == n.Replaces
		if isOwnDraft || (other.Confirmed && (n.Replaces == "" || n.Replaces == other.ID)) {
			return other
		}
	}
	return nil
}

func (c *Contents) newID() string {
	for {
		id := string(op.NewID())[:8]
		if _, taken := c.files[id]; !taken {
			return id
		}
	}
}

// Confirm marks the notes with some ids, or starts of ids, as a person's word, and removes those that they replace.
// It changes nothing unless it finds them all.
func (f Folder) Confirm(ids ...string) (confirmed []*Note, removed []string, _ error) {
	err := f.change(nil, func(c *Contents) error {
		for _, start := range ids {
			id, err := c.resolve(start)
			if err != nil {
				return err
			}
			if err := c.files[id].err; err != nil {
				return fmt.Errorf("%s cannot be confirmed: %w", id+ending, err)
			}
			confirmed = append(confirmed, c.files[id].note)
		}
		for _, n := range confirmed {
			old := c.find(n.Replaces)
			n.Confirmed, n.Replaces = true, ""
			if err := f.write(n); err != nil {
				return err
			}
			if old != nil && old != n && !slices.Contains(removed, old.ID) {
				if err := os.Remove(f.path(old.ID)); err != nil {
					return err
				}
				removed = append(removed, old.ID)
			}
		}
		return nil
	})
	return confirmed, removed, err
}

// Remove removes the notes, or the damaged files, with some ids or starts of ids.
// It changes nothing unless it finds them all.
func (f Folder) Remove(ids ...string) (removed []string, _ error) {
	err := f.change(nil, func(c *Contents) error {
		for _, start := range ids {
			id, err := c.resolve(start)
			if err != nil {
				return err
			}
			if !slices.Contains(removed, id) {
				removed = append(removed, id)
			}
		}
		for _, id := range removed {
			if err := os.Remove(f.path(id)); err != nil {
				return err
			}
		}
		return nil
	})
	return removed, err
}

// Imported counts what [Folder.Import] did.
type Imported struct {
	Added     int `json:"added"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
}

// Import saves checked notes under the ids that they have, in the place of any with those.
// It saves none unless there is room for all.
func (f Folder) Import(notes []Note) (done Imported, _ error) {
	err := f.change(nil, func(c *Contents) error {
		var changed []*Note
		for _, n := range notes {
			switch old := c.find(n.ID); {
			case old == nil:
				done.Added++
			case old.Text != n.Text || old.About != n.About:
				done.Updated++
			default:
				done.Unchanged++
				continue
			}
			changed = append(changed, &n)
		}
		if total := len(c.Notes) + done.Added; total > MaxNotes {
			return fmt.Errorf("nothing was imported: a database may have at most %d notes, and this would make %d",
				MaxNotes, total)
		}
		// Each write waits for the disk, which syncs several files as quickly as one.
		var writes errgroup.Group
		writes.SetLimit(16)
		for _, n := range changed {
			writes.Go(func() error { return f.write(n) })
		}
		return writes.Wait()
	})
	return done, err
}
