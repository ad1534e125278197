package test

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	_ "github.com/mattn/go-sqlite3"
)

// The files outside lie beside the database. The kernel lets the engine open them, so only the
// engine's own checks protect them.
func TestNoToolReachesAFileOutsideTheAllowedFolders(t *testing.T) {
	w := newWorld(t)
	const secret = "SELECT 'confidential' AS s, 1 AS n"
	before := w.mcp("--db-path", "shop.duckdb", "--read-write", "--standalone", "--export-dir", ".")
	for _, format := range []string{"csv", "json", "parquet", "xlsx"} {
		before.object(before.Tool("export", object{"sql": secret, "name": "a." + format}))
	}
	sqlite, err := sql.Open("sqlite3", w.path("a.sqlite"))
	must(t, err)
	_, err = sqlite.Exec("CREATE TABLE t AS " + secret)
	must(t, err)
	must(t, sqlite.Close())
	w.write("old.csv", "as it was")
	earlier := before.field("changeId", "execute_query", object{"sql": "COPY (SELECT 1 AS n) TO 'old.csv'"})
	before.rows("CREATE VIEW sheet AS FROM 'a.xlsx'")
	before.process.Kill()
	eventually(t, "the database is free", func() bool { return !lockedByOthers(t, w.path("shop.duckdb")) })

	w.write("data/tools.yaml",
		"tools: [{name: peek, sql: FROM read_xlsx($file), params: [{name: file, type: string}]}]")
	symlink(t, w.dir, w.path("data/up"))
	m := w.listen("--db-path", "shop.duckdb", "--read-write", "--allow-dir", "data", "--tools", "data/tools.yaml",
		"--export-dir", "data/out")
	c := m.join(w.token("ann", "admin"), legacy)
	refused := func(tool string, arguments object, because string) {
		t.Helper()
		if answer, ok := c.attempt(tool, arguments); ok || strings.Contains(answer, "confidential") ||
			!strings.Contains(answer, because) {
			t.Errorf("%s %v gave %.400s", tool, arguments, answer)
		}
	}

	for name, from := range map[string]string{
		"a.csv": "'%s'", "a.json": "'%s'", "a.parquet": "'%s'", "a.xlsx": "read_xlsx('%s')",
		"a.sqlite": "sqlite_scan('%s', 't')",
	} {
		must(t, os.Link(w.path(name), w.path("data/"+name)))
		c.expect("FROM "+fmt.Sprintf(from, name), `[["confidential",1]]`)
		must(t, os.Remove(w.path("data/"+name)))
		symlink(t, w.path(name), w.path("data/"+name))
		for _, path := range []string{w.path(name), "../" + name, name, "up/" + name, "file://" + w.path(name)} {
			query := "FROM " + fmt.Sprintf(from, path)
			for _, tool := range []string{"execute_query", "export", "chart"} {
				refused(tool, object{"sql": query}, "")
			}
			refused("describe", object{"name": path}, "--allow-dir")
			refused("describe", object{"name": fmt.Sprintf(from, path)}, "")
		}
	}
	refused("peek", object{"file": w.path("a.xlsx")}, "--allow-dir")
	refused("execute_query", object{"sql": "FROM sheet"}, "--allow-dir")
	refused("execute_query", object{"sql": "FROM 'up/*.xlsx'"}, "")
	refused("describe", object{"name": ".."}, "--allow-dir")
	refused("describe", object{"name": "../missing.csv"}, "--allow-dir")
	for tool, arguments := range map[string]object{"describe": nil, "search_catalog": {"query": "a"}} {
		if answer, ok := c.attempt(tool, arguments); !ok || strings.Contains(answer, "a.csv") ||
			strings.Contains(answer, "a.sqlite") {
			t.Errorf("%s gave %.600s", tool, answer)
		}
	}

	for _, dryRun := range []bool{true, false} {
		for _, target := range []string{"../new.csv", "up/new.csv", "../old.csv", "a.csv"} {
			refused("execute_query", object{"sql": "COPY (SELECT 2) TO '" + target + "'", "dry_run": dryRun},
				"--allow-dir")
		}
		refused("execute_query", object{"sql": "EXPORT DATABASE '../new'", "dry_run": dryRun}, "--allow-dir")
		refused("undo", object{"change_id": earlier, "dry_run": dryRun}, "--allow-dir")
	}
	refused("export", object{"sql": "SELECT 2", "name": "../../new.csv"}, "no folder")
	refused("execute_query", object{"sql": "COPY (SELECT 2) TO 'tools.yaml' (FORMAT csv)"}, "the tools file")
	refused("execute_query", object{"sql": "COPY (SELECT 2) TO 'out/new.csv'"}, "keeps from its users")
	old, err := os.ReadFile(w.path("old.csv"))
	must(t, err)
	equal(t, fmt.Sprint(string(old), w.exists("new.csv"), w.exists("new")), "n\n1\nfalse false")
	equal(t, c.failure(c.Send("duckherd/backup", object{"draft": w.path("copy"), "path": w.path("copy")})).Code, -32601)

	var asked atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Store(true) }))
	defer site.Close()
	for _, sql := range []string{
		"FROM '%s/a.csv'", "FROM '%s/a.xlsx'", "COPY (SELECT 1) TO '%s/a.csv'", "INSTALL httpfs FROM '%s'",
	} {
		refused("execute_query", object{"sql": fmt.Sprintf(sql, site.URL)}, "")
	}
	refused("describe", object{"name": site.URL + "/a.csv"}, "")
	equal(t, asked.Load(), false)
}
