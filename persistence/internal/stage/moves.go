package stage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/persistence/system"
)

// Kind is what a [Move] does.
type Kind int

// The kinds. A folder that holds anything is not removed.
const (
	PutFile Kind = iota
	RemoveFile
	MakeFolder
	RemoveFolder
)

// Move is one change to the file system.
type Move struct {
	Kind Kind
	Path string
	// From is the staged file, for a PutFile.
	From string `json:",omitempty"`
	// Old is the version of the file that is replaced or removed, and New that of the staged file.
	Old, New Version `json:",omitzero"`
}

// Version identifies a file or link, so that a later write to the same path can be detected. It is
// zero for a missing path or a folder.
type Version struct {
	Inode          uint64
	Size, Modified int64
}

// VersionOf returns the present version of a path.
func VersionOf(path string) Version {
	info, err := system.Lstat(path)
	if err != nil || info.IsDir() {
		return Version{}
	}
	return Version{info.Inode, info.Size(), info.ModTime().UnixNano()}
}

// ErrOvertaken says that a file has been written by someone else since its move was added.
var ErrOvertaken = errors.New("was written by someone else meanwhile")

// Add appends a move, and records the current versions of its files.
func (s *Stage) Add(kind Kind, path, from string) {
	move := Move{Kind: kind, Path: path, From: from}
	if kind == PutFile || kind == RemoveFile {
		move.Old, move.New = VersionOf(path), VersionOf(from)
	}
	s.Moves = append(s.Moves, move)
}

// Apply makes the moves, unless they have been made already. After an error, call [Stage.Revert]. Call
// it with the commit just before committing, so that a crash can be recovered from.
func (s *Stage) Apply(commit *Commit) error {
	done := s.Begun
	if done && commit == nil {
		return nil
	}
	s.Begun, s.Commit = true, commit
	if err := s.save(); err != nil || done {
		return err
	}
	s.area.moving.Lock()
	defer s.area.moving.Unlock()
	for i := range s.Moves {
		if err := s.make(i); err != nil {
			return err
		}
	}
	return nil
}

// complete makes the moves that have not been made.
func (s *Stage) complete() {
	for i := range s.Moves {
		_ = s.make(i) // fails harmlessly if the move has been made
	}
}

// spare is where the file that a move replaces is kept.
func (s *Stage) spare(move int) string { return filepath.Join(s.Dir, strconv.Itoa(move)) }

func (s *Stage) make(i int) error {
	switch move := s.Moves[i]; {
	case move.Kind == MakeFolder:
		return os.MkdirAll(move.Path, 0o777)
	case move.Kind == RemoveFolder:
		return removeFolder(move.Path)
	case VersionOf(move.Path) != move.Old:
		return fmt.Errorf("%s %w", move.Path, ErrOvertaken)
	case move.Kind == RemoveFile:
		return system.Rename(move.Path, s.spare(i))
	default:
		if err := checkPartitions(move.Path); err != nil {
			return err
		}
		// A hard link keeps the old file in place until the rename, so a reader never finds it missing. Not
		// every file system has links.
		if move.Old != (Version{}) && os.Link(move.Path, s.spare(i)) != nil {
			if err := system.Rename(move.Path, s.spare(i)); err != nil {
				return err
			}
		}
		return system.Rename(move.From, move.Path)
	}
}

// checkPartitions refuses a file whose folder key=value the disk takes for one in another letter case. Its rows would
// be read with that folder's value.
func checkPartitions(file string) error {
	for folder := filepath.Dir(file); strings.Contains(filepath.Base(folder), "="); folder = filepath.Dir(folder) {
		name := filepath.Base(folder)
		if stored := system.StoredName(filepath.Dir(folder), name); stored != name && strings.EqualFold(stored, name) {
			return fmt.Errorf("the partition %s is the same folder as %s on this disk, which ignores letter case. "+
				"Partition by lower() of the column", name, stored)
		}
	}
	return nil
}

func removeFolder(path string) error {
	err := system.RemoveFolder(path)
	if !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) && err != nil {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	return nil
}

// Revert undoes the moves that were made. A file that someone has written since is left alone.
func (s *Stage) Revert() {
	if !s.Begun {
		return
	}
	s.area.moving.Lock()
	defer s.area.moving.Unlock()
	for i, move := range slices.Backward(s.Moves) {
		switch now := VersionOf(move.Path); {
		case move.Kind == MakeFolder:
			_ = removeFolder(move.Path)
		case move.Kind == RemoveFolder:
			_ = os.Mkdir(move.Path, 0o777)
		case now != move.New && now != Version{}:
		case move.Old != Version{}:
			_ = system.Rename(s.spare(i), move.Path)
		case now != Version{}:
			_ = os.Remove(move.Path)
		}
	}
	s.reverted = true
}
