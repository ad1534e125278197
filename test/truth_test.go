package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// phrases are parts of DuckDB's own messages on which something depends.
var phrases = []string{
	"Transaction COMMIT succeeded and is durable", "COMMIT succeeded and is durable", "has been invalidated",
	"Failed: database has been invalidated because of a previous fatal error", "FATAL Error: ", "INTERNAL Error: ",
	"INTERRUPT Error: Interrupted!", "IO Error: Could not set lock on file ", "outstanding work",
	"Cannot detach database ",
	`TransactionContext Error: Cannot write to database "db" - transaction is launched in read-only mode`,
	`Attempting to write to database "db" in a transaction that has already modified database`,
	`Cannot execute statement of type "INSERT" on database "db" which is attached in read-only mode!`,
	"cannot be set locally", "Cannot CHECKPOINT: the current transaction", "No files found that match the pattern",
	"is still referenced by a foreign key", "storage versions", "Invalid unicode",
	"file system operations are disabled",
	`{"exception_type":"FATAL","exception_message":"Failed: database has been invalidated"}`, "\n", "\n\nLINE 1: ",
}

func quoted(text, quote string) string {
	return quote + strings.ReplaceAll(text, quote, quote+quote) + quote
}

func TestNoOutcomeDependsOnWhatAnErrorQuotes(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(append(sharedFile, "--release-after", "0")...)
	c.rows("CREATE TABLE k (id VARCHAR PRIMARY KEY); CREATE SEQUENCE runs")
	engine := w.engine().PID
	// Each fails with an error that quotes the text, as a value (v) or a name (n).
	scripts := []string{
		"INSERT INTO k VALUES ({v}), ({v})", "SELECT CAST('x' || {v} AS INT)", "SELECT error({v})", "FROM {n}",
		"SELECT {n} FROM k",
		"FROM read_csv({v} || '.csv')", "FROM read_parquet({v} || '.parquet')",
		"ATTACH ({v} || '/x.duckdb') AS x (READ_ONLY)",
		"COPY k TO ('missing/' || {v} || '.csv')", "SET {n} = 1", "DETACH {n}", "SELECT strptime({v}, '%Y')",
	}
	// verdict leaves out DuckDB's own words, and keeps duckherd's advice.
	verdict := func(script, text string) string {
		sql := strings.NewReplacer("{v}", quoted(text, "'"), "{n}", quoted(text, `"`)).Replace(script)
		m := c.queryErr(c.sql("INSERT INTO k VALUES (nextval('runs')::TEXT); " + sql))
		advice := ""
		for _, word := range []string{
			"Put COMMIT;", "--read-write", "--init-sql", "--allow-dir", "STORAGE_VERSION", "Relative paths",
		} {
			if strings.Contains(m.Error, word) {
				advice += " " + word
			}
		}
		return m.ErrorType + " " + m.Outcome + advice
	}
	plain, calls := map[string]string{}, len(scripts)
	for _, script := range scripts {
		plain[script] = verdict(script, "plain")
	}
	check := func(script, text string) {
		calls++
		if verdict(script, text) != plain[script] {
			t.Fatalf("%s with %q gave %s, and with plain words %s", script, text, verdict(script, text), plain[script])
		}
	}
	for i, phrase := range phrases {
		check(scripts[i%len(scripts)], phrase+".")
		check("SELECT error({v})", phrase)
	}
	rapid.Check(t, func(r *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(phrases), 1, 2).Draw(r, "phrases"), "") + "!"
		check(rapid.SampledFrom(scripts).Draw(r, "script"), text)
	})
	c.expect("SELECT count(*), nextval('runs') - 1 FROM k", fmt.Sprintf("[[0,%d]]", calls))
	equal(t, w.engine().PID, engine)
}

func TestAKeyThatReadsLikeADurableCommitStillConflicts(t *testing.T) {
	w := newWorld(t)
	a, b := w.mcp(sharedFile...), w.mcp(sharedFile...)
	a.rows("CREATE TABLE k (id VARCHAR PRIMARY KEY, who VARCHAR)")
	engine := w.engine().PID
	for _, key := range phrases[:4] {
		session := decode[struct{ SessionID string }](t, a.object(a.Tool("execute_query", object{
			"sql": "BEGIN; INSERT INTO k VALUES (?, 'slow')", "params": []string{key}, "session": "new",
		}))).SessionID
		b.rows("INSERT INTO k VALUES ('" + key + "', 'quick')")
		equal(t, a.queryErr(a.Tool("execute_query", object{"sql": "COMMIT", "session": session})).Outcome,
			"rolled_back")
	}
	a.expect("SELECT who, count(*) FROM k GROUP BY who", `[["quick",4]]`)
	equal(t, w.engine().PID, engine)
}

func TestOnlyACallOfAForbiddenFunctionIsRefused(t *testing.T) {
	c := newWorld(t).mcp()
	c.rows("CREATE TABLE enable_logging(a INT); INSERT INTO enable_logging(a) VALUES (1); " +
		"CREATE TABLE query(a INT); CREATE TABLE checkpoint(a INT)")
	c.expect("WITH force_checkpoint(b) AS (FROM enable_logging) SELECT b FROM force_checkpoint AS disable_logging(b)",
		"[[1]]")
	c.refuses("FROM enable_logging()", "cannot be used")
	c.refuses("CALL system.main.enable_logging()", "cannot be used")
}

func TestNoStatementRunsTwiceBeforeAHiddenWrite(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(sharedFile...)
	c.rows("CREATE TABLE t (n INT); CREATE SEQUENCE s; CREATE VIEW next AS SELECT nextval('s')")
	for i, write := range []string{"WITH x AS (SELECT 1) INSERT INTO t FROM x", "FROM next"} {
		c.expect("SET VARIABLE runs = coalesce(getvariable('runs'), 0) + 1; "+write+"; SELECT getvariable('runs')",
			"[[1]]")
		// A pipe gives its rows once, so a second read of it would never end.
		pipe := fmt.Sprint("pipe", i)
		w.fifo(pipe)
		call := c.sql("FROM read_csv('" + pipe + "', columns = {n: 'INT'}, auto_detect = false); " + write)
		w.write(pipe, "1\n")
		c.object(call)
	}
}

func TestARollbackThatComesTooLateIsAnError(t *testing.T) {
	c := newWorld(t).mcp()
	c.rows("CREATE TABLE t AS SELECT 1; DELETE FROM t")
	for _, sql := range []string{"ROLLBACK", "ABORT;", "rollback transaction; FROM t"} {
		c.refuses(sql, "already committed")
	}
}

func TestASeedReachesNoOtherCall(t *testing.T) {
	w := newWorld(t)
	c, other := w.mcp(sharedFile...), w.mcp(sharedFile...)
	c.rows("CREATE MACRO pin() AS setseed(0.5); CREATE VIEW pinned AS SELECT pin()")
	for range 2 { // the second engine finds them in the file
		seen := map[string]bool{}
		for i := range 60 {
			c.rows([]string{
				"SELECT pin()", "FROM pinned", "SELECT (0.5).setseed()", "FROM query('SELECT set' || 'seed(0.5)')",
			}[i%4])
			seen[other.rows("SELECT random()")] = true
		}
		equal(t, len(seen), 60)
		w.mustRun("stop")
		c.result("ping", nil)
		other.result("ping", nil)
	}
}

func TestAnAttachmentChangesTheMeaningOfNobodysNames(t *testing.T) {
	w := newWorld(t)
	w.create("sales.duckdb", "theirs")
	writer, reader := w.mcp(sharedFile...), w.mcp("--db-path", "db.duckdb")
	writer.rows("CREATE SCHEMA sales; CREATE TABLE sales.t AS SELECT 'ours'")
	for _, sql := range []string{
		"ATTACH 'sales.duckdb'", "ATTACH 'sales.duckdb' AS SALES", "ATTACH ('sal' || 'es.duckdb')",
	} {
		reader.refuses(sql, "a schema has that name")
	}
	reader.expect("ATTACH 'sales.duckdb' AS other; FROM other.t", `[["theirs"]]`)
	writer.expect("FROM sales.t", `[["ours"]]`)
}

func TestALinkInAFolderLeadsNoWriteToTheJournal(t *testing.T) {
	needUnix(t, "symbolic links for every user")
	w := newWorld(t)
	c := w.mcp(sharedFile...)
	id := c.startTask("CREATE TABLE t AS SELECT 1 AS n, 2 AS m")
	c.awaitTask(id)
	journals, err := filepath.Glob(filepath.Join(w.stateDir(), "*", "journal.db"))
	must(t, err)
	for i, link := range []func(target, name string) error{os.Symlink, os.Link} {
		folder := fmt.Sprint("e", i)
		must(t, os.MkdirAll(w.path(folder+"/n=1"), 0o700))
		must(t, link(only(t, journals), w.path(folder+"/schema.sql")))
		c.refuses("EXPORT DATABASE '"+folder+"'", "state folder")
		must(t, os.Rename(w.path(folder+"/schema.sql"), w.path(folder+"/n=1/data_0.csv")))
		c.refuses("COPY t TO '"+folder+"' (PARTITION_BY n, OVERWRITE_OR_IGNORE)", "state folder")
	}
	equal(t, c.task(id).Status, "completed")
}

func TestAColumnThatTheFilesFormatCannotHoldIsNamed(t *testing.T) {
	c := newWorld(t).mcp(sharedFile...)
	for sql, column := range map[string]string{
		"CREATE TABLE g (shape GEOMETRY('OGC:CRS84'))":                   "shape",
		"CREATE TABLE n (moment TIMESTAMPTZ_NS)":                         "moment",
		"CREATE TABLE l AS SELECT [now()::TIMESTAMPTZ_NS] AS many":       "many",
		"CREATE TABLE a (n INT); ALTER TABLE a ADD later TIMESTAMPTZ_NS": "later",
	} {
		contains(t, c.table(c.sql(sql)).Warning, column, "storage format", "STORAGE_VERSION")
	}
	equal(t, c.table(c.sql("CREATE TABLE herd_scratch.n (moment TIMESTAMPTZ_NS)")).Warning, "")
}

func TestNoNameIsCutAtANUL(t *testing.T) {
	c := newWorld(t).mcp()
	c.rows("CREATE TYPE e AS ENUM (SELECT 'a' || chr(0) || 'b' UNION ALL SELECT 'a')")
	c.expect("SELECT unnest(enum_range(NULL::e))::e AS v ORDER BY v::TEXT", `[["a"],["a\u0000b"]]`)
	for _, params := range []object{{"v": object{"a\x00b": 1}}, {"v\x00w": 1}} {
		contains(t, c.queryErr(c.Tool("execute_query", object{"sql": "SELECT $v", "params": params})).Error, "$v")
	}
}

func TestAQuerySeesTheNamesOfItsFilesAsItWroteThem(t *testing.T) {
	w := newWorld(t)
	w.write("x.csv", "n\n1\n")
	w.write("data/y.csv", "n\n2\n")
	c := w.mcp(sharedFile...)
	for sql, rows := range map[string]string{
		"SELECT filename FROM read_csv('x.csv', filename = true) WHERE filename = 'x.csv'": `[["x.csv"]]`,
		"FROM read_csv(['x.csv', 'data/y.csv'], filename = 'source') ORDER BY n":           `[[1,"x.csv"],[2,"data/y.csv"]]`,
		"SELECT *, filename FROM 'data/*.csv'":                                             `[[2,"data/y.csv"]]`,
		"FROM glob('*.csv')":                                                               `[["x.csv"]]`,
		"SELECT filename FROM read_text('data/y.csv')":                                     `[["data/y.csv"]]`,
		"SELECT filename = '" + w.path("x.csv") + "' FROM '" + w.path("x.csv") + "'":       "[[true]]",
	} {
		c.expect(sql, rows)
	}
}
