package policy

import (
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/sandbox"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
)

// DuckDB shares attachments, extensions and secrets among all its connections.
// This file keeps what one client has added from widening the reach of another.

// Additions is what calls have added to the instance. It is safe for concurrent use.
type Additions struct {
	// Attachments has the [link.Change] of each database that has been attached, by its name.
	Attachments sync.Map
	// SetUpExtensions are the extensions that --init-sql or --db-path has loaded. Every client may
	// use them.
	SetUpExtensions []string
	// SecretDir is where DuckDB stores secrets.
	SecretDir string

	// loaders counts the running calls that may load an extension, and loads
	// grows whenever one may have been loaded.
	loaders, loads atomic.Int64
	// extensions is nil until one may have been loaded.
	extensions atomic.Pointer[extensionList]
	// functions maps an extension's name to the names of its functions.
	functions sync.Map
}

// extensionList is the extensions that were loaded when Additions.loads had a value.
type extensionList struct {
	names []string
	loads int64
}

// BeginLoading is called before anything that may load an extension, and done after it.
func (a *Additions) BeginLoading() (done func()) {
	a.loaders.Add(1)
	return func() {
		a.loads.Add(1)
		a.loaders.Add(-1)
	}
}

// IsLoading reports whether anything is running that may load an extension.
func (a *Additions) IsLoading() bool { return a.loaders.Load() > 0 }

// loadedByCalls returns the extensions that calls have loaded. It asks DuckDB only if a call with
// network access has run since the last time.
func (a *Additions) loadedByCalls(c duck.Conn) ([]string, error) {
	loading, loads, known := a.IsLoading(), a.loads.Load(), a.extensions.Load()
	if known == nil {
		known = &extensionList{}
	}
	if !loading && known.loads == loads {
		return known.names, nil
	}
	names, err := LoadedExtensions(c)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(a.SetUpExtensions, name) })
	a.extensions.Store(&extensionList{names, loads})
	return names, nil
}

// SeesAll reports whether the call may use all that the instance has.
func (g *Guard) SeesAll() bool {
	if g.sandbox() == nil {
		return true
	}
	for name := range g.Instance.Additions.Attachments.Range {
		if g.checkAttached(name.(string)) != nil {
			return false
		}
	}
	closed, err := g.closedFunctions()
	return err == nil && len(closed) == 0
}

// checkAttached refuses an attached database that is out of the call's reach.
func (g *Guard) checkAttached(name string) error {
	change, attached := g.Instance.Additions.Attachments.Load(name)
	if !attached || g.sandbox() == nil {
		return nil
	}
	if database, screened := g.Instance.toScreen(change.(link.Change)); screened {
		return asRefusal(g.sandbox().CheckDatabase(database))
	}
	return nil
}

// toScreen returns the database of an ATTACH, and whether access to it must be checked for each
// client. Databases in the engine's own folder need no check: they are in memory, or have only
// views whose files are checked as they are read.
func (in *Instance) toScreen(change link.Change) (_ duck.Attachment, screened bool) {
	name, attaches := strings.CutPrefix(change.Key, AttachKey)
	isOwn := layout.Holds(files.AttachedRoot(in.Config), change.File) ||
		(in.Config.Branch != nil && layout.Holds(in.Config.Branch.UnlistedDir, change.File))
	return duck.Attachment{Name: name, File: change.File}, attaches && change.SQL != "" && !change.ByInitSQL && !isOwn
}

// ScreenAttached hides an attached database from the clients that cannot reach its file. It must be
// given each change to the instance, in the transaction that made it.
func (in *Instance) ScreenAttached(c duck.Conn, change link.Change) error {
	database, screened := in.toScreen(change)
	if _, existed := in.Additions.Attachments.Load(database.Name); !screened ||
		(change.IfAbsent && (existed || in.isFixed(database.Name))) {
		return nil
	}
	return c.ScreenDatabase(database)
}

func (in *Instance) isFixed(database string) bool { return database == Scratch || database == in.Name }

// closedFunctions returns the extension of each function that the call may not
// use. Such a function may open files and connections where the sandbox does not see.
func (g *Guard) closedFunctions() (closed map[string]string, _ error) {
	if g.Reach.HasNetwork() || g.Instance.HasOwnSandbox { // DuckDB's own sandbox lets nothing be loaded
		return nil, nil
	}
	loaded, err := g.Instance.Additions.loadedByCalls(g.Conn)
	if err != nil || len(loaded) == 0 {
		return nil, err
	}
	closed = map[string]string{}
	for _, extension := range loaded {
		functions, err := g.Instance.Additions.functionsOf(g.Conn, extension)
		if err != nil {
			return nil, err
		}
		for _, function := range functions {
			closed[function] = extension
		}
	}
	return closed, nil
}

// NeedsExtension is the advice to a client that may not use an extension.
const NeedsExtension = "If it is needed, ask the person to LOAD it in --init-sql, " +
	"or to start duckherd with --allow-network."

// LoadedExtensions lists those that are not built in.
func LoadedExtensions(c duck.Conn) ([]string, error) {
	rows, err := c.Texts(`SELECT extension_name FROM system.main.duckdb_extensions()
		WHERE loaded AND install_mode IS DISTINCT FROM 'STATICALLY_LINKED'`)
	return slices.Concat(rows...), err
}

// functionsOf returns an extension's functions. It leaves out scalar functions, such as operators,
// to which the extension has only added overloads.
func (a *Additions) functionsOf(c duck.Conn, extension string) (names []string, _ error) {
	if known, ok := a.functions.Load(extension); ok {
		return known.([]string), nil
	}
	rows, err := c.Texts(`SELECT lower(function_name) FROM system.main.duckdb_functions() GROUP BY 1
		HAVING bool_and(extension_name IS NOT DISTINCT FROM $1)
			OR bool_or(extension_name = $1 AND function_type = 'table')`, duck.Text(extension))
	if err != nil {
		return nil, err
	}
	names = slices.Concat(rows...)
	a.functions.Store(extension, names)
	return names, nil
}

// vetShared refuses a statement that names a function which the call may not use. It runs before
// the plan is checked, because binding can already have effects.
func (g *Guard) vetShared(s sqltext.Statement) error {
	closed, err := g.closedFunctions()
	if err != nil {
		return err
	}
	for call := range s.CallsOf(func(name string) bool { return closed[name] != "" || showsSecrets(name) }) {
		if err := g.vetSharedFunction(closed, call.Name); err != nil {
			return err
		}
	}
	if s.Kind == sqltext.Pragma && closed[s.Name(1)] != "" {
		return g.vetSharedFunction(closed, s.Name(1))
	}
	return g.vetWholeDatabases(s)
}

// vetWholeDatabases refuses to copy a database that is out of reach, which DuckDB would take for an empty one.
func (g *Guard) vetWholeDatabases(s sqltext.Statement) error {
	if s.Kind != sqltext.Export && (s.Kind != sqltext.Copy || !s.Is(2, "database")) && !s.Is(1, "copy_database") {
		return nil
	}
	for name := range g.Instance.Additions.Attachments.Range {
		if err := g.checkAttached(name.(string)); err != nil && s.Mentions(name.(string)) {
			return err
		}
	}
	return nil
}

func showsSecrets(function string) bool {
	return function == "duckdb_secrets" || function == "which_secret"
}

func (g *Guard) vetSharedFunction(closed map[string]string, name string) error {
	switch {
	case showsSecrets(name) && g.hasClosedSecrets():
		return refuse("%s would show the secrets that DuckDB has stored, which are for the network. %s", name,
			sandbox.NeedsNetwork)
	case closed[name] != "":
		return refuse("%s is part of the extension %s, which this client may not use. %s", name, closed[name],
			NeedsExtension)
	}
	return nil
}

// hasClosedSecrets reports whether DuckDB has stored secrets that the call may not see.
func (g *Guard) hasClosedSecrets() bool {
	if g.Reach.HasNetwork() || g.Instance.Config.Sealed { // a sealed DuckDB does not read them
		return false
	}
	stored, _ := os.ReadDir(g.Instance.Additions.SecretDir)
	return len(stored) > 0
}
