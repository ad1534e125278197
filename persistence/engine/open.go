package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/link"
)

var errLocked = errors.New("another program has the database open")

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
	opened, err := c.texts(`SELECT lower(database_name), (type = 'duckdb' AND path IS NULL)::VARCHAR
		FROM system.main.duckdb_databases() WHERE database_name = system.main.current_database()`)
	if err != nil {
		return err
	}
	db.name, db.dataFile = opened[0][0], opened[0][1] == "true"
	if err := db.searchIn(c, placeOf(task.Query{SQL: config.InitSQL, Dir: config.Dir})); err != nil {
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
	if config.ReadWrite && !config.NoWriters {
		// In DuckDB 2.0.0 an interrupted COPY TO can deadlock with the thread that writes its file.
		options["async_threads"] = "0"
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
	raw, err := open(path, options)
	if err != nil && strings.Contains(err.Error(), "in-memory database in read-only mode") {
		// It is a data file, of which DuckDB makes a view. A reader's transactions still keep it from writing.
		delete(options, "access_mode")
		raw, err = open(path, options)
	}
	if err != nil {
		return nil, err
	}
	return &instance{config: config, raw: raw}, nil
}

func open(path string, options map[string]string) (db mapping.Database, err error) {
	var settings mapping.Config
	mapping.CreateConfig(&settings)
	defer mapping.DestroyConfig(&settings)
	for name, value := range options {
		if mapping.SetConfig(settings, name, value) == mapping.StateError {
			return db, fmt.Errorf("DuckDB refuses %s = %s", name, value)
		}
	}
	var message string
	switch {
	case mapping.OpenExt(path, &db, settings, &message) != mapping.StateError:
		return db, nil
	case strings.Contains(message, "Could not set lock on file"):
		return db, fmt.Errorf("%w; try again once it has finished. %w", errLocked, duckError(message))
	}
	return db, duckError(message)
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
