package database

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
)

// scratches are the users' scratch databases that this engine has attached.
// They are hidden, so DuckDB lists them nowhere.
type scratches struct {
	attaching sync.Mutex
	attached  sync.Map // name → files.Database
}

func (s *scratches) list() (list []files.Database) {
	for _, database := range s.attached.Range {
		list = append(list, database.(files.Database))
	}
	return list
}

func (db *Database) scratchFile(name string) string {
	return filepath.Join(files.ScratchRoot(db.Config), name+".duckdb")
}

// HasScratch reports whether a user's scratch database has been made, by this engine or an earlier one.
func (db *Database) HasScratch(name string) bool {
	_, attached := db.scratches.attached.Load(name)
	_, err := os.Stat(db.scratchFile(name))
	return attached || err == nil
}

// OpenScratch attaches a user's scratch database, unless it has been. Any other name it lets be.
func (db *Database) OpenScratch(name string) error {
	if _, attached := db.scratches.attached.Load(name); attached || !link.IsUsersScratch(name) {
		return nil
	}
	db.scratches.attaching.Lock()
	defer db.scratches.attaching.Unlock()
	path := db.scratchFile(name)
	c := db.Connect()
	defer c.Close()
	err := c.Exec(fmt.Sprintf("ATTACH IF NOT EXISTS %s AS %s (READ_WRITE, HIDDEN, STORAGE_VERSION 'latest')",
		sqltext.Literal(path), name))
	if err != nil {
		return err
	}
	db.scratches.attached.Store(name, files.Database{Name: name, Path: path})
	return db.refreshFiles(c)
}

// findServersScratch notes what --init-sql has made in herd_scratch. Later engines read the note.
func (db *Database) findServersScratch(c duck.Conn) error {
	note := filepath.Join(db.Config.WorkDir, serversScratchNote)
	if content, err := system.ReadFile(note); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, json.Unmarshal(content, &db.ServersScratch))
	}
	if db.Config.InitSQL != "" {
		found, err := c.Texts(`SELECT lower(if(schema = 'main', name, schema)) FROM (
			SELECT database_name, schema_name AS schema, table_name AS name FROM system.main.duckdb_tables()
			UNION SELECT database_name, schema_name, view_name FROM system.main.duckdb_views()
			UNION SELECT database_name, schema_name, sequence_name FROM system.main.duckdb_sequences()
			UNION SELECT database_name, schema_name, type_name FROM system.main.duckdb_types() WHERE NOT internal
			UNION SELECT database_name, schema_name, function_name FROM system.main.duckdb_functions()
		) WHERE database_name = $1`, duck.Text(policy.Scratch))
		if err != nil {
			return err
		}
		db.ServersScratch = slices.Concat(found...)
	}
	return errors.Join(os.MkdirAll(files.ScratchRoot(db.Config), 0o700), db.noteServersScratch(db.Config.WorkDir))
}

const serversScratchNote = "servers-scratch.json"

func (db *Database) noteServersScratch(workDir string) error {
	content, _ := json.Marshal(db.ServersScratch) // it is only strings
	return os.WriteFile(filepath.Join(workDir, serversScratchNote), content, 0o600)
}
