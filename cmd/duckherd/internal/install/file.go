package install

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/system"
)

// maxFileSize is far above any configuration, though Claude Code keeps much else in its file.
const maxFileSize = 64 << 20

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readConfiguration returns a file's content, which is empty if there is no file.
func readConfiguration(path string) (string, error) {
	content, err := disk.ReadWithin(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(content), err
}

// writeConfiguration replaces a file's content, unless another program has changed it meanwhile. It
// writes through links, and keeps the file's permissions. A new file is private.
func writeConfiguration(path, before, after string) error {
	path = layout.RealPath(path)
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if mode&0o200 == 0 {
		return errors.New("it is read-only")
	}
	return replaceFile(path, strings.NewReader(after), mode, func() error {
		now, err := readConfiguration(path)
		if err == nil && now != before {
			return errChangedMeanwhile
		}
		return err
	})
}

var errChangedMeanwhile = errors.New("another program has just changed it: run the command again")

// replaceFile writes a file beside path, and renames it to path if ready returns no error.
func replaceFile(path string, content io.Reader, mode fs.FileMode, ready func() error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if old, err := os.Stat(path); err == nil {
		system.CopyOwner(draft, old) // or under sudo the user would lose the file to root
	}
	_, err = io.Copy(draft, content)
	if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := ready(); err != nil {
		return err
	}
	return system.Rename(draft.Name(), path)
}
