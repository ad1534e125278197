package test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/test/drive"
)

const declaredTools = `
tools:
  - name: echo
    sql: SELECT $text, $n, $x, $yes, $day, $at, $id, $days, typeof($day), DATE '2024-01-10' - $back
    params:
      - {name: text, type: string}
      - {name: n, type: integer}
      - {name: x, type: number, default: 2}
      - {name: yes, type: boolean, default: false}
      - {name: day, type: date, default: 2024-02-29}
      - {name: at, type: timestamp, default: "2024-01-01T10:00:00+02:00"}
      - {name: id, type: uuid, default: F0E1D2C3-0000-4000-8000-00000000000A}
      - {name: days, type: array, items: date, default: []}
      - {name: back, type: integer, default: 9}
  - name: add_twice
    writes: true
    sql: INSERT INTO t VALUES ($n); INSERT INTO t SELECT $n + 1 FROM range($rows); SELECT sum(n) FROM t
    params: [{name: n, type: integer}, {name: rows, type: integer, default: 1}]
  - {name: sneak, sql: DELETE FROM t}
  - {name: greet, output: text, sql: "SELECT 'Hello, \"you\"', 2 FROM range(3)"}
  - {name: never, task: never, sql: SELECT 1}
  - {name: always, task: always, sql: SELECT 1}
  - {name: required, task: required, sql: SELECT 1}
`

func withTools(t *testing.T) (*world, []string) {
	w := newWorld(t)
	w.write("tools.yaml", declaredTools)
	return w, append([]string{
		"--tools", "tools.yaml", "--init-sql", "CREATE TABLE t (n BIGINT); SET TimeZone = 'Europe/Berlin'",
	}, sharedFile...)
}

func (c *client) toolNames() string {
	c.t.Helper()
	return fmt.Sprint(decode[struct{ Tools []struct{ Name string } }](c.t, c.result("tools/list", nil)).Tools)
}

func TestDeclaredArgumentsAreBoundAsTypedValues(t *testing.T) {
	w, flags := withTools(t)
	c := w.mcp(flags...)
	equal(t, string(c.table(c.Tool("echo", object{
		"text": "'); DROP TABLE t; -- $n", "n": json.RawMessage("123456789012345678901234567890"), "yes": "true",
		"days": []string{"2020-01-02"},
	})).Rows),
		`[["'); DROP TABLE t; -- $n","123456789012345678901234567890",2,true,"2024-02-29","2024-01-01 09:00:00",`+
			`"f0e1d2c3-0000-4000-8000-00000000000a",["2020-01-02"],"DATE","2024-01-01"]]`)
	contains(t, c.queryErr(c.Tool("echo", object{"n": 1.5, "txet": "x"})).Error, "text is required",
		"n must be an integer", `Did you mean "text"`)
	equal(t, string(c.table(c.Tool("add_twice", object{"n": 10})).Rows), "[[21]]")
	equal(t, string(c.result("tools/call", object{"name": "greet"})),
		`{"content":[{"type":"text","text":"Hello, \"you\""}]}`)
}

func TestAnOmittedArgumentKeepsItsTypeAndATimestampItsInstant(t *testing.T) {
	w := newWorld(t)
	w.write("tools.yaml", `
tools:
  - name: optional
    sql: SELECT $until + INTERVAL 1 DAY, year($until), typeof($days), DATE '2024-01-01' + $n, $city = 'Oslo'
    params:
      - {name: until, type: date, default: null}
      - {name: days, type: array, items: date, default: null}
      - {name: n, type: integer, default: null}
      - {name: city, type: string, default: null}
  - name: zoned
    sql: SET TimeZone = 'America/New_York'; SELECT $at::TIMESTAMPTZ
    params: [{name: at, type: timestamp}]
`)
	c := w.mcp("--tools", "tools.yaml")
	equal(t, string(c.table(c.Tool("optional", nil)).Rows), `[[null,null,"DATE[]",null,null]]`)
	for at, local := range map[string]string{
		"2024-06-01T12:00:00Z": "2024-06-01 08:00:00-04",
		"2024-11-03T05:30:00Z": "2024-11-03 01:30:00-04", "2024-11-03T06:30:00Z": "2024-11-03 01:30:00-05",
	} {
		equal(t, string(c.table(c.Tool("zoned", object{"at": at})).Rows), `[["`+local+`"]]`)
	}
}

func TestOnlyAToolThatSaysSoWrites(t *testing.T) {
	w, flags := withTools(t)
	output, code := w.run("mcp", "--tools", "tools.yaml")
	equal(t, code, 1)
	contains(t, output, "tools.yaml:16", "add_twice", "--read-write")

	c := w.mcp(flags...)
	c.rows("INSERT INTO t VALUES (1)")
	contains(t, c.queryErr(c.Tool("sneak", nil)).Error, "writes: true")
	id := viewIn(c.result("tools/call",
		object{"name": "add_twice", "arguments": object{"n": 5, "rows": 90000000000}, "task": object{}})).TaskID
	eventually(t, "the write is under way", func() bool { return strings.Contains(c.task(id).StatusMessage, "%") })
	contains(t, string(c.object(c.Tool("cancel_task", object{"task_id": id}))),
		`"status":"cancelled","outcome":"rolled_back"`)
	c.expect("FROM t", "[[1]]")
}

func TestATaskModeHoldsInEachDialect(t *testing.T) {
	w, flags := withTools(t)
	c := w.mcp(flags...)
	contains(t, string(c.result("tools/list", nil)), `"taskSupport":"required"`, `"taskSupport":"forbidden"`,
		`"taskSupport":"optional"`)
	equal(t, c.failure(c.Send("tools/call", object{"name": "never", "task": object{}})).Code, -32601)
	equal(t, c.failure(c.Tool("required", nil)).Code, -32601)
	c.table(c.Tool("always", nil))

	c = w.bare(append(flags, "--task-after", "0")...).speak(extension)
	c.table(c.Send("tools/call", object{"name": "never"}))
	c = w.bare(append(flags, "--task-after", "1h")...).speak(extension)
	contains(t, string(c.result("tools/call", object{"name": "always"})), `"resultType":"task"`)
	c.Meta = drive.Modern(false)
	c.table(c.Tool("always", nil))
	equal(t, c.failure(c.Tool("required", nil)).Code, -32021)
}

func TestUnderNoSQLNoRouteRunsOtherSQL(t *testing.T) {
	w, flags := withTools(t)
	w.write("own.yaml", "tools: [{name: own, sql: SELECT 1}]")
	w.serve(append(flags, "--no-sql")...)
	eventually(t, "serve has made the database", func() bool { return w.exists("db.duckdb") })
	for _, c := range []*client{w.direct(), w.mcp(sharedFile...)} {
		equal(t, c.toolNames(),
			"[{echo} {add_twice} {sneak} {greet} {never} {always} {required} {get_task} {cancel_task}]")
		equal(t, c.failure(c.sql("SELECT 1")).Code, -32602)
	}
	equal(t, strings.Contains(w.mcp("--db-path", "db.duckdb").toolNames(), "add_twice"), false)
	for _, args := range [][]string{{"query", "SELECT 1"}, {"mcp", "--tools", "own.yaml"}} {
		output, code := w.run(append(args, "--db-path", "db.duckdb")...)
		equal(t, code, 1)
		contains(t, output, "--no-sql")
	}
}

func TestAnEditReachesItsOwnClientsInBothEras(t *testing.T) {
	w := newWorld(t)
	w.write("a.yaml", "tools: [{name: first, sql_file: first.sql}]")
	w.write("first.sql", "SELECT 1")
	w.write("b.yaml", "tools: [{name: other, sql: SELECT 2}]")
	flags := append([]string{"--no-sql"}, sharedFile...)
	old, modern := w.mcp(append(flags, "--tools", "a.yaml")...),
		w.bare(append(flags, "--tools", "a.yaml")...).speak(extension)
	apart := w.mcp(append(flags, "--tools", "b.yaml")...)
	modern.Send("subscriptions/listen", object{"notifications": object{"toolsListChanged": true}})
	modern.notification("notifications/subscriptions/acknowledged")

	w.write("first.sql", "SELECT 10")
	old.notification("notifications/tools/list_changed")
	contains(t, string(modern.notification("notifications/tools/list_changed")), "subscriptionId")
	equal(t, string(old.table(old.Tool("first", nil)).Rows), "[[10]]")

	w.write("a.yaml", "tools: [{title: broken}]")
	logFile := w.daemon().LogFile
	eventually(t, "the broken edit is logged", func() bool {
		log, _ := os.ReadFile(logFile)
		return strings.Contains(string(log), "title")
	})
	equal(t, old.toolNames(), "[{first} {get_task} {cancel_task}]")

	w.write("saved.tmp", "tools: [{name: second, sql: SELECT 3}]")
	must(t, os.Rename(w.path("saved.tmp"), w.path("a.yaml")))
	old.notification("notifications/tools/list_changed")
	equal(t, modern.toolNames(), "[{second} {get_task} {cancel_task}]")
	equal(t, apart.toolNames(), "[{other} {get_task} {cancel_task}]")
	equal(t, len(apart.Other), 0)
}
