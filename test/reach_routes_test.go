package test

import (
	"database/sql"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

var dataFiles = []string{"a.csv", "a.json", "a.parquet", "a.xlsx", "a.sqlite", "a.duckdb"}

// makeDataFiles returns a folder with one file of each format.
func (w *world) makeDataFiles() string {
	const query = "SELECT '" + madeUpSecret + "' AS s, 1 AS n"
	maker := w.in("../originals")
	c := maker.mcp("--read-write", "--export-dir", ".")
	for _, name := range dataFiles[:4] {
		c.object(c.Tool("export", object{"sql": query, "name": name}))
	}
	c.rows("ATTACH 'a.duckdb'; CREATE TABLE a.t AS " + query + "; COMMIT; DETACH a")
	must(w.t, c.process.Stdin.Close())
	equal(w.t, c.exitCode(), 0)
	sqlite, err := sql.Open("sqlite3", maker.path("a.sqlite"))
	must(w.t, err)
	defer sqlite.Close()
	_, err = sqlite.Exec("CREATE TABLE t AS " + query)
	must(w.t, err)
	return maker.dir
}

// route is a way to a file. {} stands for its path in the arguments of a tool.
type route struct {
	file, tool, argument, text string
	// silent says that the answer has none of the file's values.
	silent bool
}

func bySQL(file, text string) route {
	return route{file: file, tool: "execute_query", argument: "sql", text: text}
}

func silently(r route) route {
	r.silent = true
	return r
}

var readingRoutes = []route{
	bySQL("a.csv", "FROM '{}'"),
	bySQL("a.csv", `FROM "{}"`),
	bySQL("a.json", "FROM read_json(['{}'])"),
	bySQL("a.parquet", "FROM read_parquet('{}')"),
	bySQL("a.parquet", "SELECT stats_min FROM parquet_metadata('{}')"),
	bySQL("a.csv", "FROM read_text(reverse(reverse('{}')))"),
	bySQL("a.csv", "SELECT decode(content) FROM read_blob('{}')"),
	bySQL("*.csv", "FROM read_csv('{}')"),
	bySQL("[a].cs?", "FROM read_text('{}')"),
	bySQL("**/a.json", "FROM '{}'"),
	bySQL("a.csv", "SET VARIABLE f = '{}'; FROM read_csv(getvariable('f'))"),
	bySQL("a.csv", "FROM query('FROM read_csv(''{}'')')"),
	bySQL("a.csv", "CREATE TEMP VIEW v AS FROM read_csv('{}'); FROM v"),
	bySQL("a.csv", "FROM peek('{}')"),
	bySQL("a.csv", "PREPARE p AS FROM read_text($1); EXECUTE p('{}')"),
	bySQL("a.csv", "CREATE TEMP TABLE c (s TEXT, n INT); COPY c FROM '{}'; FROM c"),
	bySQL("a.csv", "SUMMARIZE FROM '{}'"),
	bySQL("a.csv", "PIVOT read_csv('{}') ON s USING sum(n)"),
	bySQL("a.xlsx", "FROM read_xlsx('{}')"),
	bySQL("a.xlsx", "FROM '{}'"),
	bySQL("a.sqlite", "FROM sqlite_scan('{}', 't')"),
	bySQL("a.sqlite",
		"BEGIN; ATTACH '{}' AS lite (READ_ONLY); CREATE TEMP TABLE l AS FROM lite.t; COMMIT; DETACH lite; FROM l"),
	bySQL("a.duckdb", "FROM read_duckdb('{}')"),
	bySQL("a.duckdb",
		"BEGIN; ATTACH '{}' AS duck (READ_ONLY); CREATE TEMP TABLE d AS FROM duck.t; COMMIT; DETACH duck; FROM d"),
	silently(bySQL("a.csv", "FROM sniff_csv('{}')")),
	silently(bySQL("*", "FROM glob('{}')")),
	silently(bySQL("a.csv", "DESCRIBE '{}'")),
	silently(route{file: "a.csv", tool: "export", argument: "sql", text: "FROM '{}'"}),
	{file: "a.csv", tool: "chart", argument: "sql", text: "FROM '{}'", silent: true},
	{file: "a.csv", tool: "describe", argument: "name", text: "{}"},
	{file: "a.xlsx", tool: "describe", argument: "name", text: "read_xlsx('{}')"},
	{file: "", tool: "describe", argument: "name", text: "{}", silent: true},
	{file: "a.csv", tool: "declared", argument: "file", text: "{}"},
}

var writingRoutes = []route{
	bySQL("a.csv", "COPY (SELECT 'x') TO '{}'"),
	bySQL("new.parquet", "COPY (SELECT 'x') TO ('' || '{}')"),
	bySQL("", "COPY (SELECT 1 AS k, 2 AS v) TO '{}' (PARTITION_BY k, OVERWRITE)"),
	bySQL("dump", "EXPORT DATABASE '{}'"),
	bySQL("new.duckdb", "ATTACH '{}' AS made"),
}

func (r route) arguments(folder string) object {
	return object{r.argument: strings.ReplaceAll(r.text, "{}", folder+"/"+r.file)}
}

func TestEveryRouteToAFileAgainstEveryKindOfPlace(t *testing.T) {
	needUnix(t, "/proc")
	w := newWorld(t)
	originals := w.makeDataFiles()
	w.write("../tools.yaml",
		"tools: [{name: declared, sql: FROM read_csv($file), params: [{name: file, type: string}]}]")
	const otherState = "kept/other-0123456789abcdef"
	w.write(otherState+"/lock", "")
	symlink(t, "../private", w.path("link"))
	symlink(t, ".secrets", w.path("plain"))
	symlink(t, "data", w.path(".alias"))
	symlink(t, w.path("data"), w.path("../shortcut"))
	// A place is a folder as the client spells it, and the flag that its refusal names.
	open := []string{
		"data", "./data/../data", w.path("data"), "~/work/data", "file://" + w.path("data"), "../db", "~/shortcut",
	}
	closed := map[string]string{
		"~": "--allow-dir", "~/.ssh": "--allow-dir", "../private": "--allow-dir", w.root + "/private": "--allow-dir",
		"file://" + w.root + "/private": "--allow-dir", "link": "--allow-dir", "link/../private": "--allow-dir",
		"../private/../work/data": "--allow-dir", "/proc/self/root" + w.root + "/private": "--allow-dir",
		".secrets": "--allow-dir", "data/.deep/er": "--allow-dir", "plain": "--allow-dir", ".alias": "--allow-dir",
		w.stateDir() + "/exports": "--no-sandbox", otherState + "/undo": "--no-sandbox", "kept/exports": "--no-sandbox",
	}
	fill := func(folders ...string) {
		for _, folder := range folders {
			must(t, os.CopyFS(w.path(folder), os.DirFS(originals)))
		}
	}
	fill("data", "../db")
	c := w.mcp("--db-path", "../db/shop.db", "--read-write", "--tools", "../tools.yaml")
	c.rows("CREATE MACRO peek(f) AS TABLE FROM read_text(f)")

	tryClosed := func() (answers []string) {
		for _, folder := range sortedKeys(closed) {
			for _, r := range append(readingRoutes, writingRoutes...) {
				m := c.queryErr(c.Tool(r.tool, r.arguments(folder)))
				if m.ErrorType != "PermissionException" || !strings.Contains(m.Error, closed[folder]) ||
					strings.Contains(m.Error, madeUpSecret) {
					t.Errorf("%s %v gave %s: %.400s", r.tool, r.arguments(folder), m.ErrorType, m.Error)
				}
				answers = append(answers, m.Error)
			}
		}
		return answers
	}
	whileMissing := tryClosed()
	filled := []string{
		"..", "../.ssh", "../private", ".secrets", "data/.deep/er", "../state/exports", otherState + "/undo",
		"kept/exports",
	}
	fill(filled...)
	for i, answer := range tryClosed() {
		if answer != whileMissing[i] {
			t.Errorf("a refusal shows that the file exists:\n%s\n%s", answer, whileMissing[i])
		}
	}
	for _, folder := range filled {
		content, err := os.ReadFile(w.path(folder + "/a.csv"))
		must(t, err)
		contains(t, string(content), madeUpSecret)
		equal(t, w.exists(folder+"/new.parquet") || w.exists(folder+"/dump") || w.exists(folder+"/new.duckdb") ||
			w.exists(folder+"/k=1"), false)
	}

	for _, folder := range open {
		for _, r := range readingRoutes {
			if answer, ok := c.attempt(r.tool, r.arguments(folder)); !ok ||
				(!r.silent && !strings.Contains(answer, madeUpSecret)) {
				t.Errorf("%s %v gave %.400s", r.tool, r.arguments(folder), answer)
			}
		}
	}
	c.expect("SELECT file FROM glob('**/*.csv')", `[["data/a.csv"]]`)
	c.expect("SET file_search_path = '"+w.root+"/.ssh'; SELECT count(*) FROM read_text('a.csv')", "[[0]]")
	c.expect("SELECT count(*) FROM sql_auto_complete('FROM ''"+w.path("data")+"/.') WHERE suggestion LIKE '%deep%'",
		"[[0]]")
	for _, sql := range []string{
		"FROM '*/a.csv'", "FROM read_text('.*')", "FROM glob('**/.deep/*')", "FROM glob('data/*/../../../*')",
		"FROM read_blob('/proc/self/environ')",
	} {
		c.refuses(sql, "Permission denied", "--allow-dir")
	}
}

func sortedKeys(m map[string]string) []string { return slices.Sorted(maps.Keys(m)) }
