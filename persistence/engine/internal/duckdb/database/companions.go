package database

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
)

// Every name means on a branch what it means on the main database. So the engine of a branch repeats the main one's
// attachments, for reading. It cannot open a file that the main engine writes, and is given a copy of each: a
// companion.

// companionOf returns where the engine that has a work folder finds its copy of a file.
func companionOf(file, workDir string) string {
	file = layout.RealPath(file)
	folder := fmt.Sprintf("%.8x", sha256.Sum256([]byte(file)))
	return filepath.Join(workDir, "companions", folder, filepath.Base(file))
}

// CopyCompanions fills the work folder of a branch's engine. scratch is the caller's own herd_scratch.
func (db *Database) CopyCompanions(workDir, scratch string, progress func(percent float64) error) error {
	if db.HasScratch(scratch) {
		if err := db.OpenScratch(scratch); err != nil {
			return err
		}
	}
	draft := workDir + ".new"
	defer os.RemoveAll(draft)
	if err := errors.Join(os.RemoveAll(draft),
		os.MkdirAll(files.ScratchRoot(link.Config{WorkDir: draft}), 0o700)); err != nil {
		return err
	}
	for _, file := range db.Files.Held() {
		path := companionOf(file.Path, draft)
		switch {
		case file.Name == policy.Scratch || file.Name == scratch:
			path = filepath.Join(draft, strings.TrimPrefix(file.Path, db.workDir))
		case file.ReadOnly || file.Name == db.Name || link.IsUsersScratch(file.Name):
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if _, err := db.Copy(file, path, progress); err != nil {
			return err
		}
	}
	if db.Config.Team != nil {
		if err := db.noteServersScratch(draft); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(workDir), system.Rename(draft, workDir))
}

// companionChanges returns the main engine's changes to its instance, as the engine of a branch repeats them.
func companionChanges(config link.Config) []link.Change {
	changes := slices.Clone(config.Branch.Changes)
	for i, change := range changes {
		if !strings.HasPrefix(change.Key, policy.AttachKey) {
			continue
		}
		attach := policy.AttachForReading(sqltext.One(change.SQL))
		if change.File != "" {
			copied := companionOf(change.File, config.WorkDir)
			if _, err := os.Stat(copied); err == nil {
				attach = policy.AttachInstead(attach, copied)
			}
		}
		changes[i].SQL = attach.SQL()
	}
	return changes
}
