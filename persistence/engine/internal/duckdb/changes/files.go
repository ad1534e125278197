package changes

import (
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/staged"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/internal/stage"
	"github.com/duckherd/duckherd/persistence/system"
)

// watchFile redirects the statement's write to a path or URL into a stage.
func (w *Watch) watchFile(name string) error {
	r, target := w.recorder, &staged.Target{Path: name}
	if filepath.IsAbs(name) {
		if err := r.MayWrite(name); err != nil {
			return err
		}
		if err := target.Prepare(&r.Files); err != nil {
			return err
		}
	}
	if target.Stage != nil {
		w.files = append(w.files, target)
		r.writesTo(stored.Database{})
	} else {
		w.Unstaged = append(w.Unstaged, name)
		if !r.DryRun {
			return nil
		}
		trial, err := r.NewStage(r.tracker.config.TrialDir)
		if err != nil {
			return err
		}
		target.Staged = filepath.Join(trial.Dir, filepath.Base(name))
	}
	r.AddRedirect(target)
	w.Statement.Retarget(name, target.Staged+name[len(strings.TrimRight(name, system.Separators)):])
	return nil
}

// finishFile turns what the statement wrote to a stage into moves, and adds the step.
func (w *Watch) finishFile(target *staged.Target, count int64) error {
	if err := target.PlanMoves(w.original.Kind == sqltext.Export); err != nil {
		return err
	}
	return w.recorder.AddMoves(target.Stage, op.Change{File: target.Path, Action: op.WriteFile, Rows: count})
}

// AddMoves adds a stage's moves to the change as one step, and saves the files that they will
// replace or remove.
func (r *Recorder) AddMoves(s *stage.Stage, change op.Change) (err error) {
	done := &stored.FileStep{Change: change, In: filepath.Dir(s.Dir)}
	for _, move := range s.Moves {
		if err := r.MayWrite(move.Path); err != nil {
			return err
		}
		e := stored.FileEdit{Path: move.Path}
		e.Before.Folder, e.After.Folder = move.Kind == stage.RemoveFolder, move.Kind == stage.MakeFolder
		if move.Old != (stage.Version{}) {
			done.Change.Overwrites, r.account.destructive = !change.Removes, true
			if move.Path != change.File {
				done.Change.FilesLost++
			}
			if e.Before, err = r.readFile(move.Path, true); errors.Is(err, ErrStopped) {
				return err
			} else if err != nil {
				r.cannotUndo("The old file could not be read: %v.", err)
			}
			done.Lost.Add([]byte(e.Path + e.Before.Hash + e.Before.Link))
		}
		if move.Kind == stage.PutFile {
			if e.After, err = r.readFile(move.From, false); err != nil {
				return err
			}
			done.All.Add([]byte(e.Path + e.After.Hash))
		}
		done.Edits = append(done.Edits, e)
	}
	r.Add(stored.Step{Files: done}, false)
	return nil
}

// readFile returns the state of a path, and saves its content if save is set. It reads nothing if
// there will be neither an undo nor a digest.
func (r *Recorder) readFile(path string, save bool) (stored.FileState, error) {
	if !r.saves() && !r.Digest {
		return stored.FileState{}, nil
	}
	if !save {
		return staged.StateOf(path, io.Discard, r.Stopped)
	}
	state, err := staged.StateOf(path, writerFunc(r.save), r.Stopped)
	state.Saved = r.writer.Cut()
	return state, err
}

type writerFunc func([]byte)

func (write writerFunc) Write(data []byte) (int, error) {
	write(data)
	return len(data), nil
}
