package link

import (
	"os"
	"path/filepath"

	"github.com/duckherd/duckherd/actors/task"
)

// UnsettledUndoDir is the folder, in [Config.UndoDir], of the changes that are not yet known to have committed.
const UnsettledUndoDir = "open"

// KeepsUndoOf reports whether an engine has, or the next will find, what undoes
// a committed change. An engine that died in the commit has left it unsettled.
// That place is looked in first, since the file may be moving out of it.
func KeepsUndoOf(undoDir string, change task.ID) bool {
	for _, dir := range []string{filepath.Join(undoDir, UnsettledUndoDir), undoDir} {
		if _, err := os.Stat(filepath.Join(dir, string(change))); err == nil {
			return true
		}
	}
	return false
}
