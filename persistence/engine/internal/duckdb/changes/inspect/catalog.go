package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
)

// kinds are in an order in which they can usually be created.
var kinds = []stored.Kind{
	stored.SchemaKind, stored.SequenceKind, stored.TypeKind, stored.MacroKind, stored.TableKind,
	stored.ViewKind, stored.TableMacroKind, stored.IndexKind, stored.TriggerKind,
}

// Scope is how much of the catalog is listed.
type Scope int

// Each scope includes those before it.
const (
	SchemasOnly Scope = iota
	TriggersOnly
	PlainObjects
	// WithComments adds those on columns, for which DuckDB binds every view.
	WithComments
	// Everything adds types and macros, which takes about 40 ms.
	Everything
)

// listings has what each scope adds to the query that lists the catalog. The columns are the kind, the database, the
// oid of the schema, the name, the oid, the SQL, the comment and the table.
var listings = []string{
	SchemasOnly: `SELECT 'schema', database_name, parent_schema_oid, schema_name, oid, '', NULL, ''
		FROM system.main.duckdb_schemas()`,
	TriggersOnly: `SELECT 'trigger', database_name, schema_oid, trigger_name, trigger_oid, sql, comment, table_name
		FROM system.main.duckdb_triggers()`,
	PlainObjects: `SELECT 'table', database_name, schema_oid, table_name, table_oid, sql, comment, ''
		FROM system.main.duckdb_tables()
		UNION ALL SELECT 'view', database_name, schema_oid, view_name, view_oid, sql, comment, ''
		FROM system.main.duckdb_views() WHERE NOT internal
		UNION ALL SELECT 'index', database_name, schema_oid, index_name, index_oid, sql, comment, table_name
		FROM system.main.duckdb_indexes()
		UNION ALL SELECT 'sequence', database_name, schema_oid, sequence_name, sequence_oid, sql, comment, ''
		FROM system.main.duckdb_sequences()`,
	WithComments: `SELECT 'column', database_name, schema_oid, column_name, table_oid, '', comment, ''
		FROM system.main.duckdb_columns() WHERE comment IS NOT NULL`,
	Everything: `SELECT 'type', database_name, schema_oid, type_name, type_oid, '', comment, ''
		FROM system.main.duckdb_types() WHERE NOT internal`,
}

// Catalog is the objects of every database but temp, in an order in which they can usually be created.
type Catalog []*stored.Object

// StatePrefix starts the name under which a diff or a merge attaches a snapshot for reading. DuckDB lists
// such a database to every connection, although its transaction never commits.
const StatePrefix = "herd_state_"

// List reads the catalog, with no snapshot but those that are named.
func (c Conn) List(upTo Scope, snapshots ...string) (Catalog, error) {
	rows, err := c.Table(`SELECT a, b, c::VARCHAR, d, e::VARCHAR, f, system.main."||"('.', g), h
		FROM (%s) t(a, b, c, d, e, f, g, h)
		WHERE t.b NOT IN ('system', 'temp') AND (NOT system.main.starts_with(t.b, '%s') OR t.b IN ('%s')
			OR t.b IN (SELECT database_name FROM system.main.duckdb_databases() WHERE NOT readonly)) ORDER BY t.e`,
		strings.Join(listings[:upTo+1], " UNION ALL "), StatePrefix, strings.Join(snapshots, "', '"))
	if err != nil {
		return nil, err
	}
	objects := readListing(rows)
	if upTo == Everything {
		if err := c.defineTypes(objects); err != nil {
			return nil, err
		}
		macros, err := c.listMacros()
		if err != nil {
			return nil, err
		}
		objects = append(objects, slices.DeleteFunc(macros, func(macro *stored.Object) bool {
			isBeside := func(o *stored.Object) bool { return o.Path[0] == macro.Path[0] }
			return strings.HasPrefix(macro.Path[0], StatePrefix) && !slices.ContainsFunc(objects, isBeside)
		})...)
	}
	slices.SortStableFunc(objects, ByCreation)
	return objects, nil
}

// ByCreation orders objects as they can usually be created.
func ByCreation(a, b *stored.Object) int {
	return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), len(a.Path)-len(b.Path))
}

func readListing(rows [][]string) Catalog {
	schemas := map[string][]string{}
	for _, row := range rows {
		if stored.Kind(row[0]) == stored.SchemaKind {
			schemas[row[4]] = row
		}
	}
	var pathOf func(row []string) stored.Path
	pathOf = func(row []string) stored.Path {
		if schema, nested := schemas[row[2]]; nested {
			return append(pathOf(schema), row[3])
		}
		return stored.Path{row[1], row[3]}
	}
	var objects Catalog
	comments := map[string]map[string]string{}
	for _, row := range rows {
		comment, hasComment := strings.CutPrefix(row[6], ".")
		if row[0] == "column" {
			if comments[row[4]] == nil {
				comments[row[4]] = map[string]string{}
			}
			comments[row[4]][row[3]] = comment
			continue
		}
		o := &stored.Object{Kind: stored.Kind(row[0]), Path: pathOf(row), Table: row[7], SQL: row[5], OID: row[4]}
		if hasComment {
			o.Comment = &comment
		}
		if o.Kind == stored.SchemaKind {
			o.SQL = "CREATE SCHEMA " + o.Path[1:].SQL()
		}
		objects = append(objects, o)
	}
	for _, o := range objects {
		o.ColumnComments = comments[o.OID]
	}
	return objects
}

// defineTypes gives each type its SQL, which DuckDB does not list.
func (c Conn) defineTypes(objects Catalog) error {
	for _, o := range objects {
		if o.Kind != stored.TypeKind {
			continue
		}
		query := "SELECT system.main.typeof(NULL::" + o.Path.SQL() + ")"
		if p, err := c.Plan(query); err != nil {
			return err
		} else if !p.Binds() {
			continue
		}
		definition, err := c.Text(query)
		if err != nil {
			return err
		}
		o.SQL = "CREATE TYPE " + o.Path[1:].SQL() + " AS " + definition
	}
	return nil
}

// ByKey returns the objects by their keys.
func (c Catalog) ByKey() map[string]*stored.Object {
	keyed := make(map[string]*stored.Object, len(c))
	for _, o := range c {
		keyed[o.Key()] = o
	}
	return keyed
}

// Table returns the table at a path, or nil.
func (c Catalog) Table(p stored.Path) *stored.Object {
	for _, o := range c {
		if o.Kind == stored.TableKind && strings.EqualFold(o.Path.Last(), p.Last()) && o.Path.Key() == p.Key() {
			return o
		}
	}
	return nil
}

// AttachedTo returns a table's indexes and triggers.
func (c Catalog) AttachedTo(table stored.Path) (attached Catalog) {
	for _, o := range c {
		if o.Table != "" && o.Owner().Key() == table.Key() {
			attached = append(attached, o)
		}
	}
	return attached
}
