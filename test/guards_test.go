package test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAReaderBesideAWriterChangesNoTableAndWritesNoFile(t *testing.T) {
	w := newWorld(t)
	writer, reader := w.mcp(sharedFile...), w.in("reader").mcp("--db-path", w.path("db.duckdb"))
	writer.rows(`CREATE TABLE t AS SELECT 1 AS n; CREATE SEQUENCE s; CREATE VIEW counting AS SELECT nextval('s');
		COMMIT; EXPORT DATABASE 'exported'; ATTACH 'side.duckdb'; CREATE SECRET web (TYPE http, BEARER_TOKEN 'x')`)
	for _, sql := range []string{
		"INSERT INTO t VALUES (2)", "/* read */ DELETE FROM t", "TRUNCATE t", "DROP TABLE t", "CREATE TABLE u (n INT)",
		"COMMENT ON TABLE t IS 'x'",
		"WITH v AS (SELECT 9 AS v) UPDATE t SET n = (FROM v)", "WITH gone AS (DELETE FROM t RETURNING n) FROM gone",
		"MERGE INTO t USING (SELECT 1 AS n) USING (n) WHEN MATCHED THEN DELETE",
		"COMMIT; INSERT INTO t VALUES (2)", "ROLLBACK; BEGIN READ WRITE; INSERT INTO t VALUES (2); COMMIT",
		"CREATE TABLE herd_scratch.first (n INT); INSERT INTO t VALUES (2)", "CREATE TABLE side.u (n INT)",
		"SELECT nextval('s')", "FROM counting", "FROM dbgen(sf = 0)", "CALL dbgen(sf = 0)",
		"FROM query('SELECT nextval(''s'')')",
		"EXPLAIN ANALYZE INSERT INTO t VALUES (2)", "PREPARE p AS DELETE FROM t; EXECUTE p",
		"IMPORT DATABASE '../exported'",
		"COPY (SELECT 7) TO 'out.csv'", "COPY t TO out.csv", "EXPLAIN ANALYZE COPY t TO 'out.csv'",
		"COPY\u00a0t\u00a0TO\u00a0'out.csv'",
		"WITH c AS (COPY t TO 'out.csv') SELECT 1", "WITH c AS (COPY\u2003t TO 'out.csv') SELECT 1",
		"CREATE TEMP TABLE x AS WITH c AS MATERIALIZED (COPY t TO 'out.csv') SELECT 1",
		"EXPORT DATABASE 'out'", "ATTACH 'new.duckdb' (READ_WRITE)", "ATTACH 'new.duckdb' (READ_ONLY false)",
		"ATTACH ':memory:' AS m",
		"CHECKPOINT", "FROM checkpoint()", "VACUUM", "INSTALL httpfs", "DETACH side",
		"CREATE PERSISTENT SECRET kept (TYPE http)", "CREATE OR REPLACE SECRET web (TYPE http)",
		"DROP TEMPORARY SECRET web",
	} {
		reader.refuses(sql, "--read-write")
	}
	reader.refuses("ATTACH 'new.duckdb'", "does not exist")
	written, _ := filepath.Glob(w.path("reader/*"))
	equal(t, len(written), 0)
	writer.expect("SELECT (FROM t), nextval('s'), count(*) FROM duckdb_tables()", "[[1,1,1]]")

	for _, sql := range []string{
		"SUMMARIZE t", "DESCRIBE t", "PIVOT t ON n", "UNPIVOT t ON n", "EXPLAIN ANALYZE FROM t",
		"EXPLAIN (FORMAT JSON) FROM t", "SHOW ALL TABLES",
		"PRAGMA table_info('t')", "PRAGMA database_size", "CALL pragma_version()", "(FROM t) UNION (FROM t)",
		"VALUES (1)", "TABLE t",
		"FROM query('FROM t')", "SELECT n AS copy, 'copy to' AS query FROM t", "PREPARE p AS SELECT $1; EXECUTE p(1)",
		"CREATE TEMP TABLE x AS FROM t; INSERT INTO x VALUES (2); FROM x", "SET TimeZone = 'Asia/Tokyo'; SELECT now()",
		"CREATE TABLE herd_scratch.x AS FROM t",
		"WITH added AS (INSERT INTO herd_scratch.x VALUES (2) RETURNING n) FROM added",
	} {
		reader.rows(sql)
	}
	writer.expect("SELECT sum(n) FROM herd_scratch.x", "[[3]]")
}

func TestInMemoryIsWritableButFilesAreNot(t *testing.T) {
	w := newWorld(t)
	w.mustRun("query", "--read-write", "ATTACH 'old.duckdb'; CREATE TABLE old.t AS SELECT 1")
	c := w.mcp()
	c.expect("CREATE TABLE t AS SELECT 2; COMMIT; CREATE TABLE herd_scratch.t AS SELECT 3; FROM t", "[[2]]")
	c.expect("ATTACH 'old.duckdb'; FROM old.t", "[[1]]")
	c.refuses("DELETE FROM old.t", "--read-write")
	c.refuses("COPY t TO 'out.csv'", "--read-write")
	c.rows("DETACH old")
}

func TestNoCallChangesTheSettingsOfAnother(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--read-write")
	const settings = "SELECT list(name || '=' || value ORDER BY name) FROM duckdb_settings() WHERE value IS NOT NULL"
	before := c.rows(settings)
	for _, sql := range []string{
		"SET threads = 1", "SET GLOBAL TimeZone = 'Asia/Tokyo'", "RESET memory_limit", "PRAGMA memory_limit = '1TB'",
		"EXPLAIN ANALYZE SET threads = 1",
		"SET enable_external_access = false", "SET lock_configuration = true", "PRAGMA disable_checkpoint_on_shutdown",
		"SET profiling_output = 'profile.txt'", "SET log_query_path = 'queries.log'", "CALL enable_logging()",
		"FROM query('FROM enable' || '_logging()')",
		"DETACH herd_scratch", "USE herd_scratch; DETACH memory", "ATTACH OR REPLACE 'x.duckdb' AS herd_scratch",
		"UPDATE EXTENSIONS",
	} {
		c.refuses(sql)
	}
	for _, sql := range []string{
		"SET default_order = 'desc'", "SET TIME ZONE 'Asia/Tokyo'", "PRAGMA integer_division = true", "RESET TimeZone",
		"FORCE CHECKPOINT",
	} {
		c.rows(sql)
	}
	c.expect(settings, before)
}

func TestSQLCannotRunOnAConnectionOfItsOwn(t *testing.T) {
	const escape = `json_execute_serialized_sql(json_serialize_sql('SELECT 1 AS n'))`
	c := newWorld(t).mcp("--read-write", "--init-sql",
		"CREATE VIEW hidden AS FROM "+escape+"; CREATE MACRO run(x) AS TABLE FROM json_execute_serialized_sql(x)")
	for _, sql := range []string{
		"FROM " + escape, `FROM system.main."JSON_EXECUTE_SERIALIZED_SQL"('{}')`, "PRAGMA " + escape, "FROM hidden",
		"SELECT (FROM hidden)",
		"CREATE TABLE u AS FROM hidden", "SET VARIABLE v = (FROM hidden)", "EXPLAIN ANALYZE FROM hidden",
		"PREPARE p AS FROM hidden; EXECUTE p",
		"FROM run(json_serialize_sql('SELECT 1'))", "FROM query_table('hidden')", "PIVOT hidden ON n",
	} {
		c.refuses(sql, "json_execute_serialized_sql")
	}
	contains(t, c.queryErr(c.Tool("execute_query",
		object{"sql": "FROM run(json_serialize_sql(?))", "params": []string{"SELECT 1"}})).Error, "cannot be used")
}

func TestTheDaemonsOwnFilesAreSafeFromSQL(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(append([]string{"--release-after", "0"}, sharedFile...)...)
	c.rows("CREATE TABLE t AS SELECT 1 AS n")
	symlink(t, "db.duckdb", w.path("soft.csv"))
	must(t, os.Link(w.path("db.duckdb"), w.path("hard.csv")))
	symlink(t, filepath.Join(w.stateDir(), "new"), w.path("dangling.csv"))
	for _, target := range []string{
		"'db.duckdb'", "db.duckdb", "'db.duckdb.wal'", "'./soft.csv'", "'hard.csv'", "'dangling.csv'",
		"('db' || '.duckdb')", "E'db.duckdb'", "$$db.duckdb$$",
		"'~/work/db.duckdb'", "'file://" + w.path("db.duckdb") + "'", "'../state/anything.csv'", "'.'",
	} {
		c.refuses("COPY t TO "+target+" (FORMAT csv, USE_TMP_FILE false)", "could destroy")
	}
	contains(t, c.queryErr(c.Tool("execute_query",
		object{"sql": "COPY t TO ?", "params": []string{"db.duckdb"}})).Error, "could destroy")
	c.refuses("WITH c AS (COPY t TO 'db.duckdb' (USE_TMP_FILE false)) SELECT 1", "could destroy")
	c.refuses("COPY t TO 'parts' (PER_THREAD_OUTPUT, FILENAME_PATTERN '../db')", "FILENAME_PATTERN")
	c.refuses("ATTACH 'side.duckdb'; COPY t TO 'side.duckdb' (FORMAT csv)", "could destroy")
	c.refuses("EXPORT DATABASE '../state/out'", "could destroy")
	c.refuses("ATTACH '../state/new.duckdb'", "could destroy")

	c.rows("SELECT octet_length(content) FROM read_blob('db.duckdb')")
	equal(t, lockedByOthers(t, w.path("db.duckdb")), true)
	c.expect("FROM t", "[[1]]")
}

func TestAllowDirIsASandbox(t *testing.T) {
	w := newWorld(t)
	w.write("inside/data.csv", "n\n1\n")
	w.write("outside.csv", "n\n2\n")
	symlink(t, "../outside.csv", w.path("inside/link.csv"))
	c := w.in("inside").mcp("--read-write", "--allow-dir", ".")
	c.expect("COPY (FROM 'data.csv') TO 'copy.parquet'; FROM 'copy.parquet'", "[[1]]")
	c.rows("CREATE TABLE herd_scratch.s AS FROM '*.parquet'; COMMIT; ATTACH ':memory:' AS extra")
	for _, sql := range []string{
		"FROM read_csv('" + w.path("outside.csv") + "')", "FROM read_csv('../outside.csv')",
		"FROM read_csv('link.csv')",
		"COPY (SELECT 1) TO '../new.csv'", "ATTACH '../new.duckdb'", "LOAD json", "INSTALL httpfs",
		"SET enable_external_access = true", "SET allowed_directories = ['/']", "SET TimeZone = 'Asia/Tokyo'",
	} {
		c.refuses(sql, "--allow-dir")
	}
	equal(t, w.exists("new.csv") || w.exists("new.duckdb"), false)
}

func TestInitSQLReachesEveryConnectionOnce(t *testing.T) {
	c := newWorld(t).mcp("--init-sql", `CREATE TABLE t AS SELECT [1, 2] AS n; SET VARIABLE v = (FROM t); DROP TABLE t;
		CREATE TEMP MACRO twice(x) AS 2 * x; SET lock_configuration = true`)
	for range 3 {
		c.expect("SET VARIABLE unused = 1; SELECT getvariable('v'), twice(4)", "[[[1,2],8]]")
	}
	c.refuses("SET TimeZone = 'Asia/Tokyo'", "lock_configuration")
}
