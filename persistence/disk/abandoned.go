package disk

import (
	"errors"
	"iter"
	"os"

	"github.com/duckherd/duckherd/persistence/system"
)

// CreateOwn makes a new file that is not [Abandoned] while it is open. Several
// engines that only read a database may share one state folder.
func CreateOwn(path string) (*os.File, error) {
	file, err := system.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_ = system.TryLock(file) // a file system may have no locks
	}
	return file, err
}

// Abandoned yields the files of a folder that [CreateOwn] made in an engine that is gone. The caller closes them.
func Abandoned(dir string) iter.Seq[*os.File] {
	return func(yield func(*os.File) bool) {
		for _, path := range system.PathsIn(dir) {
			file, err := system.OpenFile(path, os.O_RDWR, 0)
			switch {
			case err != nil:
			case errors.Is(system.TryLock(file), system.ErrLocked):
				_ = file.Close()
			case !yield(file):
				return
			}
		}
	}
}
