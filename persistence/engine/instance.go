package engine

import (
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

// instance is the open DuckDB.
type instance struct {
	config link.Config
	raw    mapping.Database
	// name is the catalog name of the daemon's database, in lower case.
	name string
	// dataFile says that the database is a CSV, JSON or Parquet file, which
	// DuckDB shows as a view in a database that it keeps nowhere.
	dataFile bool
	pool     pool
	files    openFiles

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
