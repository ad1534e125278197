// Package duck is DuckDB's C API in Go's terms: handles, values, vectors and
// typed errors. It is the only importer of the driver. It uses the driver's
// mapping package, as database/sql would hold whole results in memory and hide
// progress. Each quirk of DuckDB that duckherd relies on has a test here.
//
// The driver is marcboeker/go-duckdb at its present path. The old path is frozen at DuckDB 1.4.1,
// which cannot open files of 2.0, cannot stream, interrupts only once, and leaves half-written
// files after a cancelled COPY.
package duck

// void herdCompileGrammar(void);
import "C"

import (
	"fmt"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// Version returns the version of the DuckDB that is linked in.
func Version() string { return mapping.LibraryVersion() }

// Database is an open DuckDB instance. It is safe for concurrent use.
type Database struct{ raw mapping.Database }

// Open opens a database with the given settings.
func Open(path string, settings map[string]string) (*Database, error) {
	// DuckDB compiles its grammar once, and needs it halfway through opening. That takes a tenth of the time.
	go func() { C.herdCompileGrammar() }()
	var config mapping.Config
	mapping.CreateConfig(&config)
	defer mapping.DestroyConfig(&config)
	mapping.SetConfig(config, "errors_as_json", "true")
	for name, value := range settings {
		if mapping.SetConfig(config, name, value) == mapping.StateError {
			return nil, fmt.Errorf("DuckDB refuses %s = %s", name, value)
		}
	}
	var (
		db      Database
		message string
	)
	if mapping.OpenExt(path, &db.raw, config, &message) == mapping.StateError {
		return nil, newError(message, "")
	}
	return &db, nil
}

// Close closes the instance, which DuckDB checkpoints once its last connection has gone.
func (db *Database) Close() { mapping.Close(&db.raw) }

// Connect opens a connection.
func (db *Database) Connect() (c Conn) {
	mapping.Connect(db.raw, &c.raw)
	return c
}
