package test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

type listing struct {
	Database, Schema, Table, ObjectType string
	Tables                              []struct{ Schema, Name, Type string }
	TableCount, ViewCount, ColumnCount  int
	Truncated                           bool
}

func (c *client) list(tool string, arguments object) listing {
	c.t.Helper()
	return decode[listing](c.t, c.object(c.Tool(tool, arguments)))
}

func TestTheCatalogToolsHaveTheirShapes(t *testing.T) {
	c := newWorld(t).mcp("--init-sql",
		`CREATE TABLE orders (id INTEGER NOT NULL, total DECIMAL(9,2)); CREATE VIEW big AS FROM orders;
		COMMENT ON TABLE orders IS 'One a sale.'; COMMENT ON COLUMN orders.total IS 'In euros.'`)
	equal(t, string(c.object(c.Tool("list_databases", nil))),
		`{"success":true,"databases":[{"name":"memory","type":"duckdb"},{"name":"herd_scratch","type":"duckdb"}],"databaseCount":2}`)
	equal(t, string(c.object(c.Tool("list_tables", nil))),
		`{"success":true,"database":"memory","schema":"all","tables":[`+
			`{"schema":"main","name":"orders","type":"table","comment":"One a sale.","rowCount":0},{"schema":"main","name":"big","type":"view","comment":null}],"tableCount":1,"viewCount":1}`)
	equal(t, string(c.object(c.Tool("list_columns", object{"table": "Orders"}))),
		`{"success":true,"database":"memory","schema":"main","table":"orders","objectType":"table","columns":[`+
			`{"name":"id","type":"INTEGER","nullable":false,"comment":null},{"name":"total","type":"DECIMAL(9,2)","nullable":true,"comment":"In euros."}],"columnCount":2}`)
	equal(t, c.list("list_columns", object{"table": "main.big"}).ObjectType, "view")
	equal(t, len(c.list("list_tables", object{"database": "HERD_SCRATCH"}).Tables), 0)
	for pattern, found := range map[string]int{"ORD": 1, "o%s": 1, "*": 2, "x": 0} {
		equal(t, len(c.list("list_tables", object{"pattern": pattern}).Tables), found)
	}
	contains(t, c.queryErr(c.Tool("list_columns", object{"table": "ordrs"})).Error, `"orders"`)
	contains(t, c.queryErr(c.Tool("list_tables", object{"schema": "mian"})).Error, `"main"`)
	contains(t, c.queryErr(c.Tool("list_tables", object{"database": "memroy"})).Error, `"memory"`)
}

func TestTheColumnsOfAViewOfAFileMayBeNull(t *testing.T) {
	w := newWorld(t)
	w.write("people.csv", "id,name\n1,Ann\n2,\n")
	c := w.mcp("--init-sql", "CREATE VIEW people AS FROM '"+w.path("people.csv")+"'")
	contains(t, string(c.object(c.Tool("list_columns", object{"table": "people"}))),
		`{"name":"name","type":"VARCHAR","nullable":true,`)
}

func TestAnyNameThatIsListedWorksWhenPassedBack(t *testing.T) {
	c := newWorld(t).mcp()
	names := []string{
		"a.b", "with space", `say "hi"`, "it's'; DROP TABLE x; --", "Заказы", "Été", "été", "100%", "main.other",
		"other",
	}
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	for _, schema := range names[:4] {
		c.rows("CREATE SCHEMA " + quote(schema))
		for _, name := range names {
			c.rows("CREATE TABLE memory." + quote(schema) + "." + quote(name) + " (n INT)")
		}
	}
	all := c.list("list_tables", nil)
	equal(t, all.TableCount, 40)
	for _, table := range all.Tables {
		found := c.list("list_columns", object{"database": all.Database, "schema": table.Schema, "table": table.Name})
		equal(t, fmt.Sprint(found.Schema, found.Table, found.ColumnCount), fmt.Sprint(table.Schema, table.Name, 1))
	}
	contains(t, c.queryErr(c.Tool("list_columns", object{"table": "other"})).Error, "Give its schema")
}

func TestNestedSchemasOfOneNameAreToldApart(t *testing.T) {
	c := newWorld(t).mcp("--init-sql", `CREATE SCHEMA a; CREATE SCHEMA a.raw; CREATE SCHEMA b; CREATE SCHEMA b.raw;
		CREATE SCHEMA "order"; CREATE SCHEMA "order"."x y";
		CREATE TABLE a.raw.t AS SELECT 1 AS x; CREATE TABLE b.raw.t AS SELECT 2 AS y, 3 AS z; CREATE VIEW "order"."x y".t AS SELECT 4, 5, 6`)
	all := c.list("list_tables", nil)
	equal(t, fmt.Sprint(all.Tables), `[{"order"."x y" t view} {a.raw t table} {b.raw t table}]`)
	for i, rows := range []string{"[[4,5,6]]", "[[1]]", "[[2,3]]"} {
		schema, width := all.Tables[i].Schema, strings.Count(rows, ",")+1
		c.expect("FROM "+schema+".t", rows)
		equal(t, c.list("list_columns", object{"schema": schema, "table": "t"}).ColumnCount, width)
		equal(t, c.list("list_columns", object{"table": schema + ".t"}).ColumnCount, width)
		equal(t, len(c.list("list_tables", object{"schema": schema}).Tables), 1)
	}
	equal(t, len(c.list("list_tables", object{"schema": "raw"}).Tables), 2)
	contains(t, c.queryErr(c.Tool("list_columns", object{"schema": "raw", "table": "t"})).Error, `"b.raw"`)

	c.rows(`CREATE SCHEMA "a.raw"; CREATE TABLE "a.raw".t (p INT, q INT)`)
	equal(t, c.list("list_columns", object{"schema": "a.raw", "table": "t"}).ColumnCount, 2)
	equal(t, c.list("list_columns", object{"schema": `"a"."raw"`, "table": "t"}).ColumnCount, 1)
}

func TestTenThousandTablesStayWithinTheCaps(t *testing.T) {
	w := newWorld(t)
	var script strings.Builder
	for n := range 10000 {
		fmt.Fprintf(&script, "CREATE TABLE table_%d (n INT);", n)
	}
	w.write("tables.sql", "BEGIN;"+script.String()+"COMMIT")
	// --init-sql is several times quicker than calls, which record each change.
	c := w.mcp("--max-chars", "50000", "--init-sql", "tables.sql")
	text := c.object(c.Tool("list_tables", nil))
	all := decode[listing](t, text)
	equal(t, all.Truncated && all.TableCount == 10000 && len(all.Tables) > 500 && utf8.RuneCount(text) <= 50000, true)
	equal(t, c.list("list_tables", object{"pattern": "table_9999"}).Truncated, false)
	equal(t, c.list("list_columns", object{"table": "table_9999"}).ColumnCount, 1)
}
