// Package oldformat warns of the two types that DuckDB lets into a file whose storage format is too old for them.
package oldformat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/hint"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Warn looks at the tables that the statements of the open transaction have defined.
func Warn(c duck.Conn, statements []sqltext.Statement, warn func(string)) error {
	var targets [][]string
	copiesTables := false
	for _, statement := range statements {
		if statement.Is(statement.Body, "create", "alter") && statement.Is(statement.Object(), "table") {
			targets = append(targets, statement.Targets()[0])
		}
		copiesTables = copiesTables || statement.Kind == sqltext.Import ||
			(statement.Kind == sqltext.Copy && statement.Has("database"))
	}
	if targets == nil && !copiesTables {
		return nil
	}
	candidates, err := c.Texts(`SELECT database_name, schema_name, table_name, d.tags['storage_version']
		FROM system.main.duckdb_tables() t JOIN system.main.duckdb_databases() d USING (database_name)
		WHERE d.path IS NOT NULL AND d.tags['storage_version'] < 'v2' AND regexp_matches(t.sql, 'GEOMETRY\(|TIMESTAMPTZ_NS')`)
	for _, table := range candidates {
		named := func(target []string) bool { // its first part may be the database or the schema
			return strings.EqualFold(target[len(target)-1], table[2]) &&
				slices.ContainsFunc(table[:3], func(part string) bool { return strings.EqualFold(part, target[0]) })
		}
		if err == nil && (copiesTables || slices.ContainsFunc(targets, named)) {
			err = warnOfColumns(c, table[:3], table[3], warn)
		}
	}
	return err
}

func warnOfColumns(c duck.Conn, table []string, format string, warn func(string)) error {
	columns, err := c.Texts("SELECT column_name, column_type FROM (DESCRIBE " + sqltext.Identifier(table...) + ")")
	for _, column := range columns {
		name, columnType := sqltext.Identifier(table[2], column[0]), sqltext.One(column[1])
		if columnType.Calls("geometry") && format < "v1.5" {
			warn(fmt.Sprintf("%s will lose its CRS when the file is next opened, "+
				"since storage format %s cannot hold one. %s", name, format, hint.NewerFormat))
		} else if columnType.Has("timestamptz_ns") {
			warn(fmt.Sprintf("%s is a TIMESTAMPTZ_NS, so DuckDB 1.x will refuse this whole file, "+
				"although its storage format is %s. %s", name, format, hint.NewerFormat))
		}
	}
	return err
}
