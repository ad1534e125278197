package database

import (
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/internal/duckfile"
)

// stateOf leaves out the inode, so that a copy has the state of its file.
func stateOf(header duckfile.Header, end int64) stored.State {
	return stored.State{Checkpoint: header.Headers ^ header.Catalog, End: end}
}

// inspectState reads the state of a file that DuckDB does not have open.
func inspectState(path string) (stored.State, error) {
	header, err := duckfile.Inspect(path)
	if err != nil {
		return stored.State{}, err
	}
	log, err := header.ScanLog(path, 0)
	return stateOf(header, log.End), err
}

// follow records the state of a locked file in the lineage, after catchUp. call is the call whose
// commit may have changed it, or "".
func (db *Database) follow(file *files.Held, before stored.State, call op.ID) {
	switch now := stateOf(file.Header, file.End); {
	case db.isTransient(file):
	case !file.Followed:
		file.Followed = true
		db.lineage.Opened(file.Path, now)
	case now != before:
		db.lineage.Reached(file.Path, now, call)
	}
}

// FollowAttached records in the lineage the files that have been attached but not yet written. An
// undo needs that.
func (db *Database) FollowAttached() {
	for _, file := range db.writable(func(string) bool { return true }) {
		if file.TryLock() { // whoever holds it catches up
			_ = db.catchUp(file) // the commit reports the error
			file.Unlock()
		}
	}
}
