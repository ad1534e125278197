package test

import (
	"database/sql"
	"os"
	"testing"

	_ "github.com/mattn/go-sqlite3"
)

const sqliteShop = `CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, joined DATE);
	CREATE TABLE orders (id INTEGER PRIMARY KEY, customer REFERENCES customers, total DECIMAL(9, 2));
	INSERT INTO customers VALUES (1, 'Ana', '2024-01-15'), (2, 'Bob', NULL);
	INSERT INTO orders VALUES (1, 1, 2.5), (2, 1, 4);`

// sqlite makes a SQLite file, and keeps it open as its application would.
func (w *world) sqlite(name, script string) *sql.DB {
	w.t.Helper()
	db, err := sql.Open("sqlite3", w.path(name))
	must(w.t, err)
	w.t.Cleanup(func() { _ = db.Close() })
	_, err = db.Exec(script)
	must(w.t, err)
	return db
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func TestASQLiteFileIsReadInEachWayAndNeverWritten(t *testing.T) {
	w := newWorld(t)
	must(t, w.sqlite("shop.db", sqliteShop+"PRAGMA journal_mode = WAL").Close())
	before := readFile(t, w.path("shop.db"))
	const join, joined = "SELECT name, joined, sum(total) FROM orders JOIN customers c ON c.id = customer GROUP BY ALL",
		`[["Ana","2024-01-15",6.5]]`

	for _, c := range []*client{w.mcp(), w.mcp("--read-write", "--db-path", "own.duckdb")} {
		c.expect("SELECT sum(total) FROM sqlite_scan('shop.db', 'orders')", "[[6.5]]")
		c.refuses("FROM 'shop.db'", "'customers' and 'orders'", "sqlite_scan('shop.db', 'customers')")
		for _, attach := range []string{"'shop.db'", "'shop.db' AS shop (TYPE sqlite)", "'sqlite:shop.db' AS shop"} {
			c.rows("DETACH DATABASE IF EXISTS shop")
			c.expect("ATTACH "+attach+"; USE shop; "+join, joined)
		}
		contains(t, string(c.object(c.Tool("list_databases", nil))), `{"name":"shop","type":"sqlite"}`)
		c.refuses("DELETE FROM shop.orders", "only read")
	}
	c := w.mcp("--read-write", "--db-path", "shop.db")
	c.expect(join, joined)
	c.refuses("DROP TABLE orders", "only read")
	c.expect("CREATE TABLE herd_scratch.copy AS FROM orders", "[[2]]")
	equal(t, readFile(t, w.path("shop.db")) == before && !w.exists("shop.db-wal"), true)
}

func TestSQLitesLooseTypesLoseNoValue(t *testing.T) {
	w := newWorld(t)
	c := w.mcp()
	for name, f := range map[string]saved{
		"fraction": {content: "(n INT); INSERT INTO t VALUES (1), (2.5)", rows: "[[1],[2.5]]"},
		"text": {
			content: "(n INT); INSERT INTO t VALUES (1), ('soon')", rows: `[["1"],["soon"]]`, warning: `"soon"`,
		},
		"blank": {
			content: "(d DATE); INSERT INTO t VALUES ('2024-01-15'), ('')", rows: `[["2024-01-15"],[null]]`,
			warning: "empty texts",
		},
		"untyped": {
			content: "(a, b); INSERT INTO t VALUES (9007199254740993, x'00ff')",
			rows:    `[["9007199254740993","\\x00\\xFF"]]`,
		},
		"counted": {
			content: "(d DATETIME); INSERT INTO t VALUES (1700000000), (2460000.75), (1700000000500), " +
				"('2023-01-01 10:00:00')",
			rows: `[["2023-11-14 22:13:20"],["2023-02-25 06:00:00"],["2023-11-14 22:13:20.5"],["2023-01-01 10:00:00"]]`,
		},
		"late": {
			content: "(n INT); INSERT INTO t WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r LIMIT " +
				"5000) SELECT 2 FROM r; INSERT INTO t VALUES (0.5)",
			sql: "SELECT sum(n) FROM {}", rows: "[[10000.5]]",
		},
	} {
		w.sqlite(name+".sqlite", "CREATE TABLE t "+f.content)
		t.Run(name, func(t *testing.T) { c.as(t).expectFile(name+".sqlite", f) })
	}
	w.sqlite("math.db", `CREATE TABLE t (n INT); INSERT INTO t VALUES (9), (NULL);
		PRAGMA writable_schema = ON; INSERT INTO sqlite_schema VALUES ('view', 'v', 'v', 0, 'CREATE VIEW v AS SELECT sqrt(n), floor(n) FROM t')`)
	c.expect("FROM sqlite_scan('math.db', 'v')", "[[3,9],[null,null]]")
}

func TestASQLiteFileInUseShowsWhatItsLogHasCommitted(t *testing.T) {
	w := newWorld(t)
	app := w.sqlite("live.sqlite", "PRAGMA journal_mode = WAL; CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
	c := w.mcp("--db-path", "live.sqlite", "--allow-dir", w.in("elsewhere").dir)
	c.expect("FROM t", "[[1]]")
	tx, err := app.Begin()
	must(t, err)
	_, err = tx.Exec("INSERT INTO t VALUES (2.5)")
	must(t, err)
	c.expect("FROM t", "[[1]]")
	must(t, tx.Commit())
	c.expect("FROM t", "[[1],[2.5]]")
}

func TestASlowViewOfSQLitesIsStoppedAndHoldsUpNoOtherTable(t *testing.T) {
	w := newWorld(t)
	w.sqlite("shop.db", sqliteShop+"CREATE VIEW endless AS WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 "+
		"FROM r) SELECT count(*) AS n FROM r")
	c := w.mcp("--interrupt-grace", "1m")
	c.expect("ATTACH 'shop.db'; SELECT count(*) FROM shop.orders", "[[2]]")
	equal(t, len(c.describe("shop.db").Tables), 3)
	c.stopped(c.sqlWithin("FROM shop.endless", 100), "timeout", "rolled_back")
	w.awaitQuiet()
	equal(t, w.engine().Generation, 1)
}

func TestOurOwnReadersKeepToTheSandbox(t *testing.T) {
	w := newWorld(t)
	book := workbook(t, nil, sheet{name: "Data", rows: "'n\n1"})
	for _, folder := range []string{"open", "shut"} {
		w.write(folder+"/a.xlsx", book)
		w.write(folder+"/a.csv", "n\n1\n")
		w.sqlite(folder+"/a.sqlite", "CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
	}
	symlink(t, "../shut/a.xlsx", w.path("open/link.xlsx"))
	c := w.mcp("--allow-dir", "open")
	c.expect("ATTACH 'open/a.sqlite'; FROM a.t UNION ALL FROM 'open/a.xlsx' UNION ALL FROM "+
		"sqlite_scan('open/a.sqlite', 't')", "[[1],[1],[1]]")
	for _, sql := range []string{
		"FROM 'shut/a.xlsx'", "FROM 'open/link.xlsx'", "FROM sqlite_scan('open/../shut/a.sqlite', 't')",
		"ATTACH 'shut/a.sqlite' AS b",
	} {
		c.refuses(sql, "--allow-dir")
	}
	for _, name := range []string{"shut/a.csv", "shut/a.sqlite", "./shut"} {
		contains(t, c.queryErr(c.Tool("describe", object{"name": name})).Error, "--allow-dir")
	}
	equal(t, len(c.describe("").Files), 3)
}
