package test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/op"
)

// hides checks that a call, whether or not it fails, shows none of the parts.
func (c *client) hides(sql string, parts ...string) {
	c.t.Helper()
	answer := string(c.wait(c.sql(sql)).Line)
	for _, part := range parts {
		if strings.Contains(answer, part) {
			c.t.Errorf("%s\nshows %q: %.600s", sql, part, answer)
		}
	}
}

func TestEachUserHasAScratchOfTheirOwn(t *testing.T) {
	w := newWorld(t)
	m := w.listen("--db-path", "shop.duckdb", "--read-write", "--init-sql",
		"CREATE TABLE herd_scratch.rates AS SELECT 7 AS rate")
	ann, bob := m.join(w.token("ann", "reader"), legacy), m.join(w.token("bob", "writer"), extension)
	ann.rows(`CREATE TABLE herd_scratch.diary AS SELECT 'confidential' AS entry; CREATE SEQUENCE HERD_SCRATCH.n;
		CREATE VIEW "herd_scratch".main.recent AS FROM herd_scratch.diary`)
	bob.refuses("FROM herd_scratch.diary", "does not exist")
	bob.rows("CREATE TABLE herd_scratch.diary AS SELECT 'other' AS entry")
	for _, sql := range []string{
		"FROM herd_scratch.recent", "USE herd_scratch; FROM diary",
		"SET search_path = 'shop.main, herd_scratch'; FROM diary",
		"FROM query_table('herd_scratch.diary')",
		"SELECT herd_scratch.diary.entry FROM herd_scratch.diary, herd_scratch.rates",
	} {
		ann.expect(sql, `[["confidential"]]`)
	}
	ann.expect("SELECT nextval('herd_scratch.n'), 'herd_scratch.n'", `[[1,"herd_scratch.n"]]`)
	ann.expect("SELECT column_name FROM (DESCRIBE herd_scratch.diary)", `[["entry"]]`)
	for _, c := range []*client{ann, bob} {
		c.expect(`CREATE TABLE herd_scratch.t (n INT PRIMARY KEY); INSERT INTO herd_scratch.t VALUES (1), (2); ALTER TABLE herd_scratch.t ADD m INT;
			DELETE FROM herd_scratch.t WHERE n = 1; INSERT OR REPLACE INTO herd_scratch.t VALUES (2, 3); FROM herd_scratch.t`, "[[2,3]]")
		c.object(c.Tool("execute_query", object{"sql": "DROP TABLE herd_scratch.t", "dry_run": true}))
		c.hides("UPDATE herd_scratch.t SET m = 4; DROP TABLE herd_scratch.t", "isError", "herd_scratch_")
	}
	ann.rows("CHECKPOINT herd_scratch")
	w.direct().rows("CREATE TABLE herd_scratch.locals (n INT)")
	bob.rows("CREATE SCHEMA herd_scratch.s; CREATE TABLE herd_scratch.s.keyed (id INT PRIMARY KEY); " +
		"COMMENT ON COLUMN herd_scratch.s.keyed.id IS 'badge'")
	equal(t, ann.completes(tableTemplate, "name", ""), "herd_scratch.rates|herd_scratch.diary|herd_scratch.recent")
	equal(t, bob.completes(tableTemplate, "name", ""), "herd_scratch.rates|herd_scratch.diary|herd_scratch.s.keyed")
	contains(t, string(ann.object(ann.Tool("list_tables", nil))),
		`"name":"diary","type":"table","comment":null,"rowCount":1`, `"name":"recent","type":"view"`)
	contains(t, string(ann.object(ann.Tool("describe", object{"name": "recent"}))), `"sample":[["confidential"]]`)
	contains(t, string(bob.object(bob.Tool("describe", object{"name": "diary"}))), `"sample":[["other"]]`)
	contains(t, string(bob.object(bob.Tool("describe", nil))), `"primaryKey":["id"]`)
	contains(t, string(bob.object(bob.Tool("list_columns", object{"table": "keyed", "schema": "s"}))),
		`"nullable":false,"comment":"badge"`)
	contains(t, string(bob.object(bob.Tool("search_catalog", object{"query": "badge"}))),
		`"table":"herd_scratch.s.keyed"`)
	ann.refuses("SELECT typo FROM herd_scratch.diary", "FROM herd_scratch ")
	ann.refuses("CREATE TABLE t (n INT)", "role reader")
	ann.refuses("DELETE FROM herd_scratch.rates", "role reader")
	bob.refuses("CREATE VIEW shown AS FROM herd_scratch.diary", "must be made there too")

	name := decode[[][]string](t, []byte(ann.rows("USE herd_scratch; SELECT current_database()")))[0][0]
	bob.refuses("FROM "+name+".diary", "other users")
	for _, sql := range []string{
		"FROM recent", "FROM recen", "SELECT json_serialize_plan('FROM recen')", "SHOW ALL TABLES", "SHOW DATABASES",
		"FROM duckdb_views()",
		"FROM duckdb_columns()", "FROM duckdb_sequences()", "FROM duckdb_dependencies()", "FROM duckdb_settings()",
		"FROM duckdb_memory()",
		"PRAGMA database_size", `CALL system.main."PRAGMA_DATABASE_SIZE" ()`,
		"FROM query('FROM pragma_' || 'database_size()')",
		"FROM sql_auto_complete('FROM herd')",
		"FROM read_csv((SELECT max(database_name) FROM pragma_database_size() WHERE database_name LIKE 'herd%'))",
	} {
		bob.hides(sql, name, "confidential")
	}
	bob.refuses("FROM glob(parse_dirpath(current_setting('temp_directory')) || '/users/**')", "state folder")
	for _, sql := range []string{
		"ATTACH ':memory:' AS mine", "DETACH shop", "CREATE TEMPORARY SECRET (TYPE http, BEARER_TOKEN 'x')",
		"FROM duckdb_secrets()",
	} {
		bob.refuses(sql, "over the network")
	}

	first := w.engine().PID
	w.kill(first)
	eventually(t, "the daemon has noticed", func() bool { return w.engine().PID != first })
	ann.expect("FROM herd_scratch.recent, herd_scratch.rates", `[["confidential",7]]`)
	bob.expect("FROM herd_scratch.diary", `[["other"]]`)
}

func TestWritesToAUsersScratchAreShownAndNeedNoApproval(t *testing.T) {
	w := newWorld(t)
	m := w.listen("--db-path", "shop.duckdb", "--read-write", "--approve", "writes", "--approve-timeout", "100ms",
		"--init-sql", "CREATE VIEW kept AS SELECT 1; CREATE TABLE orders (n INT)")
	writer := m.join(w.token("bob", "writer"), legacy)
	for _, c := range []*client{m.join(w.token("ann", "reader"), legacy), writer} {
		for _, step := range [][2]string{
			{"CREATE TABLE herd_scratch.t AS FROM range(3) t(n)", "t create 3"},
			{"CREATE TABLE IF NOT EXISTS herd_scratch.t (n INT); DROP TABLE IF EXISTS herd_scratch.none", ""},
			{
				"INSERT INTO herd_scratch.t VALUES (3); UPDATE herd_scratch.t SET n = 9 WHERE n < 2",
				"t insert 1 t update 2",
			},
			{
				"USE herd_scratch; DELETE FROM t WHERE n = 3; ALTER TABLE t ADD m INT; COMMENT ON COLUMN t.m IS 'x'",
				"t delete 1 t alter 0 t alter 0",
			},
			{"CREATE VIEW herd_scratch.v AS SELECT 1; DROP VIEW herd_scratch.v", "v create 0 v drop 0"},
			{"CREATE OR REPLACE TABLE herd_scratch.t AS SELECT 1; DROP TABLE herd_scratch.t", "t replace 3 t drop 1"},
		} {
			answer := c.object(c.sql(step[0]))
			write := decode[struct {
				Changes  []op.Change
				Undoable bool
				Warning  string
			}](t, answer)
			var changes []string
			for _, change := range write.Changes {
				changes = append(changes,
					fmt.Sprint(strings.TrimPrefix(change.Table, "herd_scratch."), " ", change.Action, " ", change.Rows))
			}
			if strings.Join(changes, " ") != step[1] || write.Undoable ||
				(step[1] != "" && !strings.Contains(write.Warning, "nothing is saved")) {
				t.Errorf("%s\ngave %s", step[0], answer)
			}
		}
	}
	contains(t, string(writer.object(writer.Tool("execute_query", object{
		"sql": "CREATE TABLE herd_scratch.d AS SELECT 1 AS n; UPDATE herd_scratch.d SET n = 2", "dry_run": true,
	}))), `"before":[[1]],"after":[[2]]`)
	for _, sql := range []string{"DROP VIEW kept", "DROP TABLE orders", "CREATE INDEX i ON orders (n)"} {
		writer.stopped(writer.sql("SET search_path = 'herd_scratch,shop.main'; "+sql), "timeout", "rolled_back")
	}
	if history := w.mustRun("history", "--db-path", "shop.duckdb", "--json"); strings.Contains(history,
		"herd_scratch_") {
		t.Errorf("the history has a hidden name: %.1000s", history)
	}
}

func TestUsersCannotReadTheStateFolderInsideAnAllowedOne(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux serves with the state folder inside an allowed one")
	}
	w := newWorld(t)
	w.write("open.csv", "n\n1\n")
	symlink(t, w.stateDir(), w.path("link"))
	m := w.listen("--db-path", "shop.duckdb", "--read-write", "--allow-dir", w.root, "--export-dir", "out")
	ann, bob := m.join(w.token("ann", "writer"), legacy), m.join(w.token("bob", "writer"), legacy)
	ann.rows("CREATE TABLE herd_scratch.t AS SELECT 'confidential' AS entry")
	ann.object(ann.Tool("execute_query", object{"sql": "FROM herd_scratch.t", "keep": true}))
	var export struct{ Path string }
	for _, format := range []string{"parquet", "csv"} {
		export = decode[struct{ Path string }](t,
			ann.object(ann.Tool("export", object{"sql": "FROM herd_scratch.t", "format": format})))
	}

	bob.rows("COPY (FROM 'open.csv') TO '" + w.root + "/new.csv'")
	bob.expect("FROM '"+w.root+"/*.csv'", "[[1]]")
	bob.expect("SELECT count(*) FROM glob('"+w.root+"/**') WHERE file LIKE '%/state/%' OR file LIKE '%/out/%'", "[[0]]")
	bob.rows("CREATE MACRO peek(f) AS TABLE SELECT content FROM read_text(f)")
	for _, path := range []string{
		export.Path, w.stateDir() + "/tokens.json", "link/tokens.json", "~/work/../state/tokens.json",
	} {
		for _, sql := range []string{
			"FROM '%s'", "FROM peek('%s' || '')", "FROM read_csv(['%s'])", "CREATE TABLE t (s TEXT); COPY t FROM '%s'",
		} {
			bob.refuses(fmt.Sprintf(sql, path), "ermission denied")
		}
	}
	must(t, filepath.WalkDir(w.stateDir(), func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			bob.refuses("SELECT content FROM read_blob('"+path+"')", "ermission denied")
		}
		return err
	}))
}

func TestASandboxedEngineStillDoesItsOwnWork(t *testing.T) {
	w := newWorld(t)
	w.write("data/a.csv", "n\n1\n")
	w.write("start.csv", "n\n2\n")
	m := w.listen("--db-path", "shop.duckdb", "--read-write", "--allow-dir", "data", "--memory-limit", "40MB",
		"--threads", "1",
		"--init-sql", "ATTACH '"+w.path("side.duckdb")+"' AS side; CREATE TABLE side.t AS FROM 'start.csv'")
	c := m.join(w.token("ann", "writer"), legacy)
	c.expect("INSERT INTO side.t FROM 'a.csv'; COMMIT; CHECKPOINT side; SELECT sum(n)::INT FROM side.t", "[[3]]")
	c.expect("SELECT count(*) FROM (SELECT DISTINCT md5(range::TEXT) FROM range(700000))", "[[700000]]") // which spills
	c.expect("SELECT (TIMESTAMPTZ '2024-07-01 12:00:00+00' AT TIME ZONE 'Asia/Tokyo')::TEXT",
		`[["2024-07-01 21:00:00"]]`)
	c.result("tools/call", object{"name": "chart", "arguments": object{"sql": "SELECT 'a' AS x, 1 AS y"}})
	c.object(c.Tool("export", object{"sql": "FROM side.t", "format": "parquet"}))
	written := c.object(c.sql("COPY side.t TO 'a.csv'"))
	c.object(c.Tool("undo", object{"change_id": decode[struct{ ChangeID string }](t, written).ChangeID}))
	c.expect("FROM 'a.csv'", "[[1]]")
	w.mustRun("backup", "--db-path", "shop.duckdb", w.root+"/copy.duckdb")
	c.refuses("FROM '../start.csv'", "--allow-dir")

	must(t, os.Rename(w.path("data"), w.path("old")))
	w.write("data/a.csv", "n\n5\n")
	c.expect("FROM 'a.csv'", "[[5]]")
}
