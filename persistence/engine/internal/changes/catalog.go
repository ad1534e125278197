package changes

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// kind is a kind of object, as DROP spells it.
type kind string

const (
	schemaKind     kind = "schema"
	sequenceKind   kind = "sequence"
	typeKind       kind = "type"
	macroKind      kind = "macro"
	tableKind      kind = "table"
	viewKind       kind = "view"
	tableMacroKind kind = "macro table"
	indexKind      kind = "index"
	triggerKind    kind = "trigger"
)

// kinds are in an order in which they can usually be created.
var kinds = []kind{schemaKind, sequenceKind, typeKind, macroKind, tableKind, viewKind, tableMacroKind, indexKind, triggerKind}

// scope is how much of the catalog is listed. Each includes those before it.
type scope int

const (
	triggersOnly scope = iota
	plainObjects
	// withComments adds those on columns, for which DuckDB binds every view.
	withComments
	// everything adds types and macros, which takes about 40 ms.
	everything
)

// listings give: kind, database, oid of the schema, name, oid, SQL, comment after a mark, table.
var listings = []struct {
	from scope
	sql  string
}{
	{triggersOnly, `'schema', database_name, parent_schema_oid, schema_name, oid, '', NULL, '' FROM system.main.duckdb_schemas() WHERE true`},
	{triggersOnly, `'trigger', database_name, schema_oid, trigger_name, trigger_oid, sql, comment, table_name FROM system.main.duckdb_triggers() WHERE true`},
	{plainObjects, `'table', database_name, schema_oid, table_name, table_oid, sql, comment, '' FROM system.main.duckdb_tables() WHERE true`},
	{plainObjects, `'view', database_name, schema_oid, view_name, view_oid, sql, comment, '' FROM system.main.duckdb_views() WHERE NOT internal`},
	{plainObjects, `'index', database_name, schema_oid, index_name, index_oid, sql, comment, table_name FROM system.main.duckdb_indexes() WHERE true`},
	{plainObjects, `'sequence', database_name, schema_oid, sequence_name, sequence_oid, sql, comment, '' FROM system.main.duckdb_sequences() WHERE true`},
	{withComments, `'column', database_name, schema_oid, column_name, table_oid, '', comment, '' FROM system.main.duckdb_columns() WHERE comment IS NOT NULL`},
	{everything, `'type', database_name, schema_oid, type_name, type_oid, '', comment, '' FROM system.main.duckdb_types() WHERE NOT internal`},
}

// catalog is the objects of every database but temp, in an order in which they can usually be created.
type catalog []*object

func (r *Recorder) list(upTo scope) (catalog, error) {
	var selects []string
	for _, listing := range listings {
		if listing.from <= upTo {
			selects = append(selects, "SELECT "+listing.sql+" AND database_name NOT IN ('system', 'temp')")
		}
	}
	rows, err := r.texts(`SELECT a, b, c::VARCHAR, d, e::VARCHAR, f, '.' || g, h FROM (%s) t(a, b, c, d, e, f, g, h) ORDER BY t.e`,
		strings.Join(selects, " UNION ALL "))
	if err != nil {
		return nil, err
	}
	objects := readListing(rows)
	if upTo == everything {
		if err := r.defineTypes(objects); err != nil {
			return nil, err
		}
		macros, err := r.listMacros()
		if err != nil {
			return nil, err
		}
		objects = append(objects, macros...)
	}
	slices.SortStableFunc(objects, byCreation)
	return objects, nil
}

func byCreation(a, b *object) int {
	return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), len(a.Path)-len(b.Path))
}

func readListing(rows [][]string) catalog {
	schemas := map[string][]string{}
	for _, row := range rows {
		if kind(row[0]) == schemaKind {
			schemas[row[4]] = row
		}
	}
	var pathOf func(row []string) path
	pathOf = func(row []string) path {
		if schema, nested := schemas[row[2]]; nested {
			return append(pathOf(schema), row[3])
		}
		return path{row[1], row[3]}
	}
	var objects catalog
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
		o := &object{Kind: kind(row[0]), Path: pathOf(row), Table: row[7], SQL: row[5], oid: row[4]}
		if hasComment {
			o.Comment = &comment
		}
		if o.Kind == schemaKind {
			o.SQL = "CREATE SCHEMA " + o.Path[1:].sql()
		}
		objects = append(objects, o)
	}
	for _, o := range objects {
		o.ColumnComments = comments[o.oid]
	}
	return objects
}

// defineTypes gives each type its SQL, which DuckDB does not list.
func (r *Recorder) defineTypes(objects catalog) error {
	for _, o := range objects {
		if o.Kind != typeKind {
			continue
		}
		query := "SELECT system.main.typeof(NULL::" + o.Path.sql() + ")"
		if p, err := r.plan(query); err != nil {
			return err
		} else if !p.binds() {
			continue
		}
		definition, err := r.conn.Text(query)
		if err != nil {
			return err
		}
		o.SQL = "CREATE TYPE " + o.Path[1:].sql() + " AS " + definition
	}
	return nil
}

func (o *object) key() string {
	return string(o.Kind) + "\x00" + append(path{o.Table}, o.Path...).key()
}

func (c catalog) byKey() map[string]*object {
	keyed := make(map[string]*object, len(c))
	for _, o := range c {
		keyed[o.key()] = o
	}
	return keyed
}

// table returns the table at a path, or nil.
func (c catalog) table(p path) *object {
	for _, o := range c {
		if o.Kind == tableKind && strings.EqualFold(o.Path.last(), p.last()) && o.Path.key() == p.key() {
			return o
		}
	}
	return nil
}

// owner is the table of an index or a trigger, and else nil.
func (o *object) owner() path {
	if o.Table == "" {
		return nil
	}
	return o.Path.beside(o.Table)
}

// attachedTo returns a table's indexes and triggers.
func (c catalog) attachedTo(table path) (attached catalog) {
	for _, o := range c {
		if o.Table != "" && o.owner().key() == table.key() {
			attached = append(attached, o)
		}
	}
	return attached
}

// sequencePosition is the end of a sequence's SQL, where DuckDB says how far it has come.
var sequencePosition = regexp.MustCompile(`START -?\d+( (?:NO )?CYCLE;)$`)

// definition is the same for an object as long as no statement changes it.
func (o *object) definition() string {
	var text strings.Builder
	if o.Kind == sequenceKind {
		text.WriteString(sequencePosition.ReplaceAllString(o.SQL, "$1"))
	} else {
		text.WriteString(o.SQL)
	}
	if o.Comment != nil {
		fmt.Fprintf(&text, "\n%q", *o.Comment)
	}
	for _, name := range slices.Sorted(maps.Keys(o.ColumnComments)) {
		fmt.Fprintf(&text, "\n%q %q", name, o.ColumnComments[name])
	}
	return text.String()
}
