package undo

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/staged"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/internal/stage"
	"github.com/duckherd/duckherd/persistence/system"
)

// undoFiles stages the files of a step as they were before it.
func (u *Undo) undoFiles(done *stored.FileStep) error {
	if !u.recorder.DryRun { // a later step may have written the same file
		if err := u.recorder.PlaceFiles(); err != nil {
			return err
		}
	}
	for _, e := range slices.Backward(done.Edits) {
		if err := u.checkFile(e); err != nil {
			return err
		}
	}
	s, err := u.recorder.NewStage(done.In)
	if errors.Is(err, fs.ErrNotExist) {
		return differs(stored.Path{done.Change.File}, "its folder has been moved or removed since")
	} else if err != nil {
		return err
	}
	for i, e := range slices.Backward(done.Edits) {
		switch {
		case e.After.Folder:
			s.Add(stage.RemoveFolder, e.Path, "")
		case e.Before.Folder:
			s.Add(stage.MakeFolder, e.Path, "")
		case e.Before != stored.FileState{}:
			old := filepath.Join(s.Dir, "old"+strconv.Itoa(i))
			if err := u.restoreFile(old, e.Before); err != nil {
				return err
			}
			s.Add(stage.PutFile, e.Path, old)
		case stage.VersionOf(e.Path) != stage.Version{}:
			s.Add(stage.RemoveFile, e.Path, "")
		}
	}
	change := done.Change
	change.Rows, change.FilesLost, change.Overwrites = 0, 0, false
	change.Removes = !slices.ContainsFunc(done.Edits, func(e stored.FileEdit) bool {
		return e.Before != stored.FileState{}
	})
	return u.recorder.AddMoves(s, change)
}

// checkFile fails unless a path is as an edit left it. A file that has been deleted holds no work to lose.
func (u *Undo) checkFile(e stored.FileEdit) (err error) {
	if err := u.recorder.MayWrite(e.Path); err != nil {
		return err
	}
	now, planned := u.files[e.Path]
	if !planned {
		now, err = staged.StateOf(e.Path, io.Discard, u.recorder.Stopped)
		if err != nil && !system.NotAFolder.Caused(err) {
			return err
		}
	}
	u.files[e.Path] = e.Before
	if now != (stored.FileState{}) &&
		(now.Hash != e.After.Hash || now.Link != e.After.Link || now.Folder != e.After.Folder) {
		return fileWritten(e.Path)
	}
	return nil
}

func (u *Undo) restoreFile(path string, was stored.FileState) error {
	if was.Link != "" {
		return os.Symlink(was.Link, path)
	}
	file, err := system.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_ = file.Chmod(was.Mode) // not every file system has modes
	err = staged.Copy(file, u.past.Content(was), u.recorder.Stopped)
	return errors.Join(err, file.Sync(), file.Close())
}
