package test

import (
	"encoding/json"
	"testing"
)

// A script that turns out to write is started again in another mode.
func TestAScriptTakesEffectOnceWhateverItTurnsOutToWrite(t *testing.T) {
	const hiddenWrite = "WITH one AS (SELECT 1) INSERT INTO herd_scratch.main.sink FROM one;"
	for name, flags := range map[string][]string{
		"writer": sharedFile, "reader": {"--db-path", "db.duckdb"}, "in memory": nil,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.mustRun("query", "--standalone", "--read-write", "--db-path", "db.duckdb", "SELECT 1")
			c := w.mcp(flags...)
			c.rows("USE herd_scratch; CREATE TABLE sink (n INTEGER); CREATE SCHEMA other")
			for _, before := range []string{"", "SELECT 1; COMMIT; "} {
				c.expect(before+"SET VARIABLE n = coalesce(getvariable('n'), 0) + 1;"+hiddenWrite+
					"SELECT getvariable('n')", "[[1]]")
				c.expect(before+`CREATE TEMP TABLE seen AS SELECT current_schema(), current_setting('TimeZone');
					USE herd_scratch.other; SET TimeZone = 'Asia/Tokyo';`+hiddenWrite+"FROM seen", `[["main","UTC"]]`)
			}
			c.expect("SELECT count(*) FROM herd_scratch.main.sink", "[[4]]")
		})
	}
}

func TestAScriptInMemoryNeverWritesWhereALaterUseSays(t *testing.T) {
	c := newWorld(t).mcp()
	c.refuses("CREATE TABLE t AS SELECT 1; USE herd_scratch; CREATE TABLE u AS SELECT 2", "COMMIT;")
	c.rows("CREATE TABLE t AS SELECT 1; COMMIT; CREATE TEMP TABLE copied AS FROM t; USE herd_scratch; " +
		"CREATE TABLE u AS FROM copied")
	c.rows("SET VARIABLE n = 2; CREATE TABLE v AS SELECT getvariable('n') FROM herd_scratch.u")
	c.expect("SELECT database_name, table_name FROM duckdb_tables() ORDER BY 2",
		`[["memory","t"],["herd_scratch","u"],["memory","v"]]`)
}

func TestALaterTransactionWritesWhereAnEarlierUseSays(t *testing.T) {
	newWorld(t).mcp().expect(`USE herd_scratch; CREATE TABLE checkpoint (n INTEGER); COMMIT;
		SET VARIABLE n = 2; INSERT INTO main.checkpoint (n) VALUES (getvariable('n')); FROM checkpoint`, "[[2]]")
}

func TestAFileIsWrittenOnceBeforeAWriteThatCameAsASurprise(t *testing.T) {
	c := newWorld(t).mcp("--read-write")
	c.rows("CREATE TABLE t (n INTEGER)")
	c.expect(`COPY (SELECT 1 AS n, 'a' AS part) TO 'parts' (FORMAT parquet, PARTITION_BY part, APPEND);
		WITH one AS (SELECT 1) INSERT INTO t FROM one; SELECT count(*) FROM 'parts/*/*.parquet'`, "[[1]]")
}

func TestTempObjectsThatDuckDBMakesUnaskedEndWithTheCall(t *testing.T) {
	w := newWorld(t)
	w.write("bad.csv", "n\n1\nx\n")
	c := w.mcp("--max-running", "1")
	const read = "FROM read_csv('bad.csv', columns = {n: 'INTEGER'}, header = true, store_rejects = true)"
	for _, script := range []string{read, read + "; COMMIT", "CREATE OR REPLACE TABLE t AS " + read} {
		for range 3 {
			c.expect(script+"; SELECT count(*) FROM reject_errors", "[[1]]")
			c.refuses("FROM reject_errors", "does not exist")
		}
	}
}

func TestAParameterWithoutAValueMayBeAVariable(t *testing.T) {
	c := newWorld(t).mcp()
	c.expect("SET VARIABLE n = 3; SELECT $n", "[[3]]")
	c.refuses("SELECT $n", "params has no value")
}

func TestWhatOneTransactionCannotDoSaysHowToSplitIt(t *testing.T) {
	c := newWorld(t).mcp("--read-write", "--allow-irreversible")
	c.rows("CREATE TABLE t AS SELECT 1 AS n; COMMIT; ATTACH ':memory:' AS side")
	c.rows("CREATE TABLE parent (id INT PRIMARY KEY); CREATE TABLE child (id INT REFERENCES parent)")
	c.rows("INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1)")
	for _, pair := range [][2]string{
		{"INSERT INTO t VALUES (2)", "CREATE TABLE herd_scratch.s (n INT)"},
		{"INSERT INTO t VALUES (3)", "CHECKPOINT"},
		{"UPDATE t SET n = n + 1", "ALTER TABLE t ALTER n SET NOT NULL"},
		{"DELETE FROM child", "DELETE FROM parent"},
		{"CREATE TABLE side.s (n INT)", "DETACH side"},
	} {
		c.refuses(pair[0]+"; "+pair[1], "COMMIT;")
		c.rows(pair[0] + "; COMMIT; " + pair[1])
	}
}

func TestSessionStateEndsWithTheCall(t *testing.T) {
	c := newWorld(t).mcp()
	for _, sql := range []string{
		"CREATE TEMP TABLE gone AS SELECT 1", "SET TimeZone = 'Asia/Tokyo'", "USE herd_scratch", "SET VARIABLE v = 1",
	} {
		contains(t, c.table(c.sql(sql)).Warning, "herd_scratch")
	}
	c.expect("SELECT current_setting('TimeZone'), current_database(), getvariable('v')", `[["UTC","memory",null]]`)
	c.refuses("FROM gone", "gone")
	c.expect("CREATE TEMP TABLE here AS SELECT 1; COMMIT; SET VARIABLE v = (FROM here); SELECT getvariable('v')",
		"[[1]]")
}

func TestParametersAreBound(t *testing.T) {
	c := newWorld(t).mcp()
	raw := func(text string) json.RawMessage { return json.RawMessage(text) }
	for _, query := range []struct{ sql, params, rows string }{
		{"SELECT ?, ?, ?, ?", `["'; DROP TABLE t; --", 1.5, null, true]`, `[["'; DROP TABLE t; --",1.5,null,true]]`},
		{"SELECT $big, $huge, $exact",
			`{"big": 9007199254740993, "huge": 1234567890123456789012345678901234567890123, "exact": 0.12345678901234567890123}`,
			`[["9007199254740993","1234567890123456789012345678901234567890123","0.12345678901234567890123"]]`},
		{
			"SELECT $1, $2, $3", `[[1, 2.5, null], [{"a": ["x"], "b": 1}, {"b": 2}], []]`,
			`[[[1,2.5,null],[{"a":["x"],"b":1},{"a":null,"b":2}],[]]]`,
		},
		{"SELECT DATE '2024-01-31' + $1", `"[1]"`, `[["2024-02-01"]]`},
		{"CREATE TEMP TABLE t AS SELECT ? AS n; SELECT n + ? FROM t", `[1, 10]`, `[[11]]`},
		{"CREATE TEMP TABLE t AS SELECT $1 AS n; SELECT n + $2 FROM t", `[1, 10]`, `[[11]]`},
		{"CREATE TEMP TABLE t (a DECIMAL(38,18), b DECIMAL(9,2)); INSERT INTO t VALUES (?, ?); FROM t",
			`[0.07, -1.005]`,
			`[["0.070000000000000000","-1.01"]]`},
		{"SELECT count(*) FROM (VALUES (1.01), (1.00)) t(n) WHERE n = ?", `[1.005]`, `[[0]]`},
		{"SELECT length(?)", `["a\u0000b"]`, `[[3]]`},
	} {
		equal(t, string(c.table(c.Tool("execute_query", object{"sql": query.sql, "params": raw(query.params)})).Rows),
			query.rows)
	}
	for params, fault := range map[string]string{
		`[]`: "$1", `[1, 2]`: "$2", `[[1, "a"]]`: "one kind", `[{}]`: "as a string", `7`: "params",
	} {
		contains(t, c.queryErr(c.Tool("execute_query", object{"sql": "SELECT ?", "params": raw(params)})).Error, fault)
	}
}

func TestAPivotWithAParameterSaysHowToWriteIt(t *testing.T) {
	c := newWorld(t).mcp()
	pivot := func(on string) object {
		return object{
			"sql": "WITH s AS (FROM (VALUES ('a', 'q1', 1), ('b', 'q1', 2)) t(zone, q, " +
				"n) WHERE zone = $zone) PIVOT s ON " + on + " USING sum(n)",
			"params": object{"zone": "b"},
		}
	}
	contains(t, c.queryErr(c.Tool("execute_query", pivot("q"))).Error, "PIVOT", "ON q IN (")
	equal(t, string(c.table(c.Tool("execute_query", pivot("q IN ('q1')"))).Rows), `[["b",2]]`)
}
