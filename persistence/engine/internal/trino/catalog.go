package trino

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/catalog"
	"github.com/duckherd/duckherd/persistence/trino"
)

const (
	// asideTime bounds optional queries, whose failure leaves only a gap in the answer. asideWidth is how
	// many of them run at once.
	asideTime, asideWidth = 10 * time.Second, 4
	// maxListed is the most tables, or columns, that are read of one catalog.
	maxListed = 100_000
)

// source is the [catalog.Source] of a cluster, for one request. A cluster may have a million tables,
// or a catalog that is down, so it reads only the parts that the request names.
type source struct {
	runner trino.Runner
	op.CatalogRequest

	catalogs []catalog.Database

	mu   sync.Mutex
	gaps []string
}

// scope is a catalog, a schema or a table. Empty fields mean all.
type scope struct{ catalog, schema, table string }

// where returns the SQL condition that selects the scope, given the names of the schema and table columns.
func (s scope) where(schema, table string) string {
	condition := schema + " <> 'information_schema'"
	if s.schema != "" {
		condition = schema + " = " + trino.Literal(s.schema)
	}
	if s.table != "" {
		condition += " AND " + table + " = " + trino.Literal(s.table)
	}
	return condition
}

func (s scope) informationSchema(table string) string {
	return trino.Identifier(s.catalog, "information_schema", table)
}

// Listing implements [catalog.Source].
func (*source) Listing(of string) string {
	if of == "databases" {
		return "system.metadata.catalogs"
	}
	return "the catalog's information_schema." + of
}

// Gaps implements [catalog.Source].
func (s *source) Gaps() []string {
	const most = 3
	slices.Sort(s.gaps)
	if len(s.gaps) > most {
		return append(s.gaps[:most:most], fmt.Sprintf("There are %d more such gaps.", len(s.gaps)-most))
	}
	return s.gaps
}

func (s *source) gap(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gaps = append(s.gaps, fmt.Sprintf(format, args...))
}

// Databases implements [catalog.Source].
func (s *source) Databases() ([]catalog.Database, error) {
	if s.catalogs != nil {
		return s.catalogs, nil
	}
	rows, err := s.runner.Texts(fmt.Sprintf(`SELECT catalog_name, connector_name FROM system.metadata.catalogs
		ORDER BY catalog_name <> %s, catalog_name = 'system', 1`, trino.Literal(s.runner.Session.Catalog)))
	for _, row := range rows {
		s.catalogs = append(s.catalogs, catalog.Database{Name: row[0], Type: row[1]})
	}
	switch current := s.runner.Session.Catalog; {
	case err != nil:
		return nil, err
	case s.catalogs == nil:
		return nil, op.Errorf("PERMISSION_DENIED", "The cluster shows this user no catalog.")
	case current != "" && !s.has(current):
		s.gap("The cluster has no catalog %q, which --db-path names.", current)
	}
	if at := s.index(cmp.Or(s.Database, s.catalogs[0].Name)); at >= 0 && s.Tool == op.ListTables {
		rows, err = s.runner.Texts("SELECT schema_name FROM " +
			scope{catalog: s.catalogs[at].Name}.informationSchema("schemata"))
		s.catalogs[at].Schemas = slices.Concat(rows...)
	}
	return s.catalogs, err
}

func (s *source) index(name string) int {
	return slices.IndexFunc(s.catalogs, func(d catalog.Database) bool { return strings.EqualFold(d.Name, name) })
}

func (s *source) has(name string) bool { return s.index(name) >= 0 }

// Objects implements [catalog.Source].
func (s *source) Objects(database string) ([]*catalog.Object, error) {
	if _, err := s.Databases(); err != nil {
		return nil, err
	}
	if database != "" {
		return s.list(s.runner, scope{catalog: database, schema: s.schema()})
	}
	if s.Tool == op.Describe && s.Name == "." { // "." means the working folder, so do not search for similar names
		return nil, nil
	}
	for _, likely := range s.likely() {
		if !s.has(likely.catalog) {
			continue
		}
		if found, err := s.list(s.runner, likely); found != nil || err != nil || s.isBrowsing() {
			return found, err
		}
	}
	found := make([][]*catalog.Object, len(s.catalogs))
	s.inParallel(len(s.catalogs), asideTime, func(r trino.Runner, i int) {
		var err error
		if name := s.catalogs[i].Name; name == "system" && name != r.Session.Catalog {
			return
		} else if found[i], err = s.list(r, scope{catalog: name}); err != nil {
			s.gap("The catalog %q is left out: %s.", name, briefReason(r, err))
		}
	})
	return slices.Concat(found...), s.runner.Context.Err()
}

// isBrowsing reports whether the request lists a place's contents, so that an empty result is a valid answer.
func (s *source) isBrowsing() bool {
	return s.Tool == op.ListNames || (s.Tool == op.Describe && strings.TrimSpace(s.Name) == "")
}

// schema returns the schema that the request names, or "" for all.
func (s *source) schema() string {
	if s.Schema == catalog.AllSchemas {
		return ""
	}
	return strings.ToLower(s.Schema)
}

// likely returns the scopes to try, in order, before listing every catalog.
func (s *source) likely() []scope {
	here := scope{catalog: cmp.Or(strings.ToLower(s.Database), s.runner.Session.Catalog), schema: s.schema()}
	if s.Database == "" && s.Schema == "" {
		here.schema = s.runner.Session.Schema
	}
	switch path := strings.Split(strings.ToLower(s.Name), "."); {
	case s.Tool == op.SearchCatalog:
		return nil
	case s.Tool == op.ListNames && len(path) > 2: // a name that is still being typed
		return []scope{{catalog: path[0], schema: path[1]}}
	case s.Tool == op.ListNames && len(path) == 2:
		return []scope{{catalog: path[0]}, {catalog: here.catalog}}
	case s.isBrowsing():
		return []scope{here}
	}
	literal := scope{here.catalog, here.schema, strings.ToLower(s.Name)}
	switch name := trino.SplitName(s.Name); {
	case len(name) == 3 && s.Schema == "":
		return []scope{{name[0], name[1], name[2]}, literal}
	case len(name) == 2 && s.Schema == "":
		return []scope{{here.catalog, name[0], name[1]}, literal}
	case len(name) == 1:
		literal.table = name[0]
	}
	return []scope{literal}
}

// list returns the objects of a scope, those of the current schema first.
func (s *source) list(r trino.Runner, in scope) (objects []*catalog.Object, err error) {
	rows, err := s.capped(r, in, "tables", fmt.Sprintf("SELECT table_schema, table_name, table_type "+
		"FROM %s WHERE %s ORDER BY table_schema <> %s, 1, 3, 2",
		in.informationSchema("tables"), in.where("table_schema", "table_name"), trino.Literal(r.Session.Schema)))
	for _, row := range rows {
		o := &catalog.Object{
			Database: in.catalog, Schema: row[0], OwnSchema: row[0], Name: row[1], IsView: row[2] != "BASE TABLE",
			InDatabase: in.catalog == r.Session.Catalog, From: trino.Name(in.catalog, row[0], row[1]),
		}
		o.InSchema = o.InDatabase && o.Schema == r.Session.Schema
		if o.InSchema {
			o.From = trino.Name(o.Name)
		}
		objects = append(objects, o)
	}
	if objects != nil {
		s.fillComments(r, in, objects)
	}
	return objects, err
}

// capped runs a query that lists the tables or the columns of a scope.
func (s *source) capped(r trino.Runner, in scope, what, sql string) ([][]string, error) {
	rows, err := r.Texts(fmt.Sprint(sql, " LIMIT ", maxListed))
	if len(rows) == maxListed {
		s.gap("Only the first %s %s of the catalog %q were read.", humanize.Comma(maxListed), what, in.catalog)
	}
	return rows, err
}

// fillComments adds the tables' comments. It has a time limit, as most connectors open each table to get its comment.
func (s *source) fillComments(r trino.Runner, in scope, objects []*catalog.Object) {
	r, cancel := r.Aside(asideTime / 2)
	defer cancel()
	rows, err := r.Texts(fmt.Sprintf("SELECT schema_name, table_name, comment FROM system.metadata.table_comments "+
		"WHERE catalog_name = %s AND %s AND comment <> '' LIMIT %d",
		trino.Literal(in.catalog), in.where("schema_name", "table_name"), maxListed))
	if err != nil {
		s.gap("The comments on the tables of %q are left out: %s.", in.catalog, briefReason(r, err))
	}
	byName := index(objects)
	for _, row := range rows {
		if o := byName[scope{in.catalog, row[0], row[1]}]; o != nil {
			o.Comment = row[2]
		}
	}
}

func scopeOf(o *catalog.Object) scope { return scope{o.Database, o.Schema, o.Name} }

func index(objects []*catalog.Object) map[scope]*catalog.Object {
	byName := make(map[scope]*catalog.Object, len(objects))
	for _, o := range objects {
		byName[scopeOf(o)] = o
	}
	return byName
}

// cover returns, for each catalog, the narrowest scope that holds its objects. The objects must be grouped by catalog.
func cover(objects []*catalog.Object) (scopes []scope) {
	for _, o := range objects {
		if len(scopes) == 0 || scopes[len(scopes)-1].catalog != o.Database {
			scopes = append(scopes, scopeOf(o))
		} else if last := &scopes[len(scopes)-1]; last.schema == o.Schema {
			last.table = ""
		} else {
			last.schema, last.table = "", ""
		}
	}
	return scopes
}

// FillColumns implements [catalog.Source].
func (s *source) FillColumns(objects []*catalog.Object) error {
	byName, scopes := index(objects), cover(objects)
	fill := func(r trino.Runner, in scope) error {
		rows, err := s.capped(r, in, "columns", fmt.Sprintf("SELECT table_schema, table_name, column_name, "+
			"data_type, comment, is_nullable FROM %s WHERE %s ORDER BY 1, 2, ordinal_position",
			in.informationSchema("columns"), in.where("table_schema", "table_name")))
		for _, row := range rows {
			if o := byName[scope{in.catalog, row[0], row[1]}]; o != nil {
				o.Columns = append(o.Columns, catalog.Column{
					Name: row[2], Type: row[3], Comment: row[4], Nullable: row[5] == "YES",
				})
			}
		}
		return err
	}
	if len(objects) == 1 {
		return fill(s.runner, scopes[0])
	}
	s.inParallel(len(scopes), asideTime, func(r trino.Runner, i int) {
		if err := fill(r, scopes[i]); err != nil {
			s.gap("The columns of the catalog %q are left out: %s.", scopes[i].catalog, briefReason(r, err))
		}
	})
	return s.runner.Context.Err()
}

// FillKeys implements [catalog.Source]. Trino has no keys.
func (*source) FillKeys([]*catalog.Object) error { return nil }

// FillStoredColumns implements [catalog.Source].
func (s *source) FillStoredColumns(objects []*catalog.Object) error { return s.FillColumns(objects) }

// Macros implements [catalog.Source]. Trino has none.
func (*source) Macros() ([]catalog.Macro, error) { return nil, nil }

// Probe implements [catalog.Source]. No table of a cluster is local, so none is probed.
func (*source) Probe(string, time.Duration) ([][]json.RawMessage, error) {
	return nil, errors.ErrUnsupported
}

// inParallel runs n pieces of optional work, a few at once. Each has its own runner, and all are stopped after limit.
func (s *source) inParallel(n int, limit time.Duration, work func(r trino.Runner, i int)) {
	var all sync.WaitGroup
	slots, deadline := make(chan struct{}, asideWidth), time.Now().Add(limit)
	for i := range n {
		slots <- struct{}{}
		all.Go(func() {
			r, cancel := s.runner.Aside(time.Until(deadline))
			defer cancel()
			work(r, i)
			<-slots
		})
	}
	all.Wait()
}

// briefReason says in a few words why an optional query failed.
func briefReason(r trino.Runner, err error) string {
	if r.Context.Err() != nil {
		return "the cluster took too long"
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return strings.TrimSuffix(fmt.Sprintf("%.200s", line), ".")
}
