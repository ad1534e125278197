package files

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
)

// emptyDepth is how deep the empty working directory is, so that a path with that many ".." still
// finds none of our files.
const emptyDepth = 16

// EmptyRoot holds the empty working directory of a shared engine.
func EmptyRoot(config link.Config) string { return filepath.Join(config.WorkDir, "void") }

// AttachedRoot holds the files that stand in for attached in-memory databases.
func AttachedRoot(config link.Config) string { return config.UnlistedDir() }

// SpillRoot holds what DuckDB cannot keep in memory.
func SpillRoot(config link.Config) string { return filepath.Join(config.WorkDir, "spill") }

// ScratchRoot holds the scratch databases of a team's users.
func ScratchRoot(config link.Config) string { return filepath.Join(config.WorkDir, "users") }

// EnterWorkingDir gives a shared engine an empty working directory. DuckDB
// looks there first for a relative path, and only then in the search path,
// which is how each connection gets its client's directory.
func EnterWorkingDir(config link.Config) error {
	dir := config.Dir
	if config.Shared {
		dir = EmptyRoot(config) + strings.Repeat("/_", emptyDepth)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return os.Chdir(dir)
}

// Place is where a connection reads relative paths from, and what it may reach.
type Place struct {
	Dir   string
	Reach identity.Reach
	// climbs is set if a path may contain "..". Such a path cannot be resolved through a link.
	climbs bool
}

// PlaceOf returns the place that a request needs.
func PlaceOf(request op.Request) Place {
	paramClimbs := func(param op.Param) bool { return climbs(string(param.Value)) }
	return Place{
		Dir: request.Rights.Dir, Reach: request.Rights.Reach,
		climbs: climbs(request.Op.String()) || slices.ContainsFunc(request.Params(), paramClimbs),
	}
}

// SearchesAs reports whether two places have the same search path.
func (p Place) SearchesAs(other Place) bool { return p.Dir == other.Dir && p.climbs == other.climbs }

// SearchPath returns DuckDB's file_search_path for the place, or "" if it needs none.
func (p Place) SearchPath(config link.Config) (string, error) {
	if p.Dir == "" || (!config.Shared && p.Dir == config.Dir) {
		return "", nil
	}
	return p.Linked(config)
}

// ShowsKeys reports whether a relative name would lead through a folder named key=value, which DuckDB
// takes for a Hive partition.
func (p Place) ShowsKeys() bool { return p.climbs && strings.Contains(p.Dir, "=") }

// Linked returns the path by which DuckDB is to reach the place's folder.
func (p Place) Linked(config link.Config) (string, error) {
	// A comma would split the search path, and a folder named key=value would
	// become a column of every file below it. So the folders up to the last such
	// name are reached through a link.
	marks := ",="
	if p.climbs {
		marks = ","
	}
	last := strings.LastIndexAny(p.Dir, marks)
	if last < 0 {
		return p.Dir, nil
	}
	name, below, _ := strings.Cut(p.Dir[last:], string(filepath.Separator))
	target := p.Dir[:last] + name
	link := filepath.Join(config.WorkDir, fmt.Sprintf("dir-%.8x", sha256.Sum256([]byte(target))))
	alias, err := system.Alias(target, link)
	if err != nil {
		return "", fmt.Errorf("DuckDB misreads the , or = in the folder %s, and no link to it can be made: %w",
			target, err)
	}
	return filepath.Join(alias, below), nil
}
