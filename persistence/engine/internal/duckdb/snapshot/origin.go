package snapshot

import (
	"encoding/json"
	"os"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/database"
	"github.com/duckherd/duckherd/persistence/internal/duckfile"
	"github.com/duckherd/duckherd/persistence/system"
)

// A DuckDB file has no identity of its own. But it stays the same inode while programs write it,
// its count of checkpoints only grows, and its headers change only with that count.

func headerOf(db *database.Database) (header duckfile.Header) {
	if file := db.OwnFile(); file != nil {
		file.Lock()
		defer file.Unlock()
		header = file.Header
	}
	return header
}

// NoteOrigin writes down which file the database is, unless the path of the note is empty.
func NoteOrigin(db *database.Database, path string) error {
	if path == "" {
		return nil
	}
	content, _ := json.Marshal(headerOf(db)) // it is only numbers
	return os.WriteFile(path, content, 0o600)
}

// CheckOrigin refuses a merge into another file than its branch came from, unless a side is preferred.
func CheckOrigin(db *database.Database, asked op.Merge) error {
	var was duckfile.Header
	if content, _ := system.ReadFile(asked.Origin); asked.Prefer != "" || json.Unmarshal(content, &was) != nil {
		return nil
	}
	now := headerOf(db)
	if now.Checkpoint == was.Checkpoint || now.Inode == was.Inode && now.Count > was.Count {
		return nil
	}
	return op.Errorf(op.MergeConflict,
		"The database's file has been replaced or restored since the branch was made, so nothing was changed. "+
			"To merge into this one all the same, choose who wins any conflict: duckherd merge %s --prefer main, "+
			"or --prefer branch.", asked.Branch)
}
