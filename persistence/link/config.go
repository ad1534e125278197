package link

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/branches"
)

// InMemory is the name of the database that lasts as long as its daemon.
const InMemory = ":memory:"

// SuitTheDisk is the [Config.UndoLimit] that depends on the size of the disk.
const SuitTheDisk = -1

// Config is all that an engine is told when it starts.
type Config struct {
	// Database is an absolute path, [InMemory], or a name that only DuckDB understands.
	Database  string
	ReadWrite bool
	// NoWriters says that it is ReadWrite only because :memory: always is.
	NoWriters bool
	// StateDir is kept safe from SQL. WorkDir, inside it, holds what lasts only
	// as long as the daemon.
	StateDir, WorkDir string
	// LedgerDir is where commits are noted. By default that is in WorkDir.
	LedgerDir string
	// MustExist says that the database has been open before, and so is not created if it has gone.
	MustExist bool
	// UndoDir holds what undoes past writes, up to UndoLimit bytes. Zero saves nothing,
	// and [SuitTheDisk] leaves the limit to the engine.
	UndoDir   string
	UndoLimit int64
	// ResultsDir holds kept results, each for ResultsTTL, up to ResultsLimit bytes.
	// ExportDir is where exports are written.
	ResultsDir, ExportDir string
	ResultsLimit          int64
	ResultsTTL            time.Duration
	// Dir is the working directory of whoever started the daemon.
	Dir string
	// Shared says that clients have working directories of their own.
	Shared bool
	// Sealed confines the whole engine to AllowDirs, beneath the sandbox of each call.
	Sealed    bool
	AllowDirs []string
	// NotesDir is the daemon's own folder of notes, and NotesSentDir says which notes and warnings
	// each client has had.
	NotesDir, NotesSentDir string
	MemoryLimit            int64
	Threads                int
	NoAutoinstall          bool
	// Branches is where the database's branches are kept.
	Branches branches.Store
	// Branch is set for the engine of a branch.
	Branch *Branch
	// Team is set if the daemon serves a network.
	Team *Team
	// InitSQL runs on the first engine only. Later ones replay Changes.
	InitSQL string
	Changes []Change
}

// Branch is what the engine of a branch knows of it.
type Branch struct {
	Folder branches.Folder
	// Of is the main database, as its own engine was given it, and UnlistedDir is that engine's.
	Of, UnlistedDir string
	// Changes are the main engine's, which this one repeats before its own.
	Changes []Change
}

// CrashFile is where an engine leaves its last words.
func (c Config) CrashFile() string { return filepath.Join(c.WorkDir, "crash") }

// UnlistedDir holds folders with random names, whose files a sandboxed DuckDB may open.
func (c Config) UnlistedDir() string { return filepath.Join(c.WorkDir, "attached") }

// Change is a statement that changed the DuckDB instance rather than a
// database, and so must be run again on the next engine.
type Change struct {
	// Key identifies what was changed. A later change replaces an earlier one
	// with the same key, and one without SQL only removes it.
	Key    string
	SQL    string
	Params []op.Param
	// IfAbsent lets an earlier change with the same key stand.
	IfAbsent bool
	// File must still exist, or replaying an ATTACH would create it afresh.
	File string
	// EncryptionKey is set if it attaches an encrypted database.
	EncryptionKey string
	// ByWriter keeps read-only clients from undoing it.
	ByWriter bool
	// ByInitSQL says that every client may use what it adds, whatever the client's reach.
	ByInitSQL bool
	// Session, if set, is the form to run on every connection.
	Session string
	// NeedsCatalog says that Session fails once a schema or a table is dropped,
	// and SetsSchema that it chooses the schema in which calls start.
	NeedsCatalog, SetsSchema bool
}

// with returns the changes to replay once c has happened.
func with(changes []Change, c Change) []Change {
	sameKey := func(earlier Change) bool { return earlier.Key == c.Key }
	if c.IfAbsent && slices.ContainsFunc(changes, sameKey) {
		return changes
	}
	changes = slices.DeleteFunc(slices.Clone(changes), sameKey)
	if c.SQL != "" {
		changes = append(changes, c)
	}
	return changes
}
