// Package disk has the steps by which files outlast a crash: replacing
// a file whole, copying it, and locks that tell a live process's files from a dead one's.
package disk

import (
	"os"
	"path/filepath"

	"github.com/duckherd/duckherd/persistence/system"
)

// Replace gives a file new content, atomically and durably, for this user alone.
// The caller makes sure that nobody else replaces it at the same time.
func Replace(path string, content []byte) error {
	draft := path + ".new"
	defer os.Remove(draft)
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	if err := system.Sync(draft); err != nil {
		return err
	}
	if err := system.Rename(draft, path); err != nil {
		return err
	}
	return system.Sync(filepath.Dir(path))
}
