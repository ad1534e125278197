package lens

import (
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const temp = "temp"

// world is the catalog with a policy applied to it. It is not altered once it is complete.
type world struct {
	*functions
	relations []*relation
	// named has the relations by their folded names.
	named map[string][]*relation
	// home is the database and the schema in which bare names are looked up.
	home []string
	// readByRules has the folded names of the tables that masks and filters read, whether or not those exist.
	readByRules map[string]bool
	// unmatched has the rules that name nothing.
	unmatched []identity.Rule
}

// relation is a table or a view.
type relation struct {
	// path is its database, its schemas and its name.
	path    []string
	columns []column
	isView  bool
	// sql is the definition of a view.
	sql string
	// parents has the names of the tables that its foreign keys refer to.
	parents     []string
	hasTriggers bool
	// isOwn says that it was made under this policy.
	isOwn bool
	// mayReadFiles says that a rule names the view, so that the policy's owner knows what it reads.
	mayReadFiles bool

	// hidden says why it is not seen at all, if it is not.
	hidden string
	// hides and masks have the rules for its columns, and rows those for its rows.
	hides, masks, rows []identity.Rule
	// copyOf is the table whose rules it has inherited.
	copyOf *relation
	// isNeeded says that a write to it could change or reveal what a rule restricts.
	isNeeded bool
}

type column struct {
	name, dataType string
	// expression is its default, or what it is generated from.
	expression string
}

func (r *relation) name() string { return r.path[len(r.path)-1] }

// schema returns the path of its schema.
func (r *relation) schema() []string { return r.path[:len(r.path)-1] }

// isWhole reports whether it is a table that is seen as it is.
func (r *relation) isWhole() bool { return !r.isView && !r.isRestricted() }

func (r *relation) isRestricted() bool {
	return r.hidden != "" || r.hides != nil || r.masks != nil || r.rows != nil
}

// lacksOnlyColumns reports whether it is a table whose rows and values are all seen, in the columns that are. Its
// shadow need not be secure, and so leaves DuckDB the statistics by which it orders joins.
func (r *relation) lacksOnlyColumns() bool {
	return !r.isView && r.hidden == "" && r.masks == nil && r.rows == nil
}

func (r *relation) isWritable() bool { return r.isWhole() && !r.isNeeded && !r.hasTriggers }

func sameName(a, b string) bool   { return sqltext.Fold(a) == sqltext.Fold(b) }
func samePath(a, b []string) bool { return slices.EqualFunc(a, b, sameName) }

// catalogSQL gives the kind of each row, an oid, the oid of what that is in, a name, and two details.
const catalogSQL = `
	SELECT 'schema', oid::VARCHAR, parent_schema_oid::VARCHAR, schema_name, database_name, ''
		FROM system.main.duckdb_schemas()
	UNION ALL SELECT 'table', table_oid::VARCHAR, schema_oid::VARCHAR, table_name, '', ''
		FROM system.main.duckdb_tables() WHERE database_name NOT IN ('temp', 'system')
	UNION ALL SELECT 'view', view_oid::VARCHAR, schema_oid::VARCHAR, view_name, sql, '' FROM system.main.duckdb_views()
		WHERE NOT internal AND database_name NOT IN ('temp', 'system')
	UNION ALL SELECT 'column', '', table_oid::VARCHAR, column_name, data_type, column_default
		FROM system.main.duckdb_columns() WHERE NOT internal
	UNION ALL SELECT 'parent', '', table_oid::VARCHAR, referenced_table, '', '' FROM system.main.duckdb_constraints()
		WHERE referenced_table IS NOT NULL
	UNION ALL SELECT 'trigger', '', schema_oid::VARCHAR, table_name, '', '' FROM system.main.duckdb_triggers()
	UNION ALL SELECT 'home', '', '', system.main.current_database(), system.main.current_schema(), ''`

// readWorld reads the catalog in the open transaction.
func readWorld(guard *policy.Guard, isOwn func(name, oid string) bool) (*world, error) {
	all, err := guard.Conn.Texts(catalogSQL)
	if err != nil {
		return nil, err
	}
	rows, schemas := map[string][][]string{}, map[string][]string{}
	for _, row := range all {
		rows[row[0]] = append(rows[row[0]], row[1:])
		if row[0] == "schema" {
			schemas[row[1]] = row[1:]
		}
	}
	w, byOID := &world{named: map[string][]*relation{}, home: rows["home"][0][2:4]}, map[string]*relation{}
	for i, row := range slices.Concat(rows["table"], rows["view"]) {
		r := &relation{path: []string{row[2]}, isView: i >= len(rows["table"]), sql: row[3]}
		database := ""
		for schema := schemas[row[1]]; schema != nil; schema = schemas[schema[1]] {
			r.path, database = slices.Insert(r.path, 0, schema[2]), schema[3]
		}
		r.path = slices.Insert(r.path, 0, database)
		// For a user over the network, such a name means another database.
		if guard.Scratch() != policy.Scratch && guard.IsUsersOwn(r.path) {
			continue
		}
		// A snapshot that somebody is comparing must not be read, nor stand in for a table that was renamed.
		if strings.HasPrefix(database, inspect.StatePrefix) {
			continue
		}
		r.isOwn, r.mayReadFiles = isOwn(row[2], row[0]), r.isView && r.isSpelledOutBy(guard.Policy)
		// Another client may have put anything there.
		if database == policy.Scratch && !r.isOwn && guard.IsUsersOwn(r.path) {
			r.hidden = "another client's, in herd_scratch"
		}
		w.relations, byOID[row[0]] = append(w.relations, r), r
		w.named[sqltext.Fold(r.name())] = append(w.named[sqltext.Fold(r.name())], r)
	}
	for _, row := range rows["column"] {
		if r := byOID[row[1]]; r != nil {
			r.columns = append(r.columns, column{row[2], row[3], row[4]})
		}
	}
	for _, row := range rows["parent"] {
		if r := byOID[row[1]]; r != nil {
			r.parents = append(r.parents, row[2])
		}
	}
	for _, row := range rows["trigger"] {
		for _, r := range w.named[sqltext.Fold(row[2])] {
			r.hasTriggers = true
		}
	}
	slices.SortFunc(w.relations, func(a, b *relation) int { return slices.Compare(a.path, b.path) })
	return w, nil
}

// at returns the relation that has a whole path, or nil.
func (w *world) at(path []string) *relation {
	for _, r := range w.named[sqltext.Fold(path[len(path)-1])] {
		if samePath(r.path, path) {
			return r
		}
	}
	return nil
}

// resolve returns the relation that a name means in some schema, or nil.
func (w *world) resolve(name, in []string) *relation {
	last := len(name) - 1
	var paths [][]string
	for _, home := range [][]string{in, w.home} {
		if last == 0 {
			paths = append(paths, slices.Concat(home, name), []string{home[0], "main", name[0]})
		} else {
			paths = append(paths, slices.Concat(home[:1], name))
		}
		if last == 1 && sameName(name[0], home[0]) {
			paths = append(paths, slices.Concat(home, name[1:]))
		}
	}
	if last == 1 {
		paths = append(paths, []string{name[0], "main", name[1]})
	}
	for _, path := range append(paths, name) {
		if r := w.at(path); r != nil {
			return r
		}
	}
	return nil
}

// mayMeanShadowed reports whether DuckDB could take a name for a view or a restricted table. It looks at no more
// than the last two parts, and so holds whatever rules DuckDB has for the others.
func (w *world) mayMeanShadowed(name []string) bool {
	last := len(name) - 1
	return slices.ContainsFunc(w.named[sqltext.Fold(name[last])], func(r *relation) bool {
		return !r.isWhole() &&
			(last == 0 || sameName(name[last-1], r.path[0]) || sameName(name[last-1], r.path[len(r.path)-2]))
	})
}

// shortName returns the fewest parts that name a relation.
func (w *world) shortName(r *relation) []string {
	for _, name := range [][]string{{r.name()}, r.path[1:]} {
		if w.resolve(name, w.home) == r {
			return name
		}
	}
	return r.path
}

// isTablePosition reports whether the name at a token is that of a table which is read. Only the meaning of SQL that
// others have stored depends on it, and never what is hidden from the caller's own.
func isTablePosition(s sqltext.Statement, i int) bool {
	_, next := s.QualifiedName(i)
	return !s.Is(next, "(") && (s.StandsAsTable(i) || (s.Is(i-1, "(") && s.Find(i, "join") > 0 && !s.Is(i, "select")))
}
