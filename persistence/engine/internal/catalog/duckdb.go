package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/duckherd/duckherd/persistence/engine/internal/catalog/probe"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/sqlite"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const (
	// countTime is how long tables are counted before DuckDB's estimates must do, which include deleted rows.
	countTime  = 300 * time.Millisecond
	countBatch = 50
)

// DuckDB is the [Source] of an engine that runs DuckDB. It serves one inquiry.
type DuckDB struct {
	Conn   duck.Conn
	Reader *formats.Reader
	// Ask runs a query as a client's would run, in a transaction that only reads, and returns its result object.
	// It gives up after limit, unless that is zero.
	Ask func(sql string, limit time.Duration) (json.RawMessage, error)
	// HasOwnScratch says that the caller is a user over the network, whose herd_scratch is a hidden
	// database. Scratch is its name, or "" if they have not yet used it.
	HasOwnScratch bool
	Scratch       string

	databases []Database
	schemas   map[string]*schema
	keywords  map[string]bool
	objects   []*Object
	about     map[*Object]*stored
}

// schema is a schema, which may be nested.
type schema struct {
	database, parent, own string
	// isDuckDB says that its rows are cheap to count, and isStandIn that its views are another file's tables.
	isDuckDB, isStandIn, isCurrent, inCurrent bool
	path                                      []string
	name                                      string
}

// stored is what DuckDB has of an object, besides what every back end has.
type stored struct {
	oid      string
	schema   *schema
	estimate *int64
	// sqlite is the file of a SQLite table.
	sqlite string
	// readsText says that it is a view of a CSV or JSON file.
	readsText bool
	// hidden is set for an object of a user's own herd_scratch, which has no oid.
	hidden *definition
}

func (d *DuckDB) readSchemas() error {
	if d.schemas != nil {
		return nil
	}
	keywords, err := d.Conn.Texts("SELECT keyword_name FROM system.main.duckdb_keywords() WHERE keyword_category " +
		"NOT IN ('unreserved', 'column_name')")
	if err != nil {
		return err
	}
	d.keywords, d.schemas = map[string]bool{}, map[string]*schema{}
	for _, row := range keywords {
		d.keywords[row[0]] = true
	}
	rows, err := d.Conn.Texts(`SELECT s.oid::VARCHAR, parent_schema_oid::VARCHAR, schema_name, d.database_name,
			d.type, d.path, d.internal::VARCHAR,
			(d.database_name = current_database())::VARCHAR, (schema_name = current_schema())::VARCHAR
		FROM system.main.duckdb_databases() d LEFT JOIN system.main.duckdb_schemas() s USING (database_oid)
		WHERE d.database_name <> 'system' AND NOT (d.readonly AND starts_with(d.database_name, $1))
		ORDER BY 8 DESC, 4, 3`, duck.Text(inspect.StatePrefix))
	// isTopLevel has each database and schema, in lower case, that is not nested.
	isTopLevel := map[[2]string]bool{}
	for _, row := range rows {
		d.schemas[row[0]] = &schema{
			database: row[3], parent: row[1], own: row[2], isDuckDB: row[4] == "duckdb",
			isStandIn: formats.IsStandIn(row[5]),
			inCurrent: row[7] == "true", isCurrent: row[8] == "true" && row[1] == "",
		}
		if row[1] == "" {
			isTopLevel[[2]string{row[3], strings.ToLower(row[2])}] = true
		}
	}
	for _, row := range rows {
		s := d.schemas[row[0]]
		for at := s; at != nil; at = d.schemas[cmp.Or(at.parent, "none")] {
			s.path = slices.Insert(s.path, 0, at.own)
		}
		// A nested schema goes by its path as SQL spells it, in quotes if another has those very letters for its name.
		s.name = d.spell(s.path...)
		if len(s.path) == 1 {
			s.name = s.own
		} else if isTopLevel[[2]string{s.database, strings.ToLower(s.name)}] {
			s.name = sqltext.Identifier(s.path...)
		}
		if row[6] == "true" {
			continue
		}
		if n := len(d.databases); n == 0 || d.databases[n-1].Name != s.database {
			d.databases = append(d.databases, Database{
				Name: s.database, Type: cmp.Or(string(formats.StandsFor(row[5])), row[4]),
				Scratch: s.database == policy.Scratch,
			})
		}
		last := &d.databases[len(d.databases)-1]
		last.Schemas = append(last.Schemas, s.name)
	}
	return err
}

// spell returns a qualified name with only the quotes that it needs.
func (d *DuckDB) spell(parts ...string) string {
	spelled := slices.Clone(parts)
	for i, part := range parts {
		isOdd := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && (r < '0' || r > '9') }
		if part == "" || strings.ContainsFunc(part, isOdd) || unicode.IsDigit(rune(part[0])) ||
			d.keywords[strings.ToLower(part)] {
			spelled[i] = sqltext.Identifier(part)
		}
	}
	return strings.Join(spelled, ".")
}

func (d *DuckDB) from(s *schema, name string) string {
	switch {
	case (s.inCurrent && s.isCurrent) || s.database == "temp":
		return d.spell(name)
	case s.inCurrent && !slices.ContainsFunc(d.databases, func(other Database) bool {
		return strings.EqualFold(other.Name, s.path[0])
	}):
		return d.spell(append(slices.Clip(s.path), name)...)
	case s.name == "main" && s.isDuckDB && !s.inCurrent:
		return d.spell(s.database, name)
	}
	return d.spell(slices.Concat([]string{s.database}, s.path, []string{name})...)
}

// Listing implements [Source].
func (*DuckDB) Listing(of string) string { return "duckdb_" + of + "()" }

// Gaps implements [Source].
func (*DuckDB) Gaps() []string { return nil }

// Databases implements [Source].
func (d *DuckDB) Databases() ([]Database, error) {
	err := d.readSchemas()
	if err == nil && d.HasOwnScratch { // whose schemas are found with its objects
		err = d.readObjects()
	}
	return slices.Clone(d.databases), err
}

// Objects implements [Source].
func (d *DuckDB) Objects(database string) ([]*Object, error) {
	if err := d.readObjects(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(d.objects),
		func(o *Object) bool { return database != "" && o.Database != database }), nil
}

func (d *DuckDB) readObjects() error {
	if err := d.readSchemas(); err != nil || d.about != nil {
		return err
	}
	rows, err := d.Conn.Texts(`SELECT schema_oid::VARCHAR, table_oid::VARCHAR, table_name, comment,
			estimated_size::VARCHAR, NULL FROM system.main.duckdb_tables()
		UNION ALL SELECT schema_oid::VARCHAR, view_oid::VARCHAR, view_name, comment,
			NULL, coalesce(nullif(sql, ''), '?') FROM system.main.duckdb_views() WHERE NOT internal`)
	d.about = map[*Object]*stored{}
	for _, row := range rows {
		s := d.schemas[row[0]]
		if s == nil { // made since the schemas were read
			continue
		}
		o := &Object{
			Database: s.database, Schema: s.name, OwnSchema: s.own, Name: row[2], Comment: row[3],
			IsView:     row[5] != "" && !s.isStandIn,
			InDatabase: s.inCurrent, InSchema: s.isCurrent, From: d.from(s, row[2]),
			IsLocal: s.isDuckDB, Size: probe.Unknown,
		}
		if o.IsView && row[5] != "?" {
			o.SQL = row[5]
		}
		about := &stored{oid: row[1], schema: s}
		if rows, err := strconv.ParseInt(row[4], 10, 64); err == nil {
			about.estimate, o.Size = &rows, rows
		}
		about.readsText = !s.isStandIn && formats.ReadsText(row[5])
		if s.isStandIn {
			about.sqlite = formats.SQLiteBehind(row[5])
		}
		d.objects, d.about[o] = append(d.objects, o), about
	}
	elsewhere := func(o *Object) string {
		if o.InDatabase {
			return ""
		}
		return o.Database
	}
	slices.SortFunc(d.objects, func(a, b *Object) int {
		return cmp.Or(cmp.Compare(elsewhere(a), elsewhere(b)), cmp.Compare(a.Schema, b.Schema),
			cmp.Compare(a.kind(), b.kind()), cmp.Compare(a.Name, b.Name))
	})
	if err == nil && d.HasOwnScratch {
		return d.addOwnScratch()
	}
	return err
}

// pathOf returns the parts of an object's full name.
func (d *DuckDB) pathOf(o *Object) []string {
	return slices.Concat([]string{o.Database}, d.about[o].schema.path, []string{o.Name})
}

// each runs a query of a catalog function, whose first column is table_oid, and gives each row to its object.
// The objects that no such function lists go to fillHidden.
func (d *DuckDB) each(
	objects []*Object, fillHidden func(*Object, *definition), query string, take func(*Object, []string),
) error {
	byOID, last := map[string]*Object{}, ""
	for _, o := range objects {
		if about := d.about[o]; about.hidden != nil {
			fillHidden(o, about.hidden)
		} else {
			byOID[about.oid], last = o, about.oid
		}
	}
	if len(byOID) == 0 {
		return nil
	} else if len(byOID) == 1 {
		query += " AND table_oid = " + last
	}
	rows, err := d.Conn.Texts(query)
	for _, row := range rows {
		if o := byOID[row[0]]; o != nil {
			take(o, row[1:])
		}
	}
	return err
}

// FillColumns implements [Source].
func (d *DuckDB) FillColumns(objects []*Object) error {
	err := d.FillStoredColumns(objects)
	d.refreshFileViews(objects)
	return err
}

// FillStoredColumns implements [Source].
func (d *DuckDB) FillStoredColumns(objects []*Object) error {
	return d.each(objects, d.fillHiddenColumns,
		`SELECT table_oid::VARCHAR, column_name, data_type, comment, is_nullable::VARCHAR
		FROM system.main.duckdb_columns() WHERE NOT internal`,
		func(o *Object, row []string) {
			o.Columns = append(o.Columns, Column{row[0], row[1], row[2], row[3] == "true"})
		})
}

// FillKeys implements [Source].
func (d *DuckDB) FillKeys(objects []*Object) error {
	err := d.each(objects, fillHiddenKeys,
		`SELECT table_oid::VARCHAR, lower(split_part(constraint_type, ' ', 1)), referenced_table,
			to_json(constraint_column_names)::VARCHAR, to_json(referenced_column_names)::VARCHAR
		FROM system.main.duckdb_constraints() WHERE constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')`,
		func(o *Object, row []string) {
			key := Key{Kind: row[0]}
			_ = json.Unmarshal([]byte(row[2]), &key.Columns)
			if key.Kind == foreign {
				key.Table, _ = d.from(d.about[o].schema, row[1]), json.Unmarshal([]byte(row[3]), &key.References)
			}
			o.Keys = append(o.Keys, key)
		})
	d.eachInSQLite(objects, func(o *Object, db *sqlite.File) {
		// It is worth describing without.
		o.Keys, _ = sqliteKeys(db, o.Name, func(table string) string { return d.from(d.about[o].schema, table) })
	})
	return err
}

// eachInSQLite visits those objects that are SQLite's tables, as far as their files can be opened.
func (d *DuckDB) eachInSQLite(objects []*Object, visit func(*Object, *sqlite.File)) {
	open := map[string]*sqlite.File{}
	for _, o := range objects {
		name := d.about[o].sqlite
		if _, tried := open[name]; name != "" && !tried {
			if open[name], _ = d.Reader.OpenSQLite(name); open[name] != nil {
				defer open[name].Close()
			}
		}
		if open[name] != nil {
			visit(o, open[name])
		}
	}
}

func sqliteKeys(db *sqlite.File, table string, from func(table string) string) (keys []Key, err error) {
	found, err := db.Keys(table)
	for _, key := range found {
		if key.Table == "" {
			keys = append(keys, Key{Kind: primary, Columns: key.Columns})
		} else {
			keys = append(keys, Key{foreign, key.Columns, from(key.Table), key.To})
		}
	}
	return keys, err
}

// FillCounts implements [Source].
func (d *DuckDB) FillCounts(objects []*Object) error {
	var counted []*Object
	for _, o := range objects {
		about := d.about[o]
		isEmpty := about.estimate != nil && *about.estimate == 0 && about.schema.isDuckDB
		o.Count = (Count{about.estimate, about.estimate != nil && !isEmpty})
		if o.Estimated && about.schema.isDuckDB && *o.Rows < 1e9 {
			counted = append(counted, o)
		} else if about.hidden != nil && !o.IsView {
			d.fillHiddenCount(o, about.hidden)
		}
	}
	start := time.Now()
	for batch := range slices.Chunk(counted, countBatch) {
		var counts []string
		for i, o := range batch {
			name := sqltext.Identifier(d.pathOf(o)...)
			counts = append(counts, fmt.Sprintf("SELECT '%d', count(*)::VARCHAR FROM %s", i, name))
		}
		rows, err := d.Conn.Texts(strings.Join(counts, " UNION ALL "))
		if duck.AsError(err).Class == duck.Catalog { // dropped meanwhile
			continue
		} else if err != nil {
			return err
		}
		for _, row := range rows {
			i, _ := strconv.Atoi(row[0])
			exact, _ := strconv.ParseInt(row[1], 10, 64)
			batch[i].Count = Count{Rows: &exact}
		}
		if time.Since(start) > countTime {
			break
		}
	}
	d.eachInSQLite(objects, func(o *Object, db *sqlite.File) {
		if time.Since(start) > 3*countTime || db.IsView(o.Name) {
			return
		}
		if rows, err := db.Count(o.Name); err == nil {
			o.Rows = &rows
		}
	})
	return nil
}
