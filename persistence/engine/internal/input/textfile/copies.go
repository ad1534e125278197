package textfile

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
)

// copyPrefix starts the name of a copy's folder.
const copyPrefix = "copy-"

// Copier makes copies of files.
type Copier struct {
	// Dir holds the copies, and Cache is told their sizes.
	Dir   string
	Cache *version.Cache
}

// Copy is a file that DuckDB reads in the place of a user's. It is removed once nothing refers to it.
type Copy struct{ Path string }

// Write makes a copy of the named file, in a folder whose name nobody can guess.
func (c Copier) Write(name string, write func(io.Writer) error) (*Copy, error) {
	root := filepath.Join(c.Dir, copyPrefix+rand.Text())
	dir := root
	for folder := range strings.SplitSeq(filepath.Dir(name), string(filepath.Separator)) {
		if strings.Contains(folder, "=") { // DuckDB makes a column of it
			dir = filepath.Join(dir, folder)
		}
	}
	copied := &Copy{filepath.Join(dir, "text")}
	err := os.MkdirAll(dir, 0o700)
	if err != nil {
		return nil, err
	}
	out, err := os.Create(copied.Path)
	if err == nil {
		err = errors.Join(write(out), out.Close())
	}
	info, statErr := os.Stat(copied.Path)
	if err != nil || statErr != nil {
		_ = os.RemoveAll(root)
		return nil, errors.Join(err, statErr)
	}
	runtime.AddCleanup(copied, func(root string) { _ = os.RemoveAll(root) }, root)
	c.Cache.NoteCopy(info.Size())
	return copied, nil
}

// RemoveCopies removes those that an earlier engine has left.
func RemoveCopies(dir string) {
	folders, _ := filepath.Glob(filepath.Join(readcall.EscapePattern(dir), copyPrefix+"*")) // the pattern is sound
	for _, folder := range folders {
		_ = os.RemoveAll(folder)
	}
}
