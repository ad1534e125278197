package database

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/confine"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/sandbox"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/chart"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
)

// readSetUp notes what --db-path and --init-sql have made of the instance, before any call's change is repeated.
func (db *Database) readSetUp(c duck.Conn) (setUp sandbox.SetUp, err error) {
	home, _ := os.UserHomeDir() // without one DuckDB stores no secrets
	setUp.SecretDir = filepath.Join(home, ".duckdb", "stored_secrets")
	setUp.ExtensionDirs = []string{filepath.Join(home, ".duckdb", "extensions")}
	defer func() { db.Additions.SecretDir = setUp.SecretDir }()
	config := db.Config
	isRemote := config.Database != link.InMemory && !filepath.IsAbs(config.Database)
	if config.InitSQL == "" && len(config.Changes) == 0 && !isRemote {
		return setUp, nil // which spares a start the queries
	}
	settings, errSettings := c.Texts(`SELECT system.main.current_setting('secret_directory'),
		system.main.current_setting('enable_external_access')::VARCHAR,
		(SELECT bool_or(type IN ('ducklake', 'iceberg', 'delta', 'unity_catalog'))::VARCHAR
			FROM system.main.duckdb_databases())`)
	paths, errPaths := c.Texts("SELECT unnest(system.main.current_setting('allowed_paths'))")
	dirs, errDirs := c.Texts("SELECT unnest(system.main.current_setting('extension_directories'))")
	if err := cmp.Or(errSettings, errPaths, errDirs); err != nil {
		return setUp, err
	}
	setUp.SecretDir = settings[0][0]
	db.HasOwnSandbox = settings[0][1] == "false"
	setUp.HasLake = settings[0][2] == "true"
	setUp.AllowedPaths = slices.Concat(paths...)
	for _, dir := range slices.Concat(dirs...) {
		path, _ := files.Absolute(dir, config.Dir)
		setUp.ExtensionDirs = append(setUp.ExtensionDirs, filepath.Clean(path))
	}
	db.Additions.SetUpExtensions, err = policy.LoadedExtensions(c)
	return setUp, err
}

// startSandbox has each call from now on keep to its own reach.
func (db *Database) startSandbox(c duck.Conn, setUp sandbox.SetUp) error {
	db.Rules = sandbox.NewRules(db.Config, setUp, db.Files)
	if err := policy.RemoveForbiddenFunctions(c); err != nil {
		return err
	}
	if db.Config.Team != nil {
		// Without the setting, "did you mean" would look into the users' hidden databases.
		if err := cmp.Or(db.findServersScratch(c), c.Exec("SET GLOBAL catalog_error_max_schemas = 0")); err != nil {
			return err
		}
	}
	if db.Config.Sealed {
		return db.seal(c, setUp)
	}
	c.ScreenExtensions(db.screenExtensions)
	return nil
}

// Admit sets whether the current thread may load extensions. The call's goroutine must be locked to
// the thread, and calls leave when it ends.
func (db *Database) Admit(reach identity.Reach) (leave func()) {
	duck.BarExtensions(!reach.HasNetwork())
	if !reach.HasNetwork() {
		return func() {}
	}
	return db.Additions.BeginLoading()
}

// screenExtensions lets DuckDB install and load extensions only for a call that may use the
// network. A worker thread cannot be traced to its call, so it is allowed while any such call runs.
func (db *Database) screenExtensions(path string, barred bool) error {
	// DuckDB reads the stored secrets once for all calls, so the guard decides who may use them.
	isForSecrets := layout.Holds(db.Additions.SecretDir, path)
	if !isForSecrets && (barred || !db.Additions.IsLoading()) {
		return errors.New("this client may not install or load an extension")
	}
	return nil
}

// seal turns on DuckDB's own sandbox and the kernel's, which hold for every call and cannot be turned off.
func (db *Database) seal(c duck.Conn, setUp sandbox.SetUp) error {
	config := db.Config
	// DuckDB checks a relative path against the working directory before it
	// searches the client's, and then checks what it finds.
	dirs := append([]string{
		files.EmptyRoot(config), files.AttachedRoot(config), files.ScratchRoot(config), config.ExportDir,
	}, config.AllowDirs...)
	if err := db.confine(c); err != nil {
		return err
	}
	db.HasOwnSandbox = true
	return c.Exec("SET allowed_directories = " + readcall.List(dirs) + ";" +
		// One may be a file.
		"SET allowed_paths = " + readcall.List(slices.Concat(setUp.AllowedPaths, config.AllowDirs)) + ";" +
		"SET autoinstall_known_extensions = false; SET autoload_known_extensions = false;" +
		"SET enable_external_access = false")
}

// confine backs DuckDB's sandbox with the kernel's. It does nothing if --db-path or --init-sql has
// attached anything but a local DuckDB file, since the files and hosts that this needs are unknown.
func (db *Database) confine(c duck.Conn) error {
	config := db.Config
	foreign, err := c.Texts(`SELECT type FROM system.main.duckdb_databases() WHERE type <> 'duckdb' OR contains(path, '://')`)
	if err != nil {
		return err
	}
	if len(foreign) > 0 {
		db.send(link.Frame{
			Kind: link.Unconfined, Text: "the kernel does not confine the engine, " +
				"as a database is attached that is no local DuckDB file",
		})
		return nil
	}
	if gap := confine.Gap(); gap != "" {
		db.send(link.Frame{Kind: link.Unconfined, Text: gap})
	}
	// --init-sql may have chosen these.
	chosen, err := c.Texts(`SELECT unnest(system.main.current_setting('allowed_paths')), 'file'
		UNION ALL SELECT system.main.current_setting('temp_directory'), 'folder'`)
	if err != nil {
		return err
	}
	own := []string{
		config.WorkDir, string(config.Ledger()), config.UndoDir, config.ResultsDir, config.ExportDir,
		config.NotesDir, config.NotesSentDir, config.Branches.Dir,
	}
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
			readable = append(readable, filepath.Dir(layout.RealPath(config.Database))) // where its log comes and goes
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
	db.allowed, err = confine.Enter(slices.Concat(own, writable), readable)
	return err
}
