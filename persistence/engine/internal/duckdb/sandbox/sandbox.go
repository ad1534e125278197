// Package sandbox decides which files and hosts a call may use. DuckDB asks it through [duck.Screen],
// and the engine's own readers and writers ask it directly.
//
// A path is open if the file that it leads to is in a folder of the call's [identity.Reach], is not
// below a name that starts with a dot, and is not in a state folder. No answer reveals whether a
// forbidden file exists.
package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/layout"
)

// Sandbox is the reach of one call. It remembers the folders that it has looked
// at, so it must not outlast the call. It is safe for concurrent use.
type Sandbox struct {
	rules *Rules
	reach identity.Reach
	// dir is the client's working folder.
	dir string

	// spelled and judged cache the place of each folder, by the path as given and by the real path.
	spelled, judged sync.Map
}

// For returns the sandbox of a call from the working folder dir, or nil if the call has none.
func (r *Rules) For(reach identity.Reach, dir string) *Sandbox {
	if r == nil || reach.Everywhere {
		return nil
	}
	return &Sandbox{rules: r, reach: reach, dir: dir}
}

// Resolve returns the real path of a local file or folder that the client has
// named, or a [*Refusal]. The file need not exist.
func (s *Sandbox) Resolve(name string) (string, error) {
	path, local := files.Absolute(name, s.dir)
	if !local {
		return "", s.refusal(name, remote)
	}
	if err := checkName(name); err != nil {
		return "", err
	}
	at := s.resolve(path)
	return at.real, s.refusal(name, s.verdictOn(at))
}

// CheckWrite refuses a name that the client may not write to. Files that it may only read, such as its
// exports, are refused.
func (s *Sandbox) CheckWrite(name string) error {
	path, local := files.Absolute(name, s.dir)
	if !local {
		return s.CheckRemote(name)
	}
	if err := checkName(name); err != nil {
		return err
	}
	// Replacing a symbolic link removes the link itself, so check both the link and its target.
	folder, base := layout.Split(path)
	for _, at := range []place{s.resolve(path), s.enter(s.resolveFolder(folder), base)} {
		switch {
		case at.verdict != open:
			return s.refusal(name, at.verdict)
		case at.key != "" || files.Within(s.rules.stateDir, at.real):
			return s.refusal(name, inState)
		}
	}
	return nil
}

// CheckRemote refuses a name that is no local path, unless the call may use the network.
func (s *Sandbox) CheckRemote(name string) error {
	if s.reach.Network {
		return nil
	}
	return s.refusal(name, remote)
}

// Check implements [duck.Screen].
func (s *Sandbox) Check(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	path, local := files.Absolute(name, s.rules.workingDir)
	switch {
	case !local && s.rules.hasLake:
		return nil
	case !local:
		return s.CheckRemote(name)
	case s.rules.isEmpty(filepath.Clean(path)) && files.IsRelative(name):
		return nil // DuckDB looks there before it looks in the client's folder
	case s.reach.Network && s.rules.isForExtensions(path):
		return nil
	}
	return s.refusal(name, s.verdictOn(s.resolve(path)))
}

// CheckChange implements [duck.Screen]. DuckDB writes a call's files in a folder that the engine has
// made for it, so a write to any other file would go unrecorded.
func (s *Sandbox) CheckChange(name string) error {
	if err := s.Check(name); err != nil {
		return err
	}
	path, local := files.Absolute(name, s.rules.workingDir)
	if !local || (s.reach.Network && s.rules.isForExtensions(path)) {
		return nil
	}
	at := s.resolve(path)
	if at.key != "" {
		return nil
	}
	info, err := os.Stat(at.real)
	isStream := err == nil && !info.IsDir() && !info.Mode().IsRegular()
	isNewDatabase := err != nil && s.rules.databases.Has(at.real) // the guard has checked its ATTACH
	if isStream || isNewDatabase {
		return nil
	}
	return s.refusal(name, unrecorded)
}

// CheckDatabase implements [duck.Screen]. A call may use a database that it could have attached itself.
func (s *Sandbox) CheckDatabase(database duck.Attachment) error {
	err := s.CheckRemote(database.Name)
	if database.File != "" {
		_, err = s.Resolve(database.File)
	}
	if err != nil {
		//nolint:staticcheck // a sentence for the client
		return fmt.Errorf("The database %q was attached by another client, and is out of this one's reach. %w",
			database.Name, err)
	}
	return nil
}

// Hides implements [duck.Screen]. A call without network access sees no installed extension.
func (s *Sandbox) Hides(path string) bool {
	return !s.reach.Network && s.rules.isForExtensions(path) && s.Check(path) != nil
}

// verdictOn returns a place's verdict, after the exceptions for single files.
func (s *Sandbox) verdictOn(at place) verdict {
	switch {
	case at.verdict == open && s.rules.hidesDatabase(at):
		return private
	case at.verdict == open, at.real == "":
		return at.verdict
	case slices.Contains(s.rules.readable, at.real) && !s.rules.hidesDatabase(at):
		return open
	case s.rules.isExportOf(s.reach.Owner, at.real):
		return open
	}
	return at.verdict
}
