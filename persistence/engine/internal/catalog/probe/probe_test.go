package probe

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
)

// open returns the tables that a script makes, and a budget that does not run out.
func open(t *testing.T, script string) (*Budget, []*Table) {
	t.Helper()
	db, err := duck.Open(":memory:", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	conn := db.Connect()
	t.Cleanup(conn.Close)
	if err := conn.Exec(script); err != nil {
		t.Fatal(err)
	}
	columns, err := conn.Texts(`SELECT table_name, column_name, data_type, estimated_size::VARCHAR
		FROM duckdb_columns() c LEFT JOIN duckdb_tables() USING (table_name) WHERE NOT c.internal
		ORDER BY 1, column_index`)
	if err != nil {
		t.Fatal(err)
	}
	var tables []*Table
	for _, row := range columns {
		if tables == nil || tables[len(tables)-1].Name != row[0] {
			table := &Table{From: `"` + row[0] + `"`, Name: row[0], Rows: Number([]byte(row[3]))}
			if row[3] == "" {
				table.Rows, table.IsView = Unknown, true
			}
			tables = append(tables, table)
		}
		last := tables[len(tables)-1]
		last.Columns = append(last.Columns, Column{Name: row[1], Type: row[2]})
	}
	return NewBudget(func(sql string, _ time.Duration) (rows [][]json.RawMessage, _ error) {
		const asJSON = "SELECT coalesce(to_json(list(json_array(*COLUMNS(*)))), '[]')::VARCHAR FROM (%s)"
		text, err := conn.Text(fmt.Sprintf(asJSON, sql))
		if err != nil {
			t.Fatal(err)
		}
		err = json.Unmarshal([]byte(text), &rows)
		return rows, err
	}, time.Hour), tables
}

func TestAJoinNeedsBothItsNameAndItsData(t *testing.T) {
	const customers = "CREATE TABLE customers AS SELECT n::INT AS id, 'c' || n AS name FROM range(100) t(n);"
	orders := func(columns string) string {
		return customers + "CREATE TABLE orders AS SELECT n AS id, " + columns + " FROM range(1000) t(n);"
	}
	for _, c := range []struct{ name, script, want string }{
		{"plain", orders("n % 100 AS customer_id"), "orders.customer_id=customers.id"},
		{"with a role", orders(`n % 7 AS "BillingCustomerID"`), "orders.BillingCustomerID=customers.id"},
		{"with NULLs", orders("if(n > 50, NULL, n) AS customer"), "orders.customer=customers.id"},
		{"with a few orphans", orders("n % 101 AS customer_id"), "orders.customer_id=customers.id-9"},
		{"with many orphans", orders("n % 200 AS customer_id"), ""},
		{"of only NULLs", orders("NULL::INT AS customer_id"), ""},
		{"of another type", orders("(n % 9)::TEXT AS customer_id"), ""},
		{"of a count", orders("n % 9 AS total_customers, n % 5 AS quantity"), ""},
		{"of a position and a count", orders("n % 4 AS customer, n % 90 AS customers"), ""},
		{"of a measure", "CREATE TABLE ratings AS SELECT n AS id, n % 5 AS rating FROM range(9) t(n)", ""},
		{
			"on a natural key", `CREATE TABLE products AS SELECT n AS id, 's' || n AS sku FROM range(9) t(n);
			CREATE TABLE lines AS SELECT n AS id, 's' || n % 3 AS sku FROM range(9) t(n)`, "lines.sku=products.sku",
		},
		{"to a key that repeats", orders("n % 9 AS customer_id") + "INSERT INTO customers VALUES (3, 'again')", ""},
		{
			"with prefixes", `CREATE TABLE customer AS SELECT n AS c_custkey, 1 AS c_age FROM range(9) t(n);
			CREATE TABLE orders AS SELECT n AS o_orderkey, n % 9 AS o_custkey FROM range(50) t(n);
			CREATE TABLE lineitem AS SELECT n % 50 AS l_orderkey, 1 AS l_tax FROM range(60000) t(n)`,
			"orders.o_custkey=customer.c_custkey lineitem.l_orderkey=orders.o_orderkey~",
		},
		{
			"of texts, from a view", `CREATE TABLE dim_countries AS SELECT 'NO' AS code;
			CREATE VIEW "order" AS SELECT 1 AS id, 'NO' AS ship_country`, "order.ship_country=dim_countries.code",
		},
	} {
		budget, tables := open(t, c.script)
		joins, unchecked := FindJoins(budget, tables, nil)
		var found []string
		for _, j := range joins {
			text := j.Child.Name + "." + j.ChildColumn + "=" + j.Parent.Name + "." + j.ParentColumn
			if j.Unmatched > 0 {
				text += fmt.Sprint(-j.Unmatched)
			}
			if j.Sampled > 0 {
				text += "~"
			}
			found = append(found, text)
		}
		if got := strings.Join(found, " "); got != c.want || unchecked > 0 {
			t.Errorf("a join %s: got %q and %d unchecked, want %q", c.name, got, unchecked, c.want)
		}
	}
}

const places = `CREATE TABLE places AS FROM (VALUES ('United Kingdom', 'UK'), ('Côte d''Ivoire', 'CI'),
		('New York City', '50% (off)'), ('Madrid', NULL)) t(name, code);
	CREATE TABLE events AS
		SELECT if(n = 29999, 'refund', 'sale')::ENUM ('sale', 'refund') AS kind FROM range(30000) t(n);
	CREATE VIEW colours AS SELECT 'teal' AS colour`

func TestAValueIsFoundHoweverItIsTyped(t *testing.T) {
	budget, tables := open(t, places)
	for query, want := range map[string]string{
		"united kingdom": "United Kingdom", "'United Kingdom'": "United Kingdom", "United Kingdon": "United Kingdom",
		"sales in United Kingdom": "United Kingdom", "cote d'ivoire": "Côte d'Ivoire", "york": "New York City",
		"uk": "UK", "UK": "United Kingdom|UK", "NYC": "New York City",
		"50% (": "50% (off)", "refund": "refund", "sale": "sale", "teal": "teal",
		"id": "", "drid": "", "%": "", `a\`: "",
	} {
		values, unfinished := FindValues(budget, tables, query)
		var found []string
		for _, v := range values {
			found = append(found, v.Text)
		}
		if got := strings.Join(found, "|"); got != want || unfinished != nil {
			t.Errorf("%q found %q with %d tables unfinished, want %q", query, got, len(unfinished), want)
		}
	}
}

func TestWithoutTimeSmallTablesAreStillSearchedAndTheRestAreNamed(t *testing.T) {
	budget, tables := open(t, places)
	values, unfinished := FindValues(NewBudget(budget.ask, 0), tables, "refund")
	if len(values) != 1 || len(unfinished) != 1 || unfinished[0].Name != "colours" {
		t.Errorf("found %v, and left %v unfinished", values, unfinished)
	}
}
