package test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/test/drive"
)

// written is the result of a call that wrote.
type written struct {
	ChangeID, Undoes, Warning string
	Changes                   []op.Change
	Undoable, DryRun          bool
	Rows                      json.RawMessage
}

// String lists the changes, as in "insert t 2, drop u 0".
func (w written) String() string {
	var parts []string
	for _, c := range w.Changes {
		parts = append(parts, fmt.Sprintf("%s %s%s %d", c.Action, c.Table, c.File[strings.LastIndexAny(c.File, `/\`)+1:],
			c.Rows))
	}
	return strings.Join(parts, ", ")
}

func (c *client) written(call drive.Call) written {
	c.t.Helper()
	return decode[written](c.t, c.object(call))
}

// change runs SQL that must write something that can be undone.
func (c *client) change(sql string) written {
	c.t.Helper()
	w := c.written(c.sql(sql))
	if !w.Undoable || len(w.ChangeID) != 32 {
		c.t.Fatalf("%s\ncannot be undone: %+v %s", sql, w, w.Warning)
	}
	return w
}

func (c *client) sendUndo(w written) drive.Call {
	return c.Tool("undo", object{"change_id": w.ChangeID})
}

func (c *client) undo(w written) written {
	c.t.Helper()
	return c.written(c.sendUndo(w))
}

// refusesUndo checks the type of an undo's mistake, and that it has changed nothing.
func (c *client) refusesUndo(w written, errorType string, parts ...string) {
	c.t.Helper()
	before := c.snapshot()
	m := c.queryErr(c.sendUndo(w))
	equal(c.t, m.ErrorType+" "+m.Outcome, errorType+" rolled_back")
	contains(c.t, m.Error, parts...)
	c.hasSnapshot(before)
}

// snapshot spells out the catalog of the database, and every row as text.
func (c *client) snapshot() string {
	c.t.Helper()
	const here = " WHERE database_name = current_database()"
	catalog := decode[[][]*string](c.t, []byte(c.rows(`
		SELECT 'table', format('"{}"."{}"', schema_name, replace(table_name, '"', '""')), sql, comment FROM duckdb_tables()`+here+`
		UNION ALL SELECT 'view', view_name, sql, comment FROM duckdb_views()`+here+` AND NOT internal
		UNION ALL SELECT 'index', index_name, sql, comment FROM duckdb_indexes()`+here+`
		UNION ALL SELECT 'trigger', trigger_name, sql, comment FROM duckdb_triggers()`+here+`
		UNION ALL SELECT 'sequence', sequence_name, increment_by::TEXT, comment FROM duckdb_sequences()`+here+`
		UNION ALL SELECT 'schema', schema_name, '', '' FROM duckdb_schemas()`+here+`
		UNION ALL SELECT 'column', table_name, column_name, comment FROM duckdb_columns()`+here+
		` AND comment IS NOT NULL
		ORDER BY ALL`)))
	lines, selects := []string{}, []string{"SELECT ''"}
	for _, entry := range catalog {
		line, _ := json.Marshal(entry)
		lines = append(lines, string(line))
		if *entry[0] == "table" {
			selects = append(selects,
				fmt.Sprintf("SELECT '%d' || list_value(UNPACK(COLUMNS(*)::TEXT))::TEXT FROM %s", len(lines), *entry[1]))
		}
	}
	for _, row := range decode[[][]string](c.t, []byte(c.rows(strings.Join(selects, " UNION ALL ")+" ORDER BY ALL"))) {
		lines = append(lines, row[0])
	}
	return strings.Join(lines, "\n")
}

func (c *client) hasSnapshot(want string) {
	c.t.Helper()
	got, wanted := strings.Split(c.snapshot()+"\n", "\n"), strings.Split(want+"\n", "\n")
	for i := range min(len(got), len(wanted)) {
		if got[i] != wanted[i] {
			c.t.Fatalf("the database has\n%.3000s\nin the place of\n%.3000s", got[i], wanted[i])
		}
	}
}

// killEngine returns once the daemon knows, so that the next call is no suspect.
func (w *world) killEngine() {
	w.t.Helper()
	pid := w.engine().PID
	w.kill(pid)
	eventually(w.t, "the daemon has seen the engine die", func() bool { return w.engine().PID != pid })
}

// mcpOnLatestFormat serves a file that can hold every type, and triggers. Its results have no caps.
func (w *world) mcpOnLatestFormat() *client {
	w.mustRun("query", "--read-write", "ATTACH 'db.duckdb' (STORAGE_VERSION 'latest')")
	return w.mcp(append([]string{"--max-rows", "0", "--max-chars", "0"}, sharedFile...)...)
}

const shop = `
	CREATE SCHEMA s; CREATE SEQUENCE s.ids;
	CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE NOT NULL DEFAULT 'x', tags TEXT[], score DOUBLE CHECK (score < 100),
		twice DOUBLE AS (score * 2), seen AS (random()::INTEGER * 0));
	INSERT INTO people VALUES (1, 'ann', ['a'], 0.0), (2, 'bob', [], 2), (3, 'cy', NULL, NULL);
	COMMENT ON TABLE people IS 'it''s them'; COMMENT ON COLUMN people.name IS 'as given';
	CREATE TABLE dups AS FROM (VALUES (1, INTERVAL 1 MONTH), (1, INTERVAL 1 MONTH), (1, INTERVAL 30 DAY), (2, NULL)) v(n, span);
	CREATE TABLE s."odd ""name" (rowid INTEGER, "a b" INTEGER DEFAULT nextval('s.ids')); INSERT INTO s."odd ""name" VALUES (7, 1), (7, 1), (8, 2);
	CREATE TABLE indexed AS SELECT range AS n, 0 AS m FROM range(4); CREATE INDEX by_n ON indexed (n); COMMENT ON INDEX by_n IS 'quick';
	CREATE VIEW s.named AS SELECT n FROM main.dups; COMMENT ON COLUMN s.named.n IS 'a number';
	CREATE TABLE orders (id INTEGER PRIMARY KEY, note TEXT); CREATE TABLE items (id INTEGER, of INTEGER REFERENCES orders (id));
	INSERT INTO orders VALUES (1, 'first'); INSERT INTO items VALUES (1, 1);
	CREATE TABLE tree (id INTEGER PRIMARY KEY, up INTEGER REFERENCES tree (id));
	INSERT INTO tree VALUES (1, NULL); INSERT INTO tree VALUES (2, 1); INSERT INTO tree VALUES (3, 2)`

func TestEachKindOfWriteIsReportedRehearsedUndoneAndRedone(t *testing.T) {
	c := newWorld(t).mcpOnLatestFormat()
	c.change(shop)
	before := c.snapshot()
	for _, write := range [][2]string{
		{"INSERT INTO dups VALUES (1, INTERVAL 1 MONTH), (5, NULL)", "insert dups 2"},
		{"DELETE FROM dups WHERE n = 1 -- all three", "delete dups 3"},
		{"DELETE FROM dups WHERE rowid = (SELECT min(rowid) FROM dups) RETURNING n", "delete dups 1"},
		{"TRUNCATE dups", "delete dups 4"},
		{"UPDATE dups SET span = INTERVAL 30 DAY WHERE n = 1", "update dups 3"},
		{"UPDATE people SET name = upper(name), score = -score", "update people 3"},
		{"UPDATE people p SET id = p.id + 10, tags = ['z'] FROM dups d WHERE d.n = p.id", "update people 2"},
		{"UPDATE people SET score = 1 WHERE false", "update people 0"},
		{"DELETE FROM people USING dups WHERE id = n", "delete people 2"},
		{"INSERT OR REPLACE INTO people (id, name) VALUES (1, 'new'), (9, 'nine')", "merge people 2"},
		{"INSERT INTO people (id) VALUES (2), (8) ON CONFLICT DO UPDATE SET score = 7", "merge people 2"},
		{"INSERT OR IGNORE INTO people (id) VALUES (2), (8)", "insert people 1"},
		{`MERGE INTO people USING (VALUES (1), (6)) v(id) USING (id) WHEN MATCHED THEN UPDATE SET score = 5
			WHEN NOT MATCHED THEN INSERT (id) VALUES (v.id) WHEN NOT MATCHED BY SOURCE THEN DELETE`, "merge people 4"},
		{
			"WITH gone AS (DELETE FROM dups WHERE n = 2 RETURNING n) INSERT INTO indexed SELECT n, 1 FROM gone",
			"delete dups 1, insert indexed 1",
		},
		{"PREPARE p AS DELETE FROM dups WHERE n = $1; EXECUTE p(2)", "delete dups 1"},
		{"EXPLAIN ANALYZE DELETE FROM dups", "delete dups 4"},
		{`UPDATE s."odd ""name" SET rowid = 8, "a b" = 2 WHERE rowid = 7`, `update s."odd ""name" 2`},
		{"INSERT INTO orders VALUES (2, 'b'); INSERT INTO items VALUES (2, 2)", "insert orders 1, insert items 1"},
		{"INSERT INTO tree VALUES (4, 3); INSERT INTO tree VALUES (5, 4)", "insert tree 1, insert tree 1"},
		{
			"INSERT INTO dups VALUES (7, NULL); COMMIT; UPDATE dups SET n = 8 WHERE n = 7; COMMIT; FROM dups",
			"insert dups 1, update dups 1",
		},
		{"CREATE TABLE fresh AS FROM people", "create fresh 3"},
		{"CREATE OR REPLACE TABLE indexed AS SELECT 1 AS n", "replace indexed 4"},
		{"CREATE OR REPLACE VIEW s.named AS SELECT 1", "replace s.named 0"},
		{"DROP TABLE people", "drop people 3"},
		{"DROP TABLE tree", "drop tree 3"},
		{"DROP TABLE items; DROP TABLE orders", "drop items 1, drop orders 1"},
		{"DROP INDEX by_n; UPDATE indexed SET m = 1", "drop by_n 0, update indexed 4"},
		{"DROP SCHEMA s CASCADE", `drop s 0, drop s.ids 0, drop s."odd ""name" 3, drop s.named 0`},
		{"ALTER TABLE people DROP COLUMN tags", "alter people 3"},
		{"ALTER TABLE dups ALTER n TYPE TEXT USING 'lost'", "alter dups 4"},
		{
			"ALTER TABLE dups ADD COLUMN extra INTEGER DEFAULT 4; UPDATE dups SET extra = n",
			"alter dups 0, update dups 4",
		},
		{"ALTER TABLE indexed ADD COLUMN extra TEXT", "alter indexed 0"},
		{"ALTER TABLE orders ADD COLUMN extra TEXT", "alter orders 0"},
		{"ALTER TABLE people RENAME name TO called; ALTER TABLE people RENAME TO folk", "alter people 0, alter folk 0"},
		{
			"ALTER TABLE people ALTER name DROP NOT NULL; ALTER TABLE people ALTER name SET DEFAULT 'y'",
			"alter people 0, alter people 0",
		},
		{
			"CREATE TABLE next AS FROM dups WHERE n = 2; DROP TABLE dups; ALTER TABLE next RENAME TO dups",
			"create next 1, drop dups 4, alter dups 0",
		},
		{"ALTER TABLE items ADD PRIMARY KEY (id)", "alter items 1"},
		{"CREATE TRIGGER log AFTER DELETE ON dups FOR EACH STATEMENT INSERT INTO indexed VALUES (9, 9); " +
			"DELETE FROM dups", "create log 0, delete dups 4, insert indexed 1"},
		{
			"CREATE TRIGGER log AFTER INSERT ON dups FOR EACH STATEMENT DELETE FROM indexed; " +
				"INSERT INTO dups FROM dups", "create log 0, insert dups 4, delete indexed 4",
		},
		{"ALTER VIEW s.named RENAME TO called", "alter s.called 0"},
		{"COMMENT ON COLUMN people.name IS NULL; COMMENT ON VIEW s.named IS 'new'", "alter people 0, alter s.named 0"},
	} {
		t.Run(write[0], func(t *testing.T) {
			c := c.as(t)
			rehearsal := c.rehearse(write[0])
			made := c.change(write[0])
			after := c.snapshot()
			undone := c.undo(made)
			c.hasSnapshot(before)
			redone := c.undo(undone)
			c.hasSnapshot(after)
			c.undo(redone)
			equal(t, made.String(), write[1])
			equal(t, rehearsal.String(), write[1])
		})
	}
	c.hasSnapshot(before)
}

func TestTypesMacrosAndSequencesComeBackAsTheyWere(t *testing.T) {
	c := newWorld(t).mcp(sharedFile...)
	c.change(`CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE MACRO plus(a, b := 2) AS a + b; CREATE SEQUENCE ids START 10 INCREMENT 5;
		CREATE TABLE t (id INTEGER PRIMARY KEY DEFAULT nextval('ids'), m mood NOT NULL DEFAULT 'ok'); INSERT INTO t DEFAULT VALUES`)
	dropped := c.change("DROP SEQUENCE ids CASCADE; DROP TYPE mood; DROP MACRO plus")
	equal(t, dropped.String(), "drop ids 0, drop t 1, drop mood 0, drop plus 0")
	c.undo(dropped)
	c.expect("INSERT INTO t DEFAULT VALUES; SELECT plus(id), m, enum_range(NULL::mood) FROM t ORDER BY id",
		`[[12,"ok",["sad","ok"]],[17,"ok",["sad","ok"]]]`)
	c.refuses("INSERT INTO t VALUES (10, 'ok')", "primary key")

	c.change("CALL dbgen(sf = 0)")
	generated := c.change("FROM dbgen(sf = 0.0001)")
	contains(t, generated.String(), "insert region 5")
	c.undo(generated)
	c.expect("SELECT count(*) FROM region", "[[0]]")
}

func TestAMacroNamedAsAnOperatorDoesNotMisleadTheRecord(t *testing.T) {
	c := newWorld(t).mcp(sharedFile...)
	c.change("CREATE TABLE t (n INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
	for _, name := range []string{"||", "+", "-", "*", "~~"} {
		created := c.change(`CREATE MACRO "` + name + `"(a, b) AS 'x'`)
		equal(t, created.String(), `create "`+name+`" 0`)
		c.undo(c.change("DELETE FROM t WHERE n = 1"))
		c.undo(created)
	}
	c.expect("FROM t ORDER BY n", "[[1],[2]]")
}

func TestAnOverwrittenFileComesBack(t *testing.T) {
	w := newWorld(t)
	w.write("source.csv", "n\n1\n2\n")
	w.write("parts/n=1/old.csv", "kept")
	c := w.mcp(sharedFile...)
	const sql = "COPY (SELECT 7 AS m) TO 'source.csv'; COPY (SELECT 2 AS n, 3 AS m) TO 'parts' (PARTITION_BY n, " +
		"OVERWRITE); COPY (FROM 'source.csv') TO 'new.csv'"
	isUntouched := func() {
		t.Helper()
		equal(t, w.read("source.csv")+w.read("parts/n=1/old.csv"), "n\n1\n2\nkept")
		equal(t, w.exists("new.csv") || w.exists("parts/n=2"), false)
	}
	source := c.rehearse(sql).Changes[0]
	equal(t, fmt.Sprint(source.Overwrites, source.TextBefore, source.TextAfter), "true [n 1 2 (6 B)] [m 7 (4 B)]")
	isUntouched()
	c.refuses(sql+"; SELECT error('late')", "late")
	isUntouched()

	made := c.change(sql)
	equal(t, made.String(), "write_file source.csv 1, write_file parts 1, write_file new.csv 1")
	equal(t, w.read("new.csv"), "m\n7\n")
	w.write("new.csv", "edited by hand")
	c.refusesUndo(made, op.UndoConflict, "new.csv", "another program")
	equal(t, w.read("source.csv"), "m\n7\n")

	w.write("new.csv", "m\n7\n")
	again := c.change("COPY (SELECT 7 AS m) TO 'new.csv'")
	c.refusesUndo(made, op.UndoConflict, again.ChangeID)
	c.undo(again)
	equal(t, c.undo(made).Changes[0].String(), "remove "+w.path("new.csv"))
	isUntouched()
}

func (w *world) read(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(w.path(name))
	must(w.t, err)
	return string(content)
}

func TestDeclaredToolsAndTasksAreRehearsedAndUndoneToo(t *testing.T) {
	w := newWorld(t)
	w.write("tools.yaml", `
tools:
  - name: forget
    description: Removes a number.
    writes: true
    params: [{name: n, type: integer, description: The number.}]
    sql: DELETE FROM t WHERE n = $n`)
	w.mustRun("query", "--db-path", "db.duckdb", "--read-write", "CREATE TABLE t AS FROM range(3) t(n)")
	c := w.mcp(append([]string{"--tools", "tools.yaml"}, sharedFile...)...)
	equal(t, c.written(c.Tool("forget", object{"n": 1, "dry_run": true})).shows(), "[[1]] []")
	byTool := c.written(c.Tool("forget", object{"n": 1}))
	id := c.startTask("UPDATE t SET n = 9 WHERE n = 2")
	byTask := decode[struct{ Result written }](t,
		c.object(c.Tool("get_task", object{"task_id": id, "wait_ms": hang.Milliseconds()}))).Result
	equal(t, byTool.String()+", "+byTask.String(), "delete t 1, update t 1")
	c.undo(byTool)
	c.undo(byTask)
	c.expect("FROM t ORDER BY n", "[[0],[1],[2]]")
}

// Past 122,880 rows, a row group, DuckDB writes in other ways.
func TestWritesOfSeveralRowGroupsAreUndoneWhole(t *testing.T) {
	c := newWorld(t).mcp(sharedFile...)
	c.change("CREATE TABLE t AS SELECT n, n % 7 AS v FROM range(390000) t(n)")
	const sum = "SELECT count(*), sum(hash(n, v))::TEXT FROM t"
	before := c.rows(sum)
	for _, write := range [][2]string{
		{"UPDATE t SET v = -1 WHERE n % 3 = 0", "update t 130000"},
		{"UPDATE t SET v = -1 WHERE n % 1000 = 0", "update t 390"},
		{
			"INSERT INTO t SELECT -n, 0 FROM range(1, 5000) r(n); UPDATE t SET v = -1 WHERE n % 1000 = 0",
			"insert t 4999, update t 394",
		},
		{"DELETE FROM t; DROP TABLE t", "delete t 390000, drop t 0"},
		{
			"ALTER TABLE t RENAME TO old; CREATE TABLE t AS FROM old LIMIT 0; INSERT INTO t FROM old WHERE n < 130000",
			"alter old 0, create t 0, insert t 130000",
		},
	} {
		made := c.change(write[0])
		equal(t, made.String(), write[1])
		c.undo(made)
		c.expect(sum, before)
	}
	for _, large := range []string{
		"INSERT INTO t FROM t", "MERGE INTO t USING t s ON false WHEN NOT MATCHED THEN INSERT",
	} {
		c.refuses("INSERT INTO t FROM t WHERE v = 9; "+large, "would lose the rows", "COMMIT")
	}
	c.expect(sum, before)
}
