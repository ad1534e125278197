package database

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/chart"
	"github.com/duckherd/duckherd/persistence/engine/internal/confine"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

// sandbox closes every door but the allowed folders. DuckDB lets no SQL open them again.
func (db *Database) sandbox(c duck.Conn) error {
	if !db.Sandboxed() {
		return nil
	}
	// DuckDB checks a relative path against the working directory before it
	// searches the client's, and then checks what it finds.
	allowed := append([]string{files.EmptyRoot(db.Config), files.AttachedRoot(db.Config), files.ScratchRoot(db.Config)}, db.Config.AllowDirs...)
	for i, dir := range allowed {
		allowed[i] = sqltext.Literal(dir)
	}
	if err := db.confine(c); err != nil {
		return err
	}
	if err := db.keepUsersApart(c); err != nil {
		return err
	}
	return c.Exec("SET allowed_directories = [" + strings.Join(allowed, ", ") + "];" +
		"SET autoinstall_known_extensions = false; SET autoload_known_extensions = false;" +
		"SET enable_external_access = false")
}

// confine has the kernel stand behind DuckDB's sandbox. It cannot if --db-path
// or --init-sql has attached anything but a local DuckDB file, as there is no
// knowing which files and hosts that needs.
func (db *Database) confine(c duck.Conn) error {
	config := db.Config
	foreign, err := c.Texts(`SELECT type FROM system.main.duckdb_databases() WHERE type <> 'duckdb' OR contains(path, '://')`)
	if err != nil || len(foreign) > 0 {
		return err
	}
	// --init-sql may have chosen these.
	chosen, err := c.Texts(`SELECT unnest(system.main.current_setting('allowed_paths')), 'file'
		UNION ALL SELECT system.main.current_setting('temp_directory'), 'folder'`)
	if err != nil {
		return err
	}
	own := []string{config.WorkDir, string(config.Ledger()), config.UndoDir, config.ResultsDir, config.ExportDir}
	writable, readable := slices.Clone(config.AllowDirs), append(chart.FontDirs(), config.Database)
	for _, row := range chosen {
		if row[1] == "file" {
			writable = append(writable, row[0])
		} else if !files.Within(config.WorkDir, row[0]) {
			own = append(own, row[0])
		}
	}
	own = slices.DeleteFunc(own, func(dir string) bool { return dir == "" })
	for _, file := range db.Files.Held() {
		if strings.EqualFold(file.Name, db.Name) && formats.StandsFor(file.Path) == formats.SQLite {
			readable = append(readable, filepath.Dir(link.RealPath(config.Database))) // where its log comes and goes
		}
		if file.ReadOnly {
			readable = append(readable, file.Path, file.Path+".wal")
		} else {
			writable = append(writable, filepath.Dir(file.Path)) // where its log comes and goes
		}
	}
	for _, dir := range own {
		_ = os.MkdirAll(dir, 0o700) // what needs the folder says why it cannot be made
	}
	db.walls, err = confine.Enter(slices.Concat(own, writable), readable)
	return err
}

// keepUsersApart hides from SQL what the daemon keeps for its users.
func (db *Database) keepUsersApart(c duck.Conn) error {
	if db.Config.Team == nil {
		return nil
	}
	db.Private = files.NewPrivate(db.Config, db.Files.Held())
	for _, dir := range db.Config.AllowDirs {
		for _, private := range db.Config.Team.Private {
			if !duck.CanScreen && (files.Within(dir, private) || files.Within(private, dir)) {
				return fmt.Errorf("--allow-dir %s would let every user read %s, which only Linux can prevent. Move one of the two", dir, private)
			}
		}
	}
	duck.Screen(db.Private.Allows)
	if err := db.findServersScratch(c); err != nil {
		return err
	}
	return c.Exec("SET GLOBAL catalog_error_max_schemas = 0") // or "did you mean" would look into hidden databases
}
