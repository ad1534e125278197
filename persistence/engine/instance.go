package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/duckherd/duckherd/persistence/link"
)

const (
	scratch = "herd_scratch"
	// memory is the catalog name that DuckDB gives to :memory:, and to memory.duckdb.
	memory = "memory"
	// portableFormat opens in every DuckDB since 1.0. Files that exist keep theirs.
	portableFormat = "v1.0.0"
)

var errLocked = errors.New("another program has the database open")

// instance is the open DuckDB.
type instance struct {
	config link.Config
	raw    mapping.Database
	// name is the catalog name of the daemon's database, in lower case.
	name  string
	pool  pool
	files openFiles

	// sessionSQL is the part of --init-sql that each connection must repeat.
	sessionSQL []string
	// notRestored says what the last engine had that this one lacks.
	notRestored string
	warned      atomic.Bool
	// writersOwn has the keys of the changes that writers made.
	writersOwn sync.Map
	// settingsLocked says that --init-sql asked for lock_configuration.
	settingsLocked bool

	connecting sync.Mutex
	lastID     mapping.IdxT
	// strangers grows when DuckDB is found to have opened a connection for itself.
	strangers atomic.Int64
}

// start opens the database and brings it to the state that calls expect.
func (e *engine) start(config link.Config) error {
	if err := enterWorkingDir(config); err != nil {
		return err
	}
	db, err := openInstance(config)
	if err != nil {
		return err
	}
	e.db = db
	c := db.connect()
	defer c.close()

	setUp := fmt.Sprintf("ATTACH %s AS %s (READ_WRITE, STORAGE_VERSION 'latest')",
		quoteLiteral(filepath.Join(config.WorkDir, scratch+".duckdb")), scratch)
	if config.Database == link.InMemory {
		setUp += "; SET storage_compatibility_version = " + quoteLiteral(portableFormat)
	}
	if err := c.exec(setUp); err != nil {
		return err
	}
	name, err := c.texts("SELECT lower(system.main.current_database())")
	if err != nil {
		return err
	}
	db.name = name[0][0]
	if err := db.searchIn(c, config.Dir); err != nil {
		return err
	}
	db.restore(c)
	if config.InitSQL != "" {
		if err := db.files.refresh(c); err != nil {
			return err
		}
		e.send(link.Frame{Kind: link.Initializing})
		if err := e.initialize(c); err != nil {
			return fmt.Errorf("--init-sql failed: %w", err)
		}
	}
	if err := db.files.refresh(c); err != nil {
		return err
	}
	return db.sandbox(c)
}

func openInstance(config link.Config) (*instance, error) {
	path := config.Database
	options := map[string]string{
		"duckdb_api":                    "duckherd",
		"memory_limit":                  strconv.FormatInt(config.MemoryLimit, 10) + "B",
		"storage_compatibility_version": portableFormat,
		"temp_directory":                filepath.Join(config.WorkDir, "spill"),
	}
	if config.Threads > 0 {
		options["threads"] = strconv.Itoa(config.Threads)
	}
	if config.NoAutoinstall {
		options["autoinstall_known_extensions"] = "false"
	}
	if path == link.InMemory {
		// A file, so that the data outlives a killed engine.
		path = filepath.Join(config.WorkDir, memory+".duckdb")
		options["storage_compatibility_version"] = "latest"
	} else if !config.ReadWrite {
		options["access_mode"] = "read_only"
		if _, err := os.Stat(path); filepath.IsAbs(path) && errors.Is(err, os.ErrNotExist) {
			return nil, duckError("IO Error: the database " + path + " does not exist. Check the path, or add --read-write to create it.")
		}
	}

	var settings mapping.Config
	mapping.CreateConfig(&settings)
	defer mapping.DestroyConfig(&settings)
	for name, value := range options {
		if mapping.SetConfig(settings, name, value) == mapping.StateError {
			return nil, fmt.Errorf("DuckDB refuses %s = %s", name, value)
		}
	}
	db := &instance{config: config}
	var message string
	if mapping.OpenExt(path, &db.raw, settings, &message) == mapping.StateError {
		if strings.Contains(message, "Could not set lock on file") {
			return nil, fmt.Errorf("%w; try again once it has finished. %w", errLocked, duckError(message))
		}
		return nil, duckError(message)
	}
	return db, nil
}

// sandbox closes every door but the allowed folders. DuckDB lets no SQL open
// them again.
func (db *instance) sandbox(c conn) error {
	if !db.sandboxed() {
		return nil
	}
	// DuckDB checks a relative path against the working directory before it
	// searches the client's, and then checks what it finds.
	allowed := []string{quoteLiteral(voidRoot(db.config)), quoteLiteral(attachedRoot(db.config))}
	for _, dir := range db.config.AllowDirs {
		allowed = append(allowed, quoteLiteral(dir))
	}
	return c.exec("SET allowed_directories = [" + strings.Join(allowed, ", ") + "];" +
		"SET autoinstall_known_extensions = false; SET autoload_known_extensions = false;" +
		"SET enable_external_access = false")
}

func (db *instance) sandboxed() bool { return len(db.config.AllowDirs) > 0 }

// connect opens a bare connection. DuckDB numbers connections in sequence, so
// a gap gives away one that this process did not ask for.
func (db *instance) connect() conn {
	db.connecting.Lock()
	defer db.connecting.Unlock()
	var (
		c       conn
		context mapping.ClientContext
	)
	mapping.Connect(db.raw, &c.raw)
	mapping.ConnectionGetClientContext(c.raw, &context)
	defer mapping.DestroyClientContext(&context)
	id := mapping.ClientContextGetConnectionId(context)
	if id != db.lastID+1 {
		db.strangers.Add(1)
	}
	db.lastID = id
	return c
}

// strangerSince reports whether DuckDB has opened a connection for itself
// since strangers stood at before.
func (db *instance) strangerSince(before int64) bool {
	db.connect().close()
	return db.strangers.Load() != before
}

// close checkpoints, which DuckDB does when the last connection has gone.
func (db *instance) close() {
	db.pool.close()
	mapping.Close(&db.raw)
}
