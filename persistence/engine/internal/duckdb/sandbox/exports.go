package sandbox

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/duckherd/duckherd/persistence/layout"
)

// The folder of exports is shared by all clients and databases. A client may
// read a file there if the daemon has a note that the client wrote it. The note
// is an empty file, so that it outlasts the engine.

// NoteExport lets a client read the file that it has just exported.
func (r *Rules) NoteExport(owner, path string) error {
	note, err := r.noteOf(owner, layout.RealPath(path))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.ownersDir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(note, nil, 0o600)
}

func (r *Rules) isExportOf(owner, real string) bool {
	if filepath.Dir(real) != layout.RealPath(r.exportDir) {
		return false
	}
	note, err := r.noteOf(owner, real)
	if err == nil {
		_, err = os.Stat(note)
	}
	return err == nil
}

// noteOf returns the path of a note. It depends on the file's modification time too, as another
// client's export may later take the same name.
func (r *Rules) noteOf(owner, real string) (string, error) {
	info, err := os.Stat(real)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", owner, real, info.ModTime().UnixNano()))
	return filepath.Join(r.ownersDir, fmt.Sprintf("%.16x", sum)), nil
}
