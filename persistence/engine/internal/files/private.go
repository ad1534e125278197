package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/link"
)

// SpillRoot holds what DuckDB cannot keep in memory.
func SpillRoot(config link.Config) string { return filepath.Join(config.WorkDir, "spill") }

// ScratchRoot holds the scratch databases of a team's users.
func ScratchRoot(config link.Config) string { return filepath.Join(config.WorkDir, "users") }

// Private is what a team's SQL cannot read wherever it lies, and the little in
// there that DuckDB itself must. It holds real paths.
type Private struct {
	roots []string
	// databases are public, and start the names of their logs.
	databases []string
	// unlisted are the folders in which only a secret name leads to anything.
	unlisted []string
	spill    string
}

// NewPrivate takes the config of a team's engine, and the database files that all its users may read.
func NewPrivate(config link.Config, public []*Held) Private {
	p := Private{
		unlisted: []string{link.RealPath(ScratchRoot(config)), link.RealPath(AttachedRoot(config))},
		spill:    link.RealPath(SpillRoot(config)),
	}
	for _, path := range config.Team.Private {
		p.roots = append(p.roots, link.RealPath(path))
	}
	for _, file := range public {
		p.databases = append(p.databases, file.Path)
	}
	return p
}

// Has reports whether a real path is private.
func (p Private) Has(path string) bool {
	return slices.ContainsFunc(p.roots, func(root string) bool { return path == root || isBelow(root, path) })
}

// Allows reports whether DuckDB may read a file, or list a folder.
func (p Private) Allows(name string, listing bool) bool {
	path := link.RealPath(name)
	switch {
	case !p.Has(path), slices.ContainsFunc(p.unlisted, func(dir string) bool { return isBelow(dir, path) }):
		return true
	case listing:
		return false
	case isBelow(p.spill, path):
		return filepath.Ext(path) == ".block" // it keeps its other files open
	case slices.ContainsFunc(p.databases, func(file string) bool { return path == file || strings.HasPrefix(path, file+".wal") }):
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir() // which it opens to sync
}

func isBelow(dir, path string) bool { return strings.HasPrefix(path, dir+string(filepath.Separator)) }
