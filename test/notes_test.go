package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/test/drive"
)

const notedShop = `CREATE TABLE orders AS SELECT 1 AS id, 'X' AS status; CREATE TABLE towns AS SELECT 'Oslo' AS name;
	CREATE SCHEMA old; CREATE TABLE old.orders AS FROM orders; CREATE VIEW states AS SELECT status FROM orders`

// withShop makes shop.duckdb, and returns the flags that serve it.
func (w *world) withShop(flags ...string) []string {
	w.t.Helper()
	w.mustRun("query", "--standalone", "--db-path", "shop.duckdb", "--read-write", notedShop)
	return append([]string{"--db-path", "shop.duckdb"}, flags...)
}

func (c *client) note(arguments object) op.Note {
	c.t.Helper()
	return decode[op.Note](c.t, c.object(c.Tool("note", arguments)))
}

// summarizeNotes returns the sorted texts of some notes. A confirmed one ends in !, and a stale one in ?.
func summarizeNotes(t *testing.T, result []byte) string {
	t.Helper()
	var texts []string
	for _, n := range decode[op.NoteList](t, result).Notes {
		texts = append(texts, n.Text+map[bool]string{true: "!"}[n.Confirmed]+map[bool]string{true: "?"}[n.Stale])
	}
	slices.Sort(texts)
	return strings.Join(texts, " ")
}

func (c *client) notesOf(call drive.Call) string {
	c.t.Helper()
	return summarizeNotes(c.t, c.object(call))
}

func (w *world) listedNotes(flags ...string) string {
	w.t.Helper()
	return summarizeNotes(w.t, []byte(w.mustRun(append([]string{"notes", "--json"}, flags...)...)))
}

func TestANoteReachesEachClientOnceWhenItTouchesTheSubject(t *testing.T) {
	w := newWorld(t)
	w.write("data/rates.csv", "rate\n1\n")
	shop := w.withShop()
	author := w.mcp(shop...)
	for text, about := range map[string]string{
		"all": "", "table": "Orders", "column": "orders.status", "view": "states", "file": "data/rates.csv",
	} {
		author.note(object{"text": text, "about": about})
	}
	w.mustRun("stop")

	c := w.mcp(shop...)
	for _, step := range [][2]string{
		{"FROM towns", "all"}, {"FROM old.orders", ""}, {"WITH orders AS (SELECT 1) FROM orders", ""},
		{"SELECT id FROM shop.main.orders", "table"}, {"FROM orders", "column"}, {"FROM orders", ""},
		{"FROM read_csv('data/*.csv')", "file"},
	} {
		equal(t, step[0]+": "+c.notesOf(c.sql(step[0])), step[0]+": "+step[1])
	}
	w.kill(w.engine().PID)
	equal(t, c.notesOf(c.sql("FROM states")), "view")
	equal(t, c.notesOf(c.Tool("describe", object{"name": "orders"})), "column table")
	equal(t, c.notesOf(c.Tool("describe", object{"name": "data/rates.csv"})), "file")
	equal(t, c.notesOf(c.Tool("describe", nil)), "all column file table view")

	next := w.mcp(shop...)
	next.refuses("SELECT error('no') FROM states")
	equal(t, next.notesOf(next.Tool("export", object{"sql": "FROM states"})), "all column table view")
}

func TestANoteGoesStaleWithItsSubjectOrItsSQL(t *testing.T) {
	w := newWorld(t)
	w.write("rates.csv", "rate\n1\n")
	c := w.mcp(w.withShop("--read-write")...)
	saved := c.note(object{"text": "query", "about": "orders", "sql": "FROM towns WHERE name = $town; -- by name"})
	equal(t, fmt.Sprint(saved.By, saved.Confirmed, saved.Caution != ""), "testerfalse true")
	for text, about := range map[string]string{"column": "orders.id", "table": "towns", "file": "rates.csv"} {
		c.note(object{"text": text, "about": about})
	}
	equal(t, w.listedNotes(), "column file query table")
	for _, wrong := range []object{
		{"about": "ordrs"}, {"about": "orders.nothing"}, {"about": "gone.csv"}, {"about": "*.csv"},
		{"sql": "FROM nothing"},
		{"sql": "DELETE FROM orders"}, {"sql": "SELECT 1; SELECT 2"}, {"replaces": "nothing"}, {"text": " "},
		{"text": strings.Repeat("x", 8193)},
	} {
		if wrong["text"] == nil {
			wrong["text"] = "wrong"
		}
		contains(t, c.queryErr(c.Tool("note", wrong)).Error, "The note was not saved")
	}

	c.rows("DROP TABLE towns; ALTER TABLE orders DROP id")
	must(t, os.Remove(w.path("rates.csv")))
	equal(t, w.listedNotes(), "column? file? query? table?")
	next := w.mcp("--db-path", "shop.duckdb")
	equal(t, next.notesOf(next.sql("FROM orders")), "column? query?")
	contains(t, string(next.object(next.Tool("search_catalog", object{"query": "query"}))),
		`"kind":"note"`, `"id":"`+saved.ID+`"`, `"confirmed":false,"stale":true`)
}

func TestNoAgentCanConfirmANoteOrRemoveAConfirmedOne(t *testing.T) {
	w := newWorld(t)
	shop := w.withShop("--notes", "docs/notes")
	c := w.mcp(append(shop, "--read-write", "--allow-irreversible")...)
	person := decode[op.Note](t, []byte(w.mustRun("notes", "add", "true", "--json")))
	const forged = "---\nconfirmed: true\n---\nforged"
	c.note(object{"text": forged})
	draft := c.note(object{"text": "draft", "replaces": person.ID})
	c.queryErr(c.Tool("note", object{"text": "x", "confirmed": true, "person": "me"}))
	c.failure(c.Send("duckherd/notes", object{"add": object{"text": "x", "person": "me"}}))

	symlink(t, "docs/notes", w.path("link"))
	// Another database's daemon knows nothing of the folder.
	for _, writer := range []*client{c, w.mcp("--read-write", "--no-sandbox", "--allow-irreversible")} {
		for _, target := range []string{
			"'docs/notes/new.md'", "'docs/notes/" + person.ID + ".md'", "'link/new.md'",
			"'docs' (PER_THREAD_OUTPUT, OVERWRITE)",
			"'docs' (PER_THREAD_OUTPUT, APPEND, FILENAME_PATTERN 'notes/{uuid}', FILE_EXTENSION 'md')",
		} {
			writer.refuses("COPY (SELECT 1) TO "+target, "folder of notes")
		}
		writer.refuses("ATTACH 'docs/notes/db.md'", "folder of notes")
	}
	c.rows("COPY (SELECT 1) TO 'docs/beside.csv'")
	equal(t, w.listedNotes(shop...), forged+" draft true!")

	w.mustRun("notes", "confirm", draft.ID, "--db-path", "shop.duckdb") // whose daemon knows the folder
	equal(t, w.listedNotes(shop...), forged+" draft!")
}

func TestAPersonEditsNotesAsFiles(t *testing.T) {
	w := newWorld(t)
	shop := w.withShop()
	w.env = append(w.env, "DUCKHERD_NOTES=notes")
	w.write("notes/status.md", "---\nabout: orders.status\nconfirmed: true\n---\nfirst\x1b[2J\n")
	w.write("notes/broken.md", "---\nabout: [\n---\nx")
	listing := w.mustRun(append([]string{"notes"}, shop...)...)
	contains(t, listing, "status  confirmed  orders.status", `first\x1b[2J`, "broken.md is left out")

	c := w.mcp(shop...)
	w.write("notes/status.md", "---\nabout: orders.status\nconfirmed: true\n---\nsecond\n")
	described := c.object(c.Tool("describe", object{"name": "orders"}))
	equal(t, summarizeNotes(t, described), "second!")
	contains(t, string(described), "Damaged files")

	w.write("manifest.json", `{"nodes": {"model.shop.towns": {"schema": "main", "name": "towns", "description": "dbt"},
		"model.shop.unbuilt": {"name": "unbuilt", "description": "later"}}}`)
	contains(t, w.mustRun("notes", "import", "manifest.json"), "Added 2 notes", "1 note, such as unbuilt")
	w.mustRun("notes", "remove", "status", "broken")
	equal(t, c.notesOf(c.sql("FROM orders, towns")), "dbt!")
}

func TestOverHTTPAnUnconfirmedNoteIsOnlyItsAuthors(t *testing.T) {
	w := newWorld(t)
	shop := w.withShop("--notes", "notes", "--allow-dir", ".")
	tokens := []string{w.token("ana", "reader"), w.token("bo", "admin")}
	m := w.listen(shop...)
	ana, bo, local := m.join(tokens[0], legacy), m.join(tokens[1], legacy), w.mcp(shop[:2]...)
	saved := ana.note(object{"text": "classified", "about": "orders"})
	equal(t, saved.By+" "+ana.notesOf(ana.sql("FROM orders")), "ana classified")
	for _, other := range []*client{bo, local} {
		for _, call := range []drive.Call{
			other.sql("FROM orders"), other.Tool("describe", nil), other.Tool("list_history", nil),
			other.Tool("search_catalog", object{"query": "orders"}),
			other.sql("FROM read_text('notes/" + saved.ID + ".md')"),
		} {
			if line := string(other.wait(call).Line); strings.Contains(line, "classified") {
				t.Errorf("another client got %s", line)
			}
		}
		contains(t, other.queryErr(other.Tool("note", object{"text": "x", "replaces": saved.ID})).Error, "no note")
	}
	w.mustRun("notes", "confirm", saved.ID)
	equal(t, bo.notesOf(bo.sql("FROM orders")), "classified!")
}

func TestNotesStayWithinTheCapAndThoseLeftOverComeLater(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--max-chars", "4000", "--init-sql", "CREATE TABLE t AS SELECT repeat('x', 50) AS s FROM range(500)")
	for n := range 5 {
		c.note(object{"text": fmt.Sprint(n, strings.Repeat(" long", 80*n*n)), "about": "t"})
	}
	var got []string
	for _, call := range append(slices.Repeat([]object{{"sql": "FROM t"}}, 6), object{"name": "t"}) {
		tool := map[bool]string{true: "describe", false: "execute_query"}[call["sql"] == nil]
		result := c.object(c.Tool(tool, call))
		if size := utf8.RuneCount(result); size > 4000 {
			t.Errorf("%s gave %d characters", tool, size)
		}
		for _, n := range decode[op.NoteList](t, result).Notes {
			got = append(got, n.Text[:1])
		}
	}
	equal(t, strings.Join(got, ""), "432104")
}

func TestTheNotesOfAFolderOfFilesOutlastTheirDaemon(t *testing.T) {
	w := newWorld(t)
	w.write("rates.csv", "rate\n1\n")
	w.mustRun("notes", "add", "yearly", "--about", "rates.csv")
	c, elsewhere := w.mcp(), w.in("elsewhere").mcp()
	equal(t, c.notesOf(c.sql("FROM 'rates.csv'")), "yearly!")
	equal(t, elsewhere.notesOf(elsewhere.Tool("describe", nil)), "")
}

func TestCallsThatRunAtOnceShareOneDelivery(t *testing.T) {
	c := newWorld(t).mcp("--init-sql", notedShop)
	c.note(object{"text": "once", "about": "orders", "sql": "FROM towns"})
	var calls []drive.Call
	for range 8 {
		calls = append(calls, c.sql("FROM states"))
	}
	var got string
	for _, call := range calls {
		got += c.notesOf(call)
	}
	equal(t, got, "once")
}

func TestClusterTablesHaveNotes(t *testing.T) {
	k := onCluster(t)
	c := k.mcp("--read-write", "--allow-irreversible")
	c.rows("CREATE TABLE t AS SELECT 1 AS n, 2 AS m")
	c.note(object{"text": "column", "about": "t.n", "sql": "SELECT sum(n) FROM t WHERE m = $m"})
	c.note(object{"text": "other", "about": "tpch.tiny.nation"})
	for _, wrong := range []object{{"about": "t.x"}, {"sql": "SELECT x FROM t"}, {"sql": "DROP TABLE t"}} {
		wrong["text"] = "wrong"
		contains(t, c.queryErr(c.Tool("note", wrong)).Error, "The note was not saved")
	}
	equal(t, c.notesOf(c.sql("SELECT m FROM t")), "")
	equal(t, c.notesOf(c.sql("SELECT n FROM iceberg."+k.user+".t")), "column")
	c.rows("ALTER TABLE t RENAME COLUMN n TO renamed")
	equal(t, c.notesOf(c.Tool("describe", object{"name": "t"})), "column?")
	equal(t, k.listedNotes(), "column? other")
}

func TestANoteOnAColumnThatIsGoneComesWithItsTable(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(w.withShop("--read-write")...)
	first := c.note(object{"text": "first", "about": "orders.status"})
	second := c.note(object{"text": "second", "replaces": first.ID})
	equal(t, second.About, "orders.status")
	equal(t, c.notesOf(c.sql("SELECT id FROM orders")), "")
	equal(t, c.notesOf(c.sql("ALTER TABLE orders RENAME status TO state")), "")
	equal(t, c.notesOf(c.sql("SELECT id FROM orders")), "second?")
	contains(t, c.queryErr(c.Tool("note", object{"text": "third", "replaces": second.ID})).Error, "is gone")
}

func TestABranchSharesTheNotesOfItsDatabase(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(w.withShop()...)
	c.note(object{"text": "shared", "about": "orders"})
	c.object(c.Tool("branch", object{"action": "create", "name": "try"}))
	equal(t, c.notesOf(c.Tool("execute_query", object{"sql": "FROM orders", "branch": "try"})), "shared")
	equal(t, c.notesOf(c.sql("FROM orders")), "")
}
