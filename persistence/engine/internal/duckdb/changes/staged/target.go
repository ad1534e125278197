package staged

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/internal/stage"
	"github.com/duckherd/duckherd/persistence/layout"
)

// Target is a file or folder that a statement writes, and the place to which it writes instead.
type Target struct {
	Path, Staged string
	// Stage is nil if a rename cannot replace the target, as with a device, a pipe or a URL.
	Stage *stage.Stage
	// standIn is an empty file in the stage that represents what the target holds. DuckDB refuses to
	// overwrite it, keeps it or removes it just as it would the real content.
	standIn        string
	standInVersion stage.Version
}

// Prepare makes a stage that looks to DuckDB as the target does, whose Path must be absolute. It makes none for a
// target that a rename cannot replace.
func (t *Target) Prepare(files *Files) error {
	info, err := os.Stat(t.Path)
	exists, isFolder := err == nil, err == nil && info.IsDir()
	if (exists && !isFolder && !info.Mode().IsRegular()) || isStream(t.Path) {
		return nil
	}
	// DuckDB replaces a link to a file, and follows any other.
	in := layout.RealPath(t.Path)
	if folder, name := filepath.Split(t.Path); exists && !isFolder {
		in = filepath.Join(layout.RealPath(folder), name)
	}
	t.Path = in
	if !isFolder {
		in = filepath.Dir(in)
	}
	if t.Stage, err = files.NewStage(in); errors.Is(err, fs.ErrPermission) && exists && !isFolder {
		return nil // the file itself may be writable
	} else if err != nil {
		return &duck.Error{Class: duck.IO, Text: fmt.Sprintf("Cannot write to %q: %v", t.Path, errors.Unwrap(err))}
	}
	t.Staged = filepath.Join(t.Stage.Dir, "new", filepath.Base(t.Path))
	switch {
	case isFolder && holdsFiles(t.Path):
		t.standIn = filepath.Join(t.Staged, filepath.Base(t.Stage.Dir))
	case isFolder:
		return os.MkdirAll(t.Staged, 0o700)
	case exists:
		t.standIn = t.Staged
	default:
		return os.MkdirAll(filepath.Dir(t.Staged), 0o700)
	}
	err = errors.Join(os.MkdirAll(filepath.Dir(t.standIn), 0o700), os.WriteFile(t.standIn, nil, 0o666))
	t.standInVersion = stage.VersionOf(t.standIn)
	return err
}

// isStream reports whether a path names an open file descriptor.
func isStream(path string) bool {
	return strings.HasPrefix(path, "/dev/std") || filepath.Dir(path) == "/dev/fd" || strings.HasPrefix(path, "/proc/")
}

func holdsFiles(folder string) (holds bool) {
	_ = stage.Walk(folder, func(_ string, entry fs.DirEntry) error { // DuckDB too skips what it cannot read
		if holds = !entry.IsDir(); holds {
			return fs.SkipAll
		}
		return nil
	})
	return holds
}

// PlanMoves adds to the stage the moves that put what the statement wrote in place.
func (t *Target) PlanMoves(isExport bool) error {
	if isExport {
		if err := t.mendLoadScript(); err != nil {
			return err
		}
	}
	emptied := t.standIn != "" && t.standIn != t.Staged && stage.VersionOf(t.standIn) == stage.Version{}
	if t.standIn != "" && stage.VersionOf(t.standIn) == t.standInVersion {
		_ = os.Remove(t.standIn)
	}
	err := stage.Walk(t.Staged, t.addMove)
	if err == nil && emptied {
		err = stage.Walk(t.Path, func(path string, entry fs.DirEntry) error {
			if _, err := os.Lstat(t.Staged + path[len(t.Path):]); err != nil && !entry.IsDir() {
				t.Stage.Add(stage.RemoveFile, path, "")
			}
			return nil
		})
	}
	return err
}

// mendLoadScript corrects the script that EXPORT DATABASE writes, whose paths point into the stage.
func (t *Target) mendLoadScript() error {
	path := filepath.Join(t.Staged, "load.sql")
	script, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	quoted := func(path string) []byte { return []byte(strings.TrimSuffix(sqltext.Literal(path), "'")) }
	return os.WriteFile(path, bytes.ReplaceAll(script, quoted(t.Staged), quoted(t.Path)), 0o666)
}

func (t *Target) addMove(staged string, entry fs.DirEntry) error {
	path := t.Path + staged[len(t.Staged):]
	switch old, err := os.Stat(path); {
	case !entry.IsDir():
		if err == nil {
			_ = os.Chmod(staged, old.Mode().Perm()) // not every file system has modes
		}
		t.Stage.Add(stage.PutFile, path, staged)
	case err != nil:
		t.Stage.Add(stage.MakeFolder, path, "")
	case !old.IsDir():
		t.Stage.Add(stage.RemoveFile, path, "")
		t.Stage.Add(stage.MakeFolder, path, "")
	}
	return nil
}
