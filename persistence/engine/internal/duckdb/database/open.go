// Package database is the open DuckDB of one engine: it opens it, brings it to
// the state that calls expect, and lends them connections.
package database

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/confine"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/undolog"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/internal/ledger"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
)

// portableFormat opens in every DuckDB since 1.0. Files that exist keep theirs.
const portableFormat = "v1.0.0"

// Database is the open DuckDB. It is safe for concurrent use.
type Database struct {
	policy.Instance
	// Spelled is Name in its own letter case.
	Spelled string
	// DataFile says that the database is a CSV, JSON or Parquet file, which
	// DuckDB shows as a view in a database that it keeps nowhere.
	DataFile bool
	// NotRestored says what the last engine had that this one lacks.
	NotRestored string

	// Formats knows how its files are to be read.
	Formats *formats.Library
	// Ledger notes each commit.
	Ledger *ledger.Writer
	// Keys are those of the encrypted databases that have been attached.
	Keys undolog.Keys

	send func(link.Frame)
	pool pool
	// allowed is empty unless the kernel confines the engine.
	allowed   confine.Allowed
	scratches scratches
	// workDir is the real path of the folder of the daemon's own databases.
	workDir string
	// elsewhere says that a database that is no DuckDB file is attached for writing.
	elsewhere atomic.Bool
	// sessionSteps is the part of --init-sql that each connection must repeat.
	sessionSteps []link.Change
	definitions  definitions
	snapshots    snapshots
	// lineage is nil if nothing is saved for undo.
	lineage *stored.Lineage
	// backups counts those under way, which put off checkpoints.
	backups atomic.Int32
	recent  recentCommits
	warned  atomic.Bool
}

// Open opens the database and brings it to the state that calls expect. It
// tells the daemon through send what the next engine must know.
func Open(config link.Config, send func(link.Frame)) (*Database, error) {
	if err := files.EnterWorkingDir(config); err != nil {
		return nil, err
	}
	if config.Branch != nil {
		config.Changes = slices.Concat(companionChanges(config), config.Changes)
	}
	library := &formats.Library{}
	raw, err := openDuckDB(config, library)
	if err != nil {
		return nil, explainLock(err)
	}
	db := &Database{
		Formats: library, send: send, workDir: layout.RealPath(config.WorkDir),
		Instance: policy.Instance{Database: raw, Config: config, Files: files.NewOpen(config.StateDir)},
	}
	if config.UndoLimit != 0 {
		db.lineage = stored.NewLineage(filepath.Join(config.UndoDir, "lineage"))
	}
	db.snapshots.kept = map[*Conn]struct{}{}
	db.Aside, db.Ledger = db.aside, config.Ledger().NewWriter(config.Database != link.InMemory)
	c := db.Connect()
	defer c.Close()
	return db, db.start(c)
}

func explainLock(err error) error {
	if duck.AsError(err).Cause == duck.Locked {
		return fmt.Errorf("another program has the database open; try again once it has finished. %w", err)
	}
	return err
}

func openDuckDB(config link.Config, library *formats.Library) (*duck.Database, error) {
	if standIn, err := library.StandInFor(config); err != nil {
		return nil, err
	} else if standIn != "" { // a SQLite file or a workbook is opened as views, for reading
		config.Database, config.ReadWrite = standIn, false
	}
	path := config.Database
	settings := map[string]string{
		"duckdb_api":                    "duckherd",
		"checkpoint_threshold":          "1000TB", // Commit checkpoints once the ledger has no need of the log
		"memory_limit":                  strconv.FormatInt(config.MemoryLimit, 10) + "B",
		"storage_compatibility_version": portableFormat,
		"temp_directory":                files.SpillRoot(config),
	}
	if config.Threads > 0 {
		settings["threads"] = strconv.Itoa(config.Threads)
	}
	if config.ReadWrite && !config.NoWriters {
		// In DuckDB 2.0.0 an interrupted COPY TO can deadlock with the thread that writes its file.
		settings["async_threads"] = "0"
	}
	if config.NoAutoinstall {
		settings["autoinstall_known_extensions"] = "false"
	}
	if path == link.InMemory {
		// A file, so that the data outlives a killed engine.
		path = filepath.Join(config.WorkDir, policy.Memory+".duckdb")
		settings["storage_compatibility_version"] = "latest"
	} else if err := checkExists(config); err != nil {
		return nil, err
	} else if !config.ReadWrite {
		settings["access_mode"] = "read_only"
	}
	if _, err := os.Stat(path + ".wal"); err == nil && !config.NoAutoinstall {
		return openWithLog(path, settings)
	}
	raw, err := duck.Open(path, settings)
	if duck.AsError(err).Cause == duck.DataFile {
		delete(settings, "access_mode") // a reader's transactions still keep it from writing
		return duck.Open(path, settings)
	}
	return raw, err
}

// openWithLog replays a log without downloads. DuckDB does that before it loads its built-in extensions, and
// would try to install one whose function the log names, which fails without a network.
func openWithLog(path string, settings map[string]string) (*duck.Database, error) {
	settings["autoinstall_known_extensions"] = "false"
	raw, err := duck.Open(path, settings)
	if err != nil {
		return nil, err
	}
	c := raw.Connect()
	defer c.Close()
	return raw, c.Exec("SET GLOBAL autoinstall_known_extensions = true")
}

func checkExists(config link.Config) error {
	path := config.Database
	switch _, err := os.Stat(path); {
	case !filepath.IsAbs(path) || !errors.Is(err, os.ErrNotExist):
	case config.MustExist:
		return &duck.Error{Class: duck.IO,
			Text: "the database " + path + " was removed or moved while the daemon was running. " +
				"Put a database there, or start a client with --read-write to create an empty one."}
	case !config.ReadWrite:
		return &duck.Error{
			Class: duck.IO, Text: "the database " + path +
				" does not exist. Check the path, or add --read-write to create it.",
		}
	}
	return nil
}

func (db *Database) start(c duck.Conn) error {
	config := db.Config
	attach := fmt.Sprintf("ATTACH %s AS %s (READ_WRITE, STORAGE_VERSION 'latest')",
		sqltext.Literal(filepath.Join(config.WorkDir, policy.Scratch+".duckdb")), policy.Scratch)
	if config.Database == link.InMemory {
		attach += "; SET storage_compatibility_version = " + sqltext.Literal(portableFormat)
	}
	if err := errors.Join(c.Exec(attach), db.Formats.Install(db.Database, c)); err != nil {
		return err
	}
	opened, err := c.Texts(`SELECT lower(database_name), (type = 'duckdb' AND path IS NULL)::VARCHAR, database_name
		FROM system.main.duckdb_databases() WHERE database_name = system.main.current_database()`)
	if err != nil {
		return err
	}
	db.Name, db.DataFile, db.Spelled = opened[0][0], opened[0][1] == "true", opened[0][2]
	scope := policy.ScopeOf(op.Request{
		Op:     op.SQL{Text: config.InitSQL},
		Rights: identity.Rights{Dir: config.Dir, Access: identity.ReadWrite, Reach: identity.Reach{Everywhere: true}},
	})
	if err := db.searchIn(c, scope.Place); err != nil {
		return err
	}
	db.restore(c, true)
	if config.InitSQL != "" {
		if err := db.refreshFiles(c); err != nil {
			return err
		}
		db.send(link.Frame{Kind: link.Initializing})
		if err := db.initialize(c, scope); err != nil {
			return fmt.Errorf("--init-sql failed: %w", err)
		}
	}
	setUp, err := db.readSetUp(c)
	if err != nil {
		return err
	}
	db.restore(c, false)
	if err := db.refreshFiles(c); err != nil {
		return err
	}
	_ = db.catchUp(db.Files.Held()...) // with what --init-sql wrote, and what an earlier engine left
	return db.startSandbox(c, setUp)
}

func (db *Database) refreshFiles(c duck.Conn) error {
	return db.Files.Refresh(func() ([]files.Database, error) {
		attached, elsewhere, err := listAttached(c)
		db.elsewhere.Store(elsewhere)
		return append(attached, db.scratches.list()...), err
	})
}

// listAttached returns the DuckDB files that a connection sees, and whether it
// may write to a database of another kind.
func listAttached(c duck.Conn) (attached []files.Database, elsewhere bool, err error) {
	rows, err := c.Texts(`SELECT lower(database_name), path, readonly::VARCHAR, type
		FROM system.main.duckdb_databases() WHERE path IS NOT NULL OR type <> 'duckdb'`)
	for _, row := range rows {
		if readOnly := row[2] == "true"; row[3] == "duckdb" {
			attached = append(attached, files.Database{Name: row[0], Path: row[1], ReadOnly: readOnly})
		} else if !readOnly {
			elsewhere = true
		}
	}
	return attached, elsewhere, err
}

// InvalidatedBy reports whether an error has left the instance, or a database in it, refusing all
// work. It asks DuckDB, since the error's message is no reliable guide.
func (db *Database) InvalidatedBy(err error) bool {
	mayInvalidate := func(err error) bool {
		class := duck.AsError(err).Class
		return class == duck.Fatal || class == duck.Internal || class == duck.IO || class == duck.Transaction
	}
	if !mayInvalidate(err) {
		return false
	}
	c := db.Connect()
	defer c.Close()
	names, err := c.Texts("SELECT database_name FROM system.main.duckdb_databases() WHERE type = 'duckdb' AND " +
		"NOT internal")
	for _, hidden := range db.scratches.list() {
		names = append(names, []string{hidden.Name})
	}
	for i := 0; i < len(names) && !mayInvalidate(err); i++ {
		err = c.Exec("USE " + sqltext.Identifier(names[i][0], "main"))
	}
	return mayInvalidate(err)
}

// Close waits for the connections that are lent, and checkpoints.
func (db *Database) Close() {
	db.pool.close()
	if db.CheckFiles() == nil { // or the checkpoint would damage the new file, or remove its log
		_ = db.Ledger.Sync()
		db.Database.Close()
		_ = db.catchUp(db.Files.Held()...) // so that a copy of the closed file is known
	}
}
