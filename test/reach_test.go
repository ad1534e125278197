package test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/duckherd/duckherd/test/drive"
)

// madeUpSecret is in every file of these tests. No answer about a forbidden file may contain it.
const madeUpSecret = "hunter2"

func TestAPatternNeverAnswersFromSomeOfItsFiles(t *testing.T) {
	w := newWorld(t)
	w.write("sales/2024/a.csv", "n\n1\n")
	w.write("../elsewhere/a.csv", "n\n2\n")
	c := w.mcp()
	c.expect("SELECT sum(n)::INT FROM 'sales/*/*.csv'", "[[1]]")
	symlink(t, w.root+"/elsewhere/a.csv", w.path("sales/2024/b.csv"))
	c.refuses("FROM 'sales/2024/*.csv'", "b.csv", "--allow-dir")
	must(t, os.Remove(w.path("sales/2024/b.csv")))
	symlink(t, w.root+"/elsewhere", w.path("sales/2025"))
	c.refuses("FROM 'sales/*/*.csv'", "--allow-dir")
	c.refuses("FROM '../*/a.csv'", "--allow-dir")
	w.mcp("--allow-dir", ".", "--allow-dir", "../elsewhere").expect("SELECT sum(n)::INT FROM 'sales/*/*.csv'", "[[3]]")
}

func TestTheHomeFolderIsNoProject(t *testing.T) {
	w := newWorld(t)
	w.write("../notes.csv", "n\n1\n")
	w.write("sales.csv", "n\n2\n")
	w.mustRun("query", "--standalone", "--read-write", "--db-path", "../home.duckdb", "CREATE TABLE t AS SELECT 3")
	w.mustRun("query", "--standalone", "--read-write", "--db-path", "shop.duckdb", "CREATE VIEW v AS FROM 'sales.csv'")
	for _, dir := range []string{w.root, filepath.Dir(w.root), "/"} {
		host := *w
		host.dir = dir
		c := host.mcp("--db-path", w.root+"/home.duckdb")
		c.expect("FROM t", "[[3]]")
		c.refuses("FROM '~/notes.csv'", "may reach no file", "--allow-dir")
		c = host.mcp("--db-path", w.path("shop.duckdb"))
		c.expect("FROM v UNION ALL FROM '"+w.path("sales.csv")+"'", "[[2],[2]]")
		c.refuses("FROM '~/notes.csv'", "--allow-dir")
		host.mcp("--db-path", w.root+"/notes.csv").expect("FROM notes", "[[1]]")
	}
}

func TestAllowDirOpensADottedNameThatItNames(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{".data/a.csv", ".data/.b.csv", ".env", ".other"} {
		w.write(name, "n\n1\n")
	}
	for _, flags := range [][]string{nil, sharedFile} {
		c := w.mcp(append([]string{"--allow-dir", ".", "--allow-dir", ".data", "--allow-dir", ".env"}, flags...)...)
		c.expect("FROM '.data/*.csv' UNION ALL FROM read_csv('.env')", "[[1],[1]]")
		c.refuses("FROM '.data/.b.csv'", "starts with a dot")
		c.refuses("FROM read_csv('.other')", "starts with a dot")
	}
}

func TestAPersonKeepsTheirReachAndWidensNoAgents(t *testing.T) {
	w := newWorld(t)
	originals := w.makeDataFiles()
	person := func(sql string) string { return w.mustRun(append([]string{"query", sql}, sharedFile...)...) }
	person("CREATE VIEW outside AS FROM '" + originals + "/a.parquet'")
	wide := w.mcp(append([]string{"--allow-dir", originals}, sharedFile...)...)
	agent := w.mcp(sharedFile...)
	s := agent.session()

	// The person's query is running all the while.
	running := w.command(append([]string{"query", "FROM outside, (" + drive.Runaway + ")"}, sharedFile...)...)
	must(t, running.Start())
	defer func() { _ = errors.Join(running.Process.Kill(), running.Wait()) }()
	eventually(t, "the person's query runs", func() bool { return len(child(w.tree(), "tasks").Children) == 1 })
	for range 3 { // so that connections pass from one client to another
		contains(t, person("FROM outside"), madeUpSecret)
		agent.refuses("FROM outside", "--allow-dir")
		wide.expect("SELECT n FROM outside", "[[1]]")
		s.fails("SELECT count(*) FROM outside", false, "--allow-dir")
	}
	// A session has the reach of whoever makes the call.
	borrowed := session{agent, wide.session().id}
	borrowed.fails("FROM outside", false, "--allow-dir")

	person("ATTACH '" + originals +
		"/a.duckdb' AS far; CREATE VIEW near AS FROM far.t; CREATE TABLE t AS SELECT 1 AS n")
	for _, sql := range []string{
		"FROM far.t", "SELECT count(*) FROM near", "FROM query_table('f' || 'ar.t')", "USE far",
		"FROM pragma_storage_info('f' || 'ar.t')",
		"DROP TABLE far.t", "COPY FROM DATABASE far TO herd_scratch", "EXPORT DATABASE far TO 'dump'", "SUMMARIZE near",
		"PIVOT (SELECT 'a' AS k) ON k IN (SELECT s FROM far.t)", "PRAGMA copy_database('far', 'herd_scratch')",
		"DETACH far",
	} {
		agent.refuses(sql, "attached by another client", "--allow-dir")
	}
	agent.expect("SELECT far.n FROM t AS far", "[[1]]")
	agent.expect("SELECT count(*) FROM duckdb_columns() WHERE database_name = 'far'", "[[0]]")
	wide.expect("SELECT n FROM far.t", "[[1]]")
	s.expect("SELECT 1", "[[1]]")

	for _, write := range []string{"COPY t TO '" + originals + "/a.csv'", "UPDATE far.t SET n = 2"} {
		person(write)
		history := w.mustRun("history", "--db-path", "db.duckdb", "--json", "--limit", "1")
		change := decode[struct{ Calls []struct{ ID string } }](t, []byte(history)).Calls[0].ID
		for _, dryRun := range []bool{true, false} {
			refusal := agent.queryErr(agent.Tool("undo", object{"change_id": change, "dry_run": dryRun}))
			equal(t, refusal.ErrorType, "PermissionException")
		}
		w.mustRun("undo", "--db-path", "db.duckdb", "--yes", change)
	}
	w.kill(w.engine().PID)
	agent.refuses("FROM far.t", "attached by another client")
}

func TestAnAgentIsNotShownWhatAPersonsCallHasRead(t *testing.T) {
	w := newWorld(t)
	w.write("../.env", madeUpSecret)
	agent := w.mcp(sharedFile...)
	agent.rows("SELECT 1")
	failure, _ := w.run("query", "--db-path", "db.duckdb", "SELECT content::INT FROM read_text('~/.env')")
	contains(t, failure, madeUpSecret)
	id := strings.TrimSpace(w.mustRun("query", "--db-path", "db.duckdb", "--background",
		"SELECT content FROM read_text('~/.env')"))
	unconfined := w.bare(append([]string{"--no-sandbox"}, sharedFile...)...).speak(older)
	contains(t, string(unconfined.awaitTask(id).Result), madeUpSecret)
	contains(t, w.mustRun("history", "--db-path", "db.duckdb", "--json"), madeUpSecret)

	history, _ := agent.attempt("list_history", nil)
	contains(t, history, "ConversionException")
	result, _ := agent.attempt("get_task", object{"task_id": id})
	equal(t, strings.Contains(history+result, madeUpSecret), false)
}

func TestAClientReadsItsOwnExportsAndNoOthers(t *testing.T) {
	w := newWorld(t)
	ann, bob := w.mcp(sharedFile...), w.mcp(sharedFile...)
	for _, format := range []string{"csv", "parquet", "xlsx"} {
		path := ann.field("path", "export", object{"sql": "SELECT 1 AS n", "format": format})
		w.kill(w.engine().PID)
		ann.expect("SELECT n::INT FROM '"+path+"'", "[[1]]")
		bob.refuses("FROM '"+path+"'", "its own exports")
		ann.refuses("COPY (SELECT 2) TO '"+path+"' (FORMAT csv)", "state folder")
		ann.refuses("FROM glob('"+filepath.Dir(path)+"/*')", "its own exports")
	}
}

func TestTheNetworkAndExtensionsNeedAFlag(t *testing.T) {
	w := newWorld(t)
	var asked atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		http.NotFound(w, r)
	}))
	defer site.Close()
	// DuckDB would download an extension that a query needs, and from this server.
	flags := append([]string{"--no-autoinstall=false", "--init-sql", fmt.Sprintf(
		"SET autoinstall_extension_repository = '%[1]s'; SET custom_extension_repository = '%[1]s'", site.URL)},
		sharedFile...)
	c := w.mcp(flags...)
	for _, sql := range []string{
		"FROM '{}/a.csv'", "FROM read_parquet('{}/a.parquet')", "FROM '{}/a.xlsx'", "FROM read_text('s3://bucket/*')",
		"COPY (SELECT 1) TO '{}/a.csv'",
		"ATTACH '{}/a.duckdb'", "ATTACH 'postgres:host=127.0.0.1'", "ATTACH 'host=127.0.0.1' (TYPE postgres)",
		"INSTALL httpfs", "INSTALL httpfs FROM '{}'", "LOAD httpfs", "FROM read_avro('a.avro')",
		"SELECT st_point(1, 2)",
		"CREATE PERSISTENT SECRET (TYPE http)",
	} {
		m := c.queryErr(c.sql(strings.ReplaceAll(sql, "{}", site.URL)))
		if m.ErrorType != "PermissionException" || !strings.Contains(m.Error, "--allow-network") {
			t.Errorf("%s gave %s: %s", sql, m.ErrorType, m.Error)
		}
	}
	c.rows("LOAD json; SET TimeZone = 'Asia/Tokyo'; FROM duckdb_extensions()")
	equal(t, asked.Load(), 0)

	online := w.mcp(append(flags, "--allow-network")...)
	for _, sql := range []string{"INSTALL httpfs", "FROM read_avro('a.avro')"} {
		before := asked.Load()
		online.refuses(sql, site.URL)
		equal(t, asked.Load() > before, true)
	}
	online.refuses("LOAD '~/a.duckdb_extension'", "--allow-dir")
	online.rows("CREATE PERSISTENT SECRET web (TYPE http, HTTP_PROXY_USERNAME '" + madeUpSecret + "')")
	online.refuses("FROM read_blob('~/.duckdb/stored_secrets/*')", "--allow-dir")
	for _, sql := range []string{
		"FROM duckdb_secrets()", "FROM query('FROM duckdb_' || 'secrets()')", "DROP SECRET web",
	} {
		c.refuses(sql, "--allow-network")
	}
}

func TestNoSandboxIsUnderTheCeilingOfServe(t *testing.T) {
	w := newWorld(t)
	w.write("../.env", madeUpSecret)
	const read = "SELECT content FROM read_text('~/.env')"
	w.mcp("--no-sandbox").expect(read, `[["`+madeUpSecret+`"]]`)
	output, code := w.run("serve", "--no-sandbox", "--listen", "127.0.0.1:0")
	equal(t, code, 2)
	contains(t, output, "--no-sandbox is refused with --listen")

	w.serve(sharedFile...)
	c := w.mcp(append([]string{"--no-sandbox"}, sharedFile...)...)
	c.refuses(read, "--allow-dir")
	contains(t, c.log(), "--no-sandbox")
	contains(t, w.mustRun("query", "--db-path", "db.duckdb", read), madeUpSecret)
}

func TestAWriteSparesDottedFilesAndTheSetUp(t *testing.T) {
	w := newWorld(t)
	w.write("out/.env", madeUpSecret)
	w.write("init.sql", "SELECT 1")
	w.write("one.sql", "SELECT 1")
	w.write("tools.yaml", "tools: [{name: one, sql_file: one.sql}]")
	c := w.mcp("--read-write", "--init-sql", "init.sql", "--tools", "tools.yaml")
	for _, dryRun := range []bool{true, false} {
		overwrite := object{
			"sql": "COPY (SELECT 1 AS k, 2 AS v) TO 'out' (PARTITION_BY k, OVERWRITE)", "dry_run": dryRun,
		}
		contains(t, c.queryErr(c.Tool("execute_query", overwrite)).Error, "starts with a dot")
	}
	equal(t, w.exists("out/.env"), true)
	for _, name := range []string{"init.sql", "one.sql", "tools.yaml"} {
		c.refuses("COPY (SELECT 1) TO '"+name+"' (FORMAT csv)", "set-up")
	}
}

func TestNothingThatAMacroHidesGetsRoundTheSandbox(t *testing.T) {
	w := newWorld(t)
	w.write("../.env", madeUpSecret)
	w.write("kept/data_0.csv", "n\n1\n")
	c := w.mcp(sharedFile...)
	c.rows("CREATE MACRO run(s) AS TABLE FROM query(s)")
	w.kill(w.engine().PID) // the next has not seen the macro made
	run := func(sql string) string { return "run(" + quoted(sql, "'") + ")" }
	ownConnection := run("FROM json_execute_serialized_sql(json_serialize_sql(" +
		quoted("FROM read_text('"+w.root+"/.env')", "'") + "))")
	w.write("dump/schema.sql", "CREATE TABLE got AS FROM "+ownConnection+";")
	w.write("dump/load.sql", "")
	for _, sql := range []string{
		"PIVOT (SELECT 'a' AS k) ON k IN (SELECT content FROM " + ownConnection + ")", "IMPORT DATABASE 'dump'",
		"FROM " + run("FROM enable_logging(storage = 'file', storage_path = '"+w.root+"/logs')"),
		"FROM " + run("WITH c AS (COPY (SELECT 2) TO '"+w.path("kept/data_0.csv")+"') SELECT 1"),
		`COPY (SELECT 2) TO 'x\..\..\..\kept' (FORMAT csv, PER_THREAD_OUTPUT, OVERWRITE_OR_IGNORE)`,
		"FROM read_text('~/.env/.duckherd-" + strings.Repeat("A", 26) + "/x')",
	} {
		if m := c.queryErr(c.sql(sql)); strings.Contains(m.Error, madeUpSecret) || w.exists("../logs") {
			t.Errorf("%s gave %s", sql, m.Error)
		}
		c.expect("FROM 'kept/*.csv'", "[[1]]")
	}
}

func TestOddNamesInTheProjectAreOrdinaryFiles(t *testing.T) {
	for _, name := range []string{"what?", "a*b", "[1]", "a, b", "k=v", "größe"} {
		t.Run(name, func(t *testing.T) {
			if strings.ContainsAny(name, "?*") {
				needUnix(t, "such names")
			}
			w := newWorld(t).in(name)
			w.write("duckdb_temp_notes.csv", "n\n1\n")
			c := w.mcp(sharedFile...)
			c.expect("SELECT n FROM 'duckdb_temp_notes.csv' UNION ALL SELECT n FROM '*.csv'", "[[1],[1]]")
			c.object(c.Tool("describe", object{"name": "duckdb_temp_notes.csv"}))
		})
	}
}

func TestAnExportOfOneStatementIsImported(t *testing.T) {
	c := newWorld(t).mcp("--read-write")
	c.rows("CREATE VIEW v AS SELECT 1; COMMIT; EXPORT DATABASE 'one'")
	c.expect("DROP VIEW v; COMMIT; IMPORT DATABASE 'one'; FROM v", "[[1]]")
}

func TestAUserCannotReadTheBytesOfADatabaseOrASpill(t *testing.T) {
	w := newWorld(t)
	m := w.listen("--db-path", "shop.duckdb", "--read-write", "--allow-dir", w.root)
	c := m.join(w.token("ann", "admin"), legacy)
	c.rows("CREATE TABLE t AS SELECT '" + madeUpSecret + "' AS s; COMMIT; DELETE FROM t")
	must(t, os.Link(w.path("shop.duckdb"), w.path("other.bin")))
	spill := "current_setting('temp_directory') || '/duckdb_temp_block-4611686018427388000.block'"
	for _, file := range []string{"'shop.duckdb'", "'shop.duckdb.wal'", "'other.bin'", spill} {
		c.refuses("FROM read_blob("+file+")", "Permission denied")
	}
	c.expect("SELECT count(*) FROM read_blob('*')", "[[0]]")
}
