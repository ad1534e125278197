package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

// MayWrite checks a path that the engine is to write itself, where DuckDB's sandbox does not see it.
func (in *Instance) MayWrite(path string) error {
	folder, name := filepath.Split(strings.TrimRight(path, "/"))
	for _, place := range []string{link.RealPath(path), filepath.Join(link.RealPath(folder), name)} { // of a link, both ends
		if in.Sandboxed() && !slices.ContainsFunc(in.Config.AllowDirs, func(dir string) bool { return files.Within(dir, place) }) {
			return &duck.Error{Class: duck.Permission, Cause: duck.AccessDisabled,
				Text: fmt.Sprintf("Cannot access file %q - file system operations are disabled by configuration", path)}
		}
	}
	if owner := in.Files.Threatened(path); owner != "" {
		return refuse("Writing to %s is refused, because it could destroy %s.", path, owner)
	}
	return nil
}

// MayUndo checks that the call has the rights that a write needed: one to a database, or "", and perhaps to files.
func (g *Guard) MayUndo(database string, writesFiles bool) error {
	switch {
	case writesFiles:
		return g.NeedsReadWrite("Undoing a write to a file")
	case database == Scratch || (database == Memory && g.Query.Access == task.ReadOnly && g.OwnsDatabase()):
		return nil
	}
	return g.NeedsReadWrite("Undoing a write to the database " + sqltext.Identifier(database))
}
