package files

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/system"
)

// Threatened names what a write to path could destroy, or returns "". A write
// to a folder can replace anything below it, and follows the links there.
func (o *Open) Threatened(path string) string { return o.threatened(path, map[string]bool{}) }

func (o *Open) threatened(path string, seen map[string]bool) string {
	if path = layout.RealPath(path); seen[path] {
		return ""
	}
	seen[path] = true
	if state := layout.RealPath(o.stateDir); Within(state, path) || Within(path, state) || isLinkedFrom(state, path) {
		return "duckherd's state folder"
	}
	if holdsNotes(filepath.Dir(path)) || filepath.Base(path) == layout.NotesMarker {
		return notesOwner
	}
	for _, file := range o.paths() {
		if Within(path, file) || sameFile(path, file) {
			return "the open database " + file
		}
		if isLogOf(file, path) || sameFile(path, file+".wal") {
			return "the write-ahead log of the open database " + file
		}
	}
	var owner string
	// A folder that cannot be read cannot be written either, so errors are ignored.
	_ = filepath.WalkDir(path, func(below string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == layout.NotesMarker {
			owner = notesOwner
			return fs.SkipAll
		}
		if err == nil && (system.IsLink(entry.Type()) || hasOtherNames(below)) {
			if owner = o.threatened(below, seen); owner != "" {
				return fs.SkipAll
			}
		}
		return nil
	})
	return owner
}

const notesOwner = "a folder of notes"

func holdsNotes(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, layout.NotesMarker))
	return err == nil
}

// isLinkedFrom reports whether a file below dir is a hard link to path.
func isLinkedFrom(dir, path string) (linked bool) {
	if !hasOtherNames(path) {
		return false
	}
	_ = filepath.WalkDir(dir, func(below string, _ fs.DirEntry, _ error) error {
		if linked = sameFile(below, path); linked {
			return fs.SkipAll
		}
		return nil
	})
	return linked
}

func hasOtherNames(path string) bool {
	info, err := system.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Links > 1
}
