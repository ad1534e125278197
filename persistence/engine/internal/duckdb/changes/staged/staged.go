// Package staged keeps the files that a transaction writes out of sight until it commits.
//
// A statement that writes a file is redirected to a stage, a hidden folder beside the target. The commit
// renames what the stage holds into place, so a statement that fails or is stopped leaves the old file
// as it was.
package staged

import (
	"errors"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/internal/stage"
	"github.com/duckherd/duckherd/persistence/layout"
)

// Files holds the stages of one change.
type Files struct {
	Area *stage.Area
	// stages belong to the open transaction. redirects covers earlier transactions too.
	stages    []*stage.Stage
	redirects []*Target
}

// AddRedirect records that a statement writes to the stage of a target.
func (f *Files) AddRedirect(t *Target) { f.redirects = append(f.redirects, t) }

// NewStage makes a stage in a folder. The stage is removed when the transaction ends.
func (f *Files) NewStage(in string) (*stage.Stage, error) {
	s, err := f.Area.New(in)
	if err == nil {
		f.stages = append(f.stages, s)
	}
	return s, err
}

// HasStagedFiles reports whether the transaction has written files that are not yet in place.
func (f *Files) HasStagedFiles() bool {
	return slices.ContainsFunc(f.stages, func(s *stage.Stage) bool { return len(s.Moves) > 0 && !s.Begun })
}

// PlaceFiles puts the transaction's files in place ahead of its commit, for a
// statement that may read them. A rollback still puts the old ones back.
func (f *Files) PlaceFiles() error { return f.ApplyStages(nil) }

// ApplyStages puts the files in place for a commit.
func (f *Files) ApplyStages(commit *stage.Commit) error {
	for _, s := range f.stages {
		if err := s.Apply(commit); errors.Is(err, stage.ErrOvertaken) {
			return op.Errorf("TransactionException", "Transaction conflict: %v. Send the call again.", err)
		} else if err != nil {
			return &duck.Error{Class: duck.IO, Text: f.Unstage(err.Error())}
		}
	}
	return nil
}

// ReadStaged rewrites a statement of a dry run, so that it reads the files that the run has written
// from their stages. dir is the client's working directory.
func (f *Files) ReadStaged(s sqltext.Statement, dir string) sqltext.Statement {
	if f.redirects == nil {
		return s
	}
	s = s.Clone()
	for _, at := range s.FileNames() {
		name, _ := s.String(at)
		path, _ := files.Absolute(name, dir)
		path = layout.RealUnlessFar(path, dir)
		for _, d := range slices.Backward(f.redirects) {
			if _, isBelow := layout.Below(d.Path, path); isBelow || path == d.Path {
				s.Replace(at, at+1, sqltext.Literal(d.Staged+path[len(d.Path):]))
				break
			}
		}
	}
	return s
}

// Unstage replaces the paths of stages, in a message or in JSON, with the paths that the statements
// named.
func (f *Files) Unstage(text string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	for _, d := range f.redirects {
		text = strings.NewReplacer(escape(d.Staged), escape(d.Path), d.Staged, d.Path).Replace(text)
	}
	return text
}

// UsedStages reports whether [Files.Unstage] has anything to do.
func (f *Files) UsedStages() bool { return f.redirects != nil }

// RevertStages puts back the files that the open transaction has replaced.
func (f *Files) RevertStages() {
	for _, s := range slices.Backward(f.stages) {
		s.Revert()
	}
}

// CloseStages removes the stages of a transaction that has ended.
func (f *Files) CloseStages() {
	for _, s := range slices.Backward(f.stages) {
		s.Close()
	}
	f.stages = nil
}
