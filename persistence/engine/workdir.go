package engine

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/link"
)

// voidDepth is how many ".." a path may climb and still find nothing of ours.
const voidDepth = 16

func voidRoot(config link.Config) string { return filepath.Join(config.WorkDir, "void") }

// enterWorkingDir gives a shared engine an empty working directory. DuckDB
// looks there first for a relative path, and only then in the search path,
// which is how each connection gets its client's directory.
func enterWorkingDir(config link.Config) error {
	dir := config.Dir
	if config.Shared {
		dir = voidRoot(config) + strings.Repeat("/_", voidDepth)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return os.Chdir(dir)
}

// place is where a connection reads relative paths from.
type place struct {
	dir string
	// climbs says that a path may have "..", which cannot lead out of a link.
	climbs bool
}

func placeOf(query task.Query) place {
	climbs := func(param task.Param) bool { return bytes.Contains(param.Value, []byte("../")) }
	return place{query.Dir, strings.Contains(query.SQL, "../") || slices.ContainsFunc(query.Params, climbs)}
}

func (db *instance) searchIn(c conn, at place) error {
	dir := at.dir
	if dir == "" || (!db.config.Shared && dir == db.config.Dir) {
		return nil
	}
	// A comma would split the search path, and a folder named key=value would
	// become a column of every file below it. So the folders up to the last such
	// name are reached through a link.
	marks := ",="
	if at.climbs {
		marks = ","
	}
	if last := strings.LastIndexAny(dir, marks); last >= 0 {
		name, below, _ := strings.Cut(dir[last:], "/")
		target := dir[:last] + name
		alias := filepath.Join(db.config.WorkDir, fmt.Sprintf("dir-%.8x", sha256.Sum256([]byte(target))))
		if err := os.Symlink(target, alias); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
		dir = filepath.Join(alias, below)
	}
	return c.exec("SET SESSION file_search_path = " + quoteLiteral(dir))
}
