package plan

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck/ducktest"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

func connect(t *testing.T) (duck.Conn, Binder) {
	dir := t.TempDir()
	c := ducktest.Connect(t, ducktest.Open(t, ":memory:"), `
		CREATE TABLE a AS SELECT n, nullif(n % 4, 3) AS k, 'v' || n % 3 AS s, (n / 4)::DECIMAL(5, 2) AS d,
			DATE '2024-01-01' + n::INT AS day FROM range(12) t(n);
		CREATE TABLE b AS SELECT nullif(n % 6, 5) AS k, n * 1.5::DOUBLE AS x FROM range(9) t(n);
		CREATE VIEW v AS SELECT n, s AS label FROM a WHERE k > 0;
		CREATE SECURE VIEW sealed AS SELECT n FROM a;
		CREATE SEQUENCE ids;
		SET file_search_path = `+sqltext.Literal(dir)+`;
		COPY b TO `+sqltext.Literal(filepath.Join(dir, "b.parquet"))+`;
		BEGIN`)
	return c, Binder{Query: c.Probe, Dir: dir, Params: []op.Param{{Name: "1", Value: []byte(`"v1"`)}}}
}

func TestScansNameWhatIsRead(t *testing.T) {
	_, binder := connect(t)
	for sql, want := range map[string]string{
		"SELECT label FROM v":                         "a(k n s)",
		"SELECT x FROM b, v WHERE label = ?":          "b(x) a(k n s)",
		"CREATE TABLE c AS SELECT k FROM b":           "b(k)",
		"COPY (SELECT x FROM 'b.parquet') TO 'o.csv'": "b.parquet(k x)",
		"FROM sealed": "",
	} {
		p, err := binder.Bind(sqltext.One(sql))
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		var scans []string
		for _, scan := range p.Scans() {
			var names []string
			for _, column := range scan.Columns {
				names = append(names, column.Name)
			}
			slices.Sort(names)
			scans = append(scans, scan.Name+"("+strings.Join(names, " ")+")")
		}
		if got := strings.Join(scans, " "); got != want {
			t.Errorf("%s reads %s, want %s", sql, got, want)
		}
	}
}

func TestASpelledPlanGivesTheRowsOfItsStatement(t *testing.T) {
	c, binder := connect(t)
	rowsOf := func(query string) string {
		rows, err := c.Probe("SELECT COLUMNS(*)::VARCHAR FROM (" + query + ") ORDER BY ALL")
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		return fmt.Sprint(rows)
	}
	for _, sql := range []string{
		"SELECT n, upper(label) FROM v WHERE n BETWEEN 2 AND 9 OR label LIKE 'v_1'",
		"SELECT n, d * 1.25, n / 5, n // 5, -n, round(d, 1), day + INTERVAL 3 HOUR, year(day) FROM a",
		"SELECT n, now() - INTERVAL 1 DAY, TIMESTAMP '2024-01-01 10:00:00.5' + to_hours(n), current_date - 1 FROM a",
		"SELECT n, x FROM a FULL JOIN b ON a.k = b.k AND x > 2",
		"SELECT n, k IN (SELECT k FROM b), k NOT IN (SELECT k FROM b WHERE x < n) FROM a",
		"SELECT n FROM a WHERE NOT EXISTS (FROM b WHERE b.k = a.k AND x <> n)",
		"SELECT n, (SELECT count(*) FROM b WHERE b.k = a.k), (SELECT x FROM b WHERE x = 3) FROM a",
		"SELECT s, k, sum(d) FILTER (n > 2), count(DISTINCT k) FROM a GROUP BY ROLLUP (s, k) HAVING count(*) > 1",
		"SELECT DISTINCT s, CASE WHEN k IS NULL THEN 'none' WHEN k IN (1, 2) THEN s END FROM a",
		"WITH w AS (SELECT k FROM a) SELECT k FROM w UNION ALL (SELECT k FROM w EXCEPT SELECT k FROM b)",
		"SELECT n, rank() OVER (PARTITION BY s ORDER BY k DESC) FROM a ANTI JOIN (VALUES (1), (2)) t(k) USING (k)",
		"SELECT x, range FROM 'b.parquet' JOIN range(3) ON range = k ORDER BY x",
	} {
		p, err := binder.Bind(sqltext.One(sql))
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		root := p.Roots[0]
		var columns []*Expr
		for _, column := range root.Columns {
			columns = append(columns, column.Ref())
		}
		if !root.IsRepeatable() || !AreRepeatable(columns...) {
			t.Errorf("%s is not repeatable", sql)
		} else if got, want := rowsOf("SELECT "+List(columns, ", ")+" FROM "+root.SQL()), rowsOf(sql); got != want {
			t.Errorf("%s:\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestWhatCouldGiveOtherRowsIsNotRepeatable(t *testing.T) {
	_, binder := connect(t)
	for _, sql := range []string{
		"FROM a WHERE random() < 0.5",
		"FROM a WHERE n < nextval('ids')",
		"FROM (SELECT random() AS r FROM a) WHERE r > 0.5",
		"FROM a USING SAMPLE 3",
		"FROM a ORDER BY k LIMIT 2",
		"SELECT DISTINCT ON (k) n FROM a",
		"FROM a QUALIFY row_number() OVER (ORDER BY k) = 1",
		"SELECT k FROM a GROUP BY k HAVING first(n) > 3",
		"FROM sealed",
	} {
		if p, err := binder.Bind(sqltext.One(sql)); err != nil || p.Roots[0].IsRepeatable() {
			t.Errorf("%s is repeatable, or fails: %v", sql, err)
		}
	}
}

func TestWhatBindingWouldDoTwiceIsNotBound(t *testing.T) {
	c, binder := connect(t)
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no pipe with a name in a folder")
	}
	if err := exec.Command("mkfifo", filepath.Join(binder.Dir, "pipe.csv")).Run(); err != nil {
		t.Fatal(err)
	}
	for _, sql := range []string{
		"FROM range(nextval('ids'))",
		"FROM a, generate_series(1, 1 + nextval('ids'))",
		"FROM 'pipe.csv'",
		"FROM 's3://bucket/b.parquet'",
	} {
		if _, err := binder.Bind(sqltext.One(sql)); !errors.Is(err, ErrNoPlan) {
			t.Errorf("%s: %v, want no plan", sql, err)
		}
	}
	if next, _ := c.Text("SELECT nextval('ids')::VARCHAR"); next != "1" {
		t.Errorf("the sequence has moved to %s", next)
	}
}

func TestNoFunctionThatIsCalledAgainIsVolatile(t *testing.T) {
	c, _ := connect(t)
	rows, err := c.Probe("SELECT DISTINCT function_name FROM duckdb_functions() WHERE stability = 'VOLATILE'")
	if err != nil || len(rows) == 0 {
		t.Fatal(rows, err)
	}
	for _, row := range rows {
		if name := row[0]; (IsScalar(name) || aggregates[name]) && name != "error" { // which only fails
			t.Errorf("%s is volatile", name)
		}
	}
}
