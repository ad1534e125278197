package notes

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/system"
)

// Contents is what a folder held at one time. It never changes.
type Contents struct {
	// Notes has the oldest first.
	Notes []*Note
	// Problems has a sentence for each file that is no note.
	Problems []string
	files    map[string]file
}

// file is what was read from one, and how it looked before that.
type file struct {
	info system.Info
	note *Note
	err  error
}

// Read returns the folder's notes. Of those in earlier, which may be nil, it reads only
// the files that have changed, and if none has it returns earlier itself.
func (f Folder) Read(earlier *Contents) *Contents {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &Contents{Problems: []string{"the folder of notes cannot be read: " + err.Error()}}
	}
	known := cmp.Or(earlier, &Contents{}).files
	now, changed := &Contents{files: map[string]file{}}, known == nil
	for _, entry := range entries {
		id, isNote := strings.CutSuffix(entry.Name(), ending)
		if !isNote || strings.HasPrefix(entry.Name(), ".") || strings.EqualFold(id, "README") {
			continue
		}
		info, err := system.Lstat(filepath.Join(string(f), entry.Name()))
		if err != nil {
			continue // it has just been removed
		}
		read, ok := known[id]
		if !ok || !isUnchanged(read.info, info) {
			read, changed = f.readFile(id, info), true
		}
		now.files[id] = read
		if read.err == nil && len(now.Notes) == MaxNotes {
			read.err = fmt.Errorf("a database may have at most %d notes", MaxNotes)
		}
		if read.err != nil {
			now.Problems = append(now.Problems, fmt.Sprintf("%s is left out: %v", entry.Name(), read.err))
		} else {
			now.Notes = append(now.Notes, read.note)
		}
	}
	if !changed && len(now.files) == len(known) {
		return earlier
	}
	slices.SortStableFunc(now.Notes, func(a, b *Note) int { return a.Created.Compare(b.Created) })
	return now
}

func isUnchanged(before, now system.Info) bool {
	return before.Inode == now.Inode && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime()) &&
		before.Mode() == now.Mode()
}

func (f Folder) readFile(id string, info system.Info) file {
	if !info.Mode().IsRegular() { // a link could lead to a file that SQL may write
		return file{info: info, err: errors.New("it is a link or a folder, and not a plain file")}
	}
	if info.Size() > maxFileBytes {
		return file{info: info, err: fmt.Errorf("it has %d bytes, and a note may have at most 8 KiB", info.Size())}
	}
	content, err := disk.ReadWithin(f.path(id), maxFileBytes)
	if err != nil {
		return file{info: info, err: err}
	}
	note, err := decode(id, content)
	return file{info, note, err}
}

func (f Folder) path(id string) string { return filepath.Join(string(f), id+ending) }

// find returns the note with an id, or nil.
func (c *Contents) find(id string) *Note {
	if read := c.files[id]; read.err == nil {
		return read.note
	}
	return nil
}

// resolve returns the id of the file that has some id, or is the only one to start so.
func (c *Contents) resolve(start string) (string, error) {
	var ids []string
	for id := range c.files {
		if id == start {
			return id, nil
		}
		if start != "" && strings.HasPrefix(id, start) {
			ids = append(ids, id)
		}
	}
	switch len(ids) {
	case 0:
		return "", fmt.Errorf("there is no note %.60q", start)
	case 1:
		return ids[0], nil
	}
	return "", fmt.Errorf("the ids of %d notes start with %.60q", len(ids), start)
}
