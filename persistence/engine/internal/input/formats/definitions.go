package formats

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
)

// definition is a view or a macro.
type definition struct {
	database, schema, name string
	// kind is "view", or DuckDB's name for a kind of macro.
	kind string
	// parameters are a macro's, and aliases the SQL that names a view's columns, if it has any.
	parameters []string
	aliases    string
	body       sqltext.Statement
	// dir is the folder of its database, or "".
	dir string
	// readsFiles says that it may, itself or through others.
	readsFiles bool
	// isSecure says that it is a view which must stay a barrier.
	isSecure bool
}

// definitions are the views, and the macros too once hasMacros, by their names in lower case.
type definitions struct {
	byName    map[string][]*definition
	hasMacros bool
}

// catalog is what an engine knows of the definitions that all its connections see.
type catalog struct {
	mu sync.Mutex
	// shared is nil while they are not known, and changes counts the statements that may have changed them.
	shared  *definitions
	changes int
	// created has the names that statements have defined, perhaps in a session or a transaction
	// alone. It is true for those of macros.
	created map[string]bool
	// builtIn says of a name before a parenthesis whether it is DuckDB's own.
	builtIn sync.Map
}

// objectOf returns the token that has the kind of object which a statement defines, and that object's own name.
func objectOf(s sqltext.Statement) (at int, name string) {
	at = s.Skip(s.Object(), "secure", "recursive")
	if s.Is(at, "view", "macro", "function", "schema") {
		if parts, _ := s.QualifiedName(s.Skip(at+1, "table", "if", "not", "exists")); len(parts) > 0 {
			name = strings.ToLower(parts[len(parts)-1])
		}
	}
	return at, name
}

// NoteDefinitions is told of each statement before it runs, and again once it has committed.
func (l *Library) NoteDefinitions(s sqltext.Statement) {
	object, name := objectOf(s)
	defines := s.Is(s.Body, "create", "alter", "drop") && s.Is(object, "view", "macro", "function", "schema")
	imports := s.Kind == sqltext.Attach || s.Kind == sqltext.Import || (s.Kind == sqltext.Copy && s.Has("database"))
	if !defines && !imports && s.Kind != sqltext.Detach {
		return
	}
	l.ForgetDefinitions()
	if defines {
		l.catalog.mu.Lock()
		defer l.catalog.mu.Unlock()
		if l.catalog.created == nil {
			l.catalog.created = map[string]bool{}
		}
		l.catalog.created[name] = l.catalog.created[name] || !s.Is(object, "view")
	}
}

// ForgetDefinitions is told of a change to the catalog.
func (l *Library) ForgetDefinitions() {
	l.catalog.mu.Lock()
	defer l.catalog.mu.Unlock()
	l.catalog.shared = nil
	l.catalog.changes++
}

// definitionsFor returns those that a statement may use. DuckDB takes some 30 ms to
// list the macros, so that waits for a call of a function that is not DuckDB's own.
func (r *Reader) definitionsFor(s sqltext.Statement) (_ *definitions, err error) {
	c := &r.library.catalog
	c.mu.Lock()
	known, changes, isOwn, needsMacros := c.shared, c.changes, false, false
	for i := 0; i < s.Len() && r.Private && c.created != nil; i++ {
		isMacro, isCreated := c.created[s.Name(i)]
		isOwn, needsMacros = isOwn || isCreated, needsMacros || isMacro
	}
	c.mu.Unlock()
	if r.stored != nil {
		known = r.stored
	} else if isOwn {
		known = nil
	}
	needsMacros = needsMacros || ((known == nil || !known.hasMacros) && r.mayCallMacro(s))
	switch {
	case known != nil && (known.hasMacros || !needsMacros):
		return known, nil
	case !needsMacros && !s.NamesRelation():
		return &definitions{}, nil
	case isOwn || (r.Private && r.stored != nil):
		r.stored, err = r.loadDefinitions(r.Guard.Conn, needsMacros)
		return r.stored, err
	}
	if err := r.Aside(func(conn duck.Conn) (err error) {
		known, err = r.loadDefinitions(conn, needsMacros)
		return err
	}); err != nil {
		return &definitions{}, r.context().Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changes == changes {
		c.shared = known
	}
	return known, nil
}

func (r *Reader) mayCallMacro(s sqltext.Statement) bool {
	mayBeMacro := func(name string) bool { return sqltext.IsName(name) && !slices.Contains(beforeParenthesis, name) }
	for call := range s.CallsOf(mayBeMacro) {
		isBuiltIn, isKnown := r.library.catalog.builtIn.Load(call.Name)
		if !isKnown && call.MayBeTable {
			err := r.Aside(func(c duck.Conn) error { return findBuiltIn(c, call.Name) })
			isBuiltIn = err == nil
			if r.context().Err() == nil {
				r.library.catalog.builtIn.Store(call.Name, isBuiltIn)
			}
		}
		if isBuiltIn == false {
			return true
		}
	}
	return false
}

// findBuiltIn fails unless a name is one of DuckDB's functions.
func findBuiltIn(c duck.Conn, name string) error {
	prepared, err := c.Prepare("SELECT system.main." + sqltext.Identifier(name) + "()")
	if err == nil {
		prepared.Close()
	} else if duck.AsError(err).Class == duck.Binder { // it is there, but needs arguments
		return nil
	}
	return err
}

// beforeParenthesis are the keywords that may stand where the name of a function does,
// and the commonest functions. To ask DuckDB about a name takes a millisecond or two.
var beforeParenthesis = []string{
	"all", "and", "any", "array", "as", "between", "by", "case", "cast", "coalesce", "columns", "conflict", "copy",
	"cube", "distinct", "else", "except", "exclude", "exists", "extract", "filter", "from", "group", "grouping",
	"having", "if", "ifnull", "in", "intersect", "join", "key", "lateral", "limit", "materialized", "not", "on", "or",
	"over", "replace", "rollup", "select", "sets", "then", "try", "try_cast", "union", "using", "values", "when",
	"where", "check", "unique", "default", "decimal", "numeric", "varchar", "enum", "struct", "row", "map", "count",
	"sum", "min", "max", "avg", "round", "range", "unnest", "read_csv", "read_json", "read_parquet",
}

func (r *Reader) loadDefinitions(c duck.Conn, withMacros bool) (*definitions, error) {
	query := "SELECT database_name, schema_name, view_name AS name, 'view', sql, ''" +
		" FROM system.main.duckdb_views() WHERE NOT internal"
	if withMacros {
		query += ` UNION ALL SELECT database_name, schema_name, function_name, function_type, macro_definition,
			array_to_string(parameters, chr(10))
			FROM system.main.duckdb_functions() WHERE NOT internal AND macro_definition IS NOT NULL`
	}
	rows, err := c.Texts("SELECT o.*, d.path FROM (" + query +
		") o LEFT JOIN system.main.duckdb_databases() d USING (database_name)")
	all := &definitions{byName: map[string][]*definition{}, hasMacros: withMacros}
	for _, row := range rows {
		d := &definition{database: row[0], schema: row[1], name: row[2], kind: row[3], body: sqltext.One(row[4])}
		if row[5] != "" {
			d.parameters = strings.Split(strings.ToLower(row[5]), "\n")
		}
		if s, as := d.body, d.body.Find(0, "as"); d.kind == "view" {
			d.isSecure = s.Find(0, "secure", "view") < s.Find(0, "view")
			_, afterName := s.QualifiedName(s.Find(0, "view") + 1)
			if s.Is(afterName, "(") {
				d.aliases = s.Text(afterName, s.After(afterName))
			}
			d.body = sqltext.One(strings.TrimSuffix(s.Text(as+1, s.Len()), ";"))
		}
		if filepath.IsAbs(row[6]) && !files.Within(r.Guard.Instance.Config.WorkDir, row[6]) {
			d.dir = filepath.Dir(row[6])
		}
		// Our reader of SQLite files is the same by any route.
		d.readsFiles = slices.ContainsFunc(d.body.FileSources(), func(source sqltext.FileSource) bool {
			format := formatOfSource(source)
			return format == CSV || format == JSON || format == XLSX ||
				slices.ContainsFunc(source.Names, files.IsRelative)
		})
		all.byName[strings.ToLower(d.name)] = append(all.byName[strings.ToLower(d.name)], d)
	}
	all.spread()
	return all, err
}

// spread marks the definitions that name one which reads files.
func (all *definitions) spread() {
	for others := slices.Concat(slices.Collect(maps.Values(all.byName))...); ; {
		count := len(others)
		others = slices.DeleteFunc(others, func(d *definition) bool {
			for i := 0; i < d.body.Len() && !d.readsFiles; i++ {
				d.readsFiles = all.mayReadFiles(d.body.Name(i))
			}
			return d.readsFiles
		})
		if len(others) == count {
			return
		}
	}
}

func (all *definitions) mayReadFiles(name string) bool {
	return slices.ContainsFunc(all.byName[name], func(d *definition) bool { return d.readsFiles })
}

// originFile is where the folder is noted in which a definition with a relative name was made.
// The definition itself stays as it was written, so that other tools can open the database.
func originFile(config link.Config, definition, name string) string {
	dir := config.StateDir
	if config.Database == link.InMemory {
		dir = config.WorkDir
	}
	key := sha256.Sum256([]byte(config.Database + "\x00" + strings.ToLower(definition) + "\x00" + name))
	return filepath.Join(dir, "origins", fmt.Sprintf("%.16x", key))
}

// NoteOrigin is told of each statement that has committed, and of the folder that it ran in.
func NoteOrigin(config link.Config, s sqltext.Statement, dir string) {
	_, defined := objectOf(s)
	if !s.Is(0, "create") || defined == "" || s.CreatesTemporary() || dir == "" {
		return
	}
	for _, source := range s.FileSources() {
		for _, name := range source.Names {
			if path := originFile(config, defined, name); files.IsRelative(name) {
				// Without the note, the file is looked for beside the database.
				_ = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(dir), 0o600))
			}
		}
	}
}

// folderOf returns the folder of a relative name in a definition: that in which the definition
// was made, or else that of its database, if the file is there. Otherwise it is the call's.
func (r *Reader) folderOf(d *definition, name string) string {
	own := r.Guard.Dir
	if d == nil || d.database == "temp" {
		return own
	}
	origin, _ := system.ReadFile(originFile(r.Guard.Instance.Config, d.name, name)) // another tool may have made it
	if _, _, err := r.Guard.Readable(string(origin)); len(origin) > 0 && !errors.Is(err, os.ErrNotExist) {
		return string(origin)
	}
	if d.dir != "" && d.dir != own {
		if there, err := r.expand(filepath.Join(d.dir, name)); there != nil && err == nil {
			return d.dir
		}
	}
	return own
}
