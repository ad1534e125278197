package test

import (
	"os"
	"testing"
)

func TestFilesAreFoundAndWrittenAsTheClientNamesThem(t *testing.T) {
	w := newWorld(t)
	w.write("sales/a.csv", "\uFEFFcity;n\r\nZürich;1\r\n")
	w.write("sales/b.tsv", "city\tn\nOslo\t2\n")
	w.write("../c.json", `[{"city": "Lima", "n": 3}]`)
	c := w.mcp(append([]string{"--allow-dir", "~"}, sharedFile...)...)
	c.expect("FROM 'sales/*.csv' UNION ALL FROM './sales/b.tsv' UNION ALL FROM '~/c.json' ORDER BY n",
		`[["Zürich",1],["Oslo",2],["Lima",3]]`)
	c.rows("CREATE TABLE t AS FROM 'sales/a.csv'")
	for _, sql := range []string{
		"COPY t TO 'it''s.parquet'; FROM read_parquet('it''s.parquet')", "COPY t TO '~/out.json'; FROM '../out.json'",
		"COPY t TO 'parts' (PARTITION_BY n, FILENAME_PATTERN \"part_{i}\"); FROM 'parts/*/part_0.csv'",
		"CREATE TEMP TABLE u AS FROM t LIMIT 0; COPY u FROM 'sales/a.csv'; FROM u",
		"EXPORT DATABASE 'dump'; DROP TABLE t; COMMIT; IMPORT DATABASE 'dump'; FROM t",
		"ATTACH 'twin.duckdb'; COPY FROM DATABASE db TO twin (SCHEMA); COPY FROM DATABASE db TO twin (DATA); " +
			"FROM twin.t",
	} {
		c.expect(sql, `[["Zürich",1]]`)
	}
	equal(t, w.exists("it's.parquet") && w.exists("twin.duckdb"), true)
	c.refuses("FROM 'missing.csv'", w.dir)
}

func TestLineEndsMayDiffer(t *testing.T) {
	w := newWorld(t)
	w.write("saved.csv", "city,n\r\nZürich,1\nOslo,2\r")
	w.mcp().expect("FROM 'saved.csv'", `[["Zürich",1],["Oslo",2]]`)
}

func TestNewFilesOpenInOlderDuckDBAndNewerOnesKeepTheirFormat(t *testing.T) {
	w := newWorld(t)
	w.mustRun("query", "--read-write", "ATTACH 'new.duckdb' (STORAGE_VERSION 'latest'); ATTACH 'attached.duckdb'")
	const version = "SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = current_database()"
	w.mcp(sharedFile...).expect(version, `[["v1.0.0+"]]`)
	w.mcp("--db-path", "attached.duckdb").expect(version, `[["v1.0.0+"]]`)
	w.mcp("--read-write", "--db-path", "new.duckdb").expect("CREATE TABLE t AS SELECT 1::VARIANT AS v; "+version,
		`[["v2.0.0+"]]`)
}

func TestACancelledCopyLeavesTheOldFile(t *testing.T) {
	w := newWorld(t)
	w.write("out.csv", "precious\n")
	c := w.mcp("--read-write", "--interrupt-grace", "1m", "--threads", "4")
	const sql = "COPY (FROM range(90000000000)) TO 'out.csv'"
	call := c.sql(sql)
	w.awaitBusy(sql)
	c.Cancel(call)
	for ms := 10; ms <= 100; ms += 5 { // and at other moments, since DuckDB's clean-up has had races
		w.awaitQuiet()
		c.stopped(c.sqlWithin(sql, ms), "timeout", "rolled_back")
	}
	w.awaitQuiet()
	equal(t, w.engine().Generation, 1)
	content, err := os.ReadFile(w.path("out.csv"))
	must(t, err)
	equal(t, string(content), "precious\n")
	equal(t, w.exists("tmp_out.csv"), false)
}

func TestADataFileServesAsTheDatabase(t *testing.T) {
	w := newWorld(t)
	w.write("sales.csv", "n\n1\n2\n")
	reader := w.mcp("--db-path", "sales.csv")
	reader.expect("SELECT sum(n) FROM sales", "[[3]]")
	reader.refuses("DROP VIEW sales", "--read-write")
	writer := w.mcp("--db-path", "sales.csv", "--read-write")
	contains(t, writer.table(writer.sql("CREATE TABLE t AS FROM sales")).Warning, "not saved")
}

func TestAFileNameNeedsNoQuotes(t *testing.T) {
	c := newWorld(t).mcp("--read-write")
	c.expect("COPY (SELECT 7 AS n) TO out.csv.gz; FROM 'out.csv.gz'", "[[7]]")
}

func TestTheStandardStreamsAreRefusedAndNotTakenForEmpty(t *testing.T) {
	needUnix(t, "/dev/stdin")
	c := newWorld(t).mcp("--read-write")
	c.refuses("SELECT count(*) FROM read_csv('/dev/stdin')", "standard streams")
	c.refuses("COPY (SELECT 1) TO '/dev/stdout'", "standard streams")
}

func TestOnlyTheFoldersThatAPathNamesBecomeColumns(t *testing.T) {
	w := newWorld(t).in("region=eu/year=2024/notes")
	w.write("a.csv", "region,n\nus,1\n")
	w.write("day=7/b.csv", "n\n2\n")
	c := w.mcp("--allow-dir", ".")
	c.expect("FROM 'a.csv'", `[["us",1]]`)
	c.expect("FROM '*/b.csv'", "[[2,7]]")
	w.write("../../year=2025/notes/a.csv", "region,n\nus,3\n")
	w.mcp("--allow-dir", "../..").expect("SELECT year, n FROM '../../*/notes/a.csv' ORDER BY n", "[[2024,1],[2025,3]]")
	c.expect("FROM '../notes/a.csv' UNION ALL FROM 'a.csv'", `[["us",1],["us",1]]`)
	c.expect("FROM '../notes/*/b.csv'", "[[2,7]]")
}

func TestAFormatThatIsNotSupportedIsNamed(t *testing.T) {
	w := newWorld(t)
	w.write("x.arrow", "ARROW1")
	c := w.mcp("--read-write")
	c.refuses("FROM 'x.arrow'", "Arrow is not supported")
	c.refuses("FROM 'old.xls'", "not supported", ".xlsx")
	for name, cause := range map[string]string{
		"out.arrow": "Arrow is not supported", "out.sqlite": "does not write databases",
	} {
		c.refuses("COPY (SELECT 1) TO '"+name+"'", cause)
		equal(t, w.exists(name), false)
	}
	c.refuses("LOAD excel", "without an extension")
}
