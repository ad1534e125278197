package test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/test/drive"
)

type listedTool struct {
	Name        string
	InputSchema *jsonschema.Schema
	Annotations struct{ ReadOnlyHint, DestructiveHint bool }
	Execution   struct{ TaskSupport string }
	Meta        map[string]int `json:"_meta"`
}

func (c *client) listedTools() map[string]listedTool {
	c.t.Helper()
	byName := map[string]listedTool{}
	for _, tool := range decode[struct{ Tools []listedTool }](c.t, c.result("tools/list", nil)).Tools {
		byName[tool.Name] = tool
	}
	return byName
}

func TestAVariableThatTheHostDidNotExpandIsRefused(t *testing.T) {
	w := newWorld(t)
	for variable, value := range map[string]string{
		"DUCKHERD_DB_PATH": "${SHOP_DB}", "DUCKHERD_STATE_DIR": "$HOME/state", "DUCKHERD_SOCKET": "%TEMP%/x.sock",
		"MCP_DB_PATH": "${workspaceFolder}/shop.duckdb", "DUCKHERD_INIT_SQL": "${user_config.init}",
	} {
		host := *w
		host.env = append(w.env[:len(w.env):len(w.env)], variable+"="+value)
		output, code := host.run("mcp", "--read-write")
		equal(t, code, 2)
		contains(t, output, strings.Split(value, "/")[0], "the host did not expand")
	}
	left, err := os.ReadDir(w.dir)
	must(t, err)
	equal(t, len(left), 0)

	w.write("$money/q3$.csv", "n\n7\n")
	contains(t, w.mustRun("query", "--allow-dir", "$money", "--init-sql", "SET VARIABLE a = '${kept}'",
		"SELECT n, $a FROM '$money/q3$.csv'"), "7  ${kept}")
}

func TestWhatModelsAndHostsAddToArgumentsIsHarmless(t *testing.T) {
	w := newWorld(t)
	w.write("tools.yaml", `
tools:
  - name: find
    sql: SELECT $day, $text, $n
    params:
      - {name: day, type: date, default: 2024-02-29}
      - {name: text, type: string, default: all}
      - {name: n, type: integer, default: 5}
  - {name: stash, sql: CREATE OR REPLACE TABLE herd_scratch.t AS SELECT 1}
  - {name: peek, sql: "FROM herd_scratch.t -- never drop it"}
`)
	c := w.mcp("--tools", "tools.yaml", "--query-timeout", "30s")
	empty := object{
		"sql": "FROM range(3)", "params": "", "max_rows": 0, "timeout_ms": 0, "background": "",
		"wait_for_previous": true,
	}
	equal(t, c.table(c.Tool("execute_query", empty)).RowCount, 3)
	equal(t, string(c.table(c.Tool("find", object{"day": "", "text": "", "n": 0, "wait_for_previous": false})).Rows),
		`[["2024-02-29","",0]]`)
	c.object(c.Tool("list_databases", object{"wait_for_previous": true}))
	contains(t, c.queryErr(c.Tool("execute_query", object{"sql": "SELECT 1", "max_row": 0})).Error,
		`Did you mean "max_rows"`)
	for _, params := range []any{[]int{6, 7}, object{"1": 6, "2": 7}} {
		equal(t, string(c.table(c.Tool("execute_query", object{"sql": "SELECT ? * ?", "params": params})).Rows),
			"[[42]]")
	}
	for sql, rows := range map[string]string{"SELECT 1": "[[1]]", "SELECT $text": `[[""]]`} {
		equal(t, string(c.table(c.Tool("execute_query", object{"sql": sql, "params": object{"text": ""}})).Rows), rows)
	}
	c.Tool("execute_query", object{"sql": "SELECT sleep_ms(600000)", "timeout_ms": 0})
	equal(t, w.awaitCall("SELECT sleep_ms(600000)", task.Running).DeadlineMS, 30000)

	tools := c.listedTools()
	for name, tool := range tools {
		equal(t, tool.Meta["anthropic/maxResultSizeChars"] > 50000, true)
		for property, schema := range tool.InputSchema.Properties {
			if schema.Type == "" || schema.AnyOf != nil || (schema.Type == "array" && schema.Items.Type == "") {
				t.Errorf("%s of %s has no plain type", property, name)
			}
			if schema.Type == "object" && len(schema.Properties) == 0 {
				t.Errorf("%s of %s is an object with no properties, which Gemini's API refuses", property, name)
			}
		}
	}
	equal(t, *tools["execute_query"].InputSchema.Properties["max_rows"].Minimum, 0)
	equal(t, fmt.Sprint(tools["stash"].Annotations, tools["peek"].Annotations), "{false true} {true false}")
}

func TestAResultFitsAHostThatWouldCutItUnlessTheUserChoseTheCap(t *testing.T) {
	w := newWorld(t)
	for _, flags := range [][]string{nil, {"--max-chars", "50000"}} {
		c := w.bare(flags...)
		c.result("initialize", drive.Initialize("2025-06-18", "codex-mcp-client"))
		equal(t, c.table(c.sql("SELECT repeat('x', 100) FROM range(200)")).Truncated, flags == nil)
	}
}

func TestAShortWaitForApprovalLosesNothingToTheHostsMargin(t *testing.T) {
	c := newWorld(t).mcp("--db-path", "db.duckdb", "--read-write", "--approve", "writes", "--approve-timeout", "900ms")
	c.rows("SELECT 1")
	earliest := time.Now().Add(900 * time.Millisecond)
	c.stopped(c.sql("CREATE TABLE t (n INTEGER)"), "timeout", "rolled_back")
	equal(t, time.Now().Before(earliest), false)
}

// VS Code adds task:{} wherever a server allows it, and answers Stop with
// notifications/cancelled only while the request is open.
func TestStopInVSCodeStopsTheQuery(t *testing.T) {
	w := newWorld(t)
	for name, meta := range map[string]object{
		"Visual Studio Code - Insiders": {}, "A Fork": {"vscode.conversationId": "c1"},
	} {
		c := w.bare(sharedFile...)
		c.result("initialize", drive.Initialize("2025-11-25", name))
		equal(t, c.listedTools()["execute_query"].Execution.TaskSupport == "optional", name == "A Fork")
		send := func(sql string) drive.Call {
			return c.Send("tools/call",
				object{"name": "execute_query", "arguments": object{"sql": sql}, "task": object{}, "_meta": meta})
		}
		contains(t, c.queryErr(send("SELECT namme FROM (SELECT 1 AS name)")).Error, "namme", `"name"`)
		call := send("SELECT sleep_ms(600000)")
		equal(t, w.awaitCall("SELECT sleep_ms(600000)", task.Running).DeadlineMS, 60000)
		c.Cancel(call)
		w.awaitQuiet()
	}
}

func TestATaskReportsItsWholeErrorAndItsTTLFromItsCreation(t *testing.T) {
	c := newWorld(t).mcp()
	contains(t, c.awaitTask(c.startTask("SELECT namme FROM (SELECT 1 AS name)")).StatusMessage, "namme", `"name"`)

	ended := func(sql string, ttl int) (view struct {
		TaskID                   string
		TTL                      int64
		CreatedAt, LastUpdatedAt time.Time
	},
	) {
		c.result("tools/call",
			object{"name": "execute_query", "arguments": object{"sql": sql}, "task": object{"ttl": ttl}})
		for view.TTL == 0 || (view.TTL > time.Hour.Milliseconds()) { // that is the failed task's
			must(t, json.Unmarshal(c.notification("notifications/tasks/status"), &view))
		}
		return view
	}
	equal(t, ended("SELECT 1", 600000).TTL, 600000)
	slow := ended("SELECT sleep_ms(300)", 200)
	expires := slow.CreatedAt.Add(time.Duration(slow.TTL) * time.Millisecond)
	equal(t, expires.Sub(slow.LastUpdatedAt).Round(10*time.Millisecond), 100*time.Millisecond)
	eventually(t, "the task has expired", func() bool { return c.wait(c.aboutTask("get", slow.TaskID)).Error != nil })
	equal(t, time.Now().After(expires), true)
}

func TestToolsAreReloadedHoweverTheirFileChanges(t *testing.T) {
	w := newWorld(t)
	declare := func(dir, name string) { w.write(dir+"/tools.yaml", "tools: [{name: "+name+", sql: SELECT 1}]") }
	declare("v1", "first")
	symlink(t, "v1", w.path("current"))
	c := w.mcp(append([]string{"--tools", "current/tools.yaml"}, sharedFile...)...)
	expect := func(name string) {
		t.Helper()
		c.notification("notifications/tools/list_changed")
		contains(t, c.toolNames(), name)
	}

	declare("v2", "repointed")
	symlink(t, "v2", w.path("next"))
	must(t, os.Rename(w.path("next"), w.path("current")))
	expect("repointed")

	declare("v3", "replaced")
	must(t, os.RemoveAll(w.path("v2")))
	must(t, os.Rename(w.path("v3"), w.path("v2")))
	expect("replaced")

	w.mustRun("stop")
	declare("v2", "unwatched")
	expect("unwatched")
}

func TestAnEntryForMotherDucksServerWorksOrSaysWhatToChange(t *testing.T) {
	w := newWorld(t)
	quickStart := w.mcp("--db-path", ":memory:", "--read-write", "--allow-switch-databases", "--transport", "stdio")
	quickStart.expect("SELECT 1", "[[1]]")
	contains(t, quickStart.log(), "ATTACH")

	w.mustRun("query", "--standalone", "--db-path", "shop.duckdb", "--read-write", "CREATE TABLE t AS FROM range(5)")
	w.write("elsewhere/n.csv", "n\n7\n")
	w.env = append(w.env, "MCP_DB_PATH=shop.duckdb", "MCP_MAX_ROWS=2", "MCP_READ_WRITE=true")
	c := w.mcp("--read-only", "--home-dir", "elsewhere", "--motherduck-token", "secret")
	c.expect("FROM t", "[[0],[1]]")
	c.expect("FROM '~/n.csv'", "[[7]]")
	c.refuses("DROP TABLE t", "read-only")

	for flags, advice := range map[string]string{
		"mcp --transport http --port 9000": "serve --listen 127.0.0.1:9000", "mcp --saas-mode": "saas_mode=true",
		"mcp --read-only --read-write": "give one", "--db-path shop.duckdb": "duckherd mcp --db-path",
	} {
		output, code := w.run(strings.Fields(flags)...)
		equal(t, code, 2)
		contains(t, output, advice)
	}
}
