package test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/test/drive"
)

var sharedFile = []string{"--db-path", "db.duckdb", "--read-write"}

func eachStyle(t *testing.T, test func(t *testing.T, w *world, s style)) {
	t.Parallel()
	for _, s := range styles {
		t.Run(string(s), func(t *testing.T) { test(t, newWorld(t), s) })
	}
}

func TestACancelledTaskStopsAndItsWriteNeverCommits(t *testing.T) {
	eachStyle(t, func(t *testing.T, w *world, s style) {
		c := w.bare(sharedFile...).speak(s)
		c.wait(c.sql("SELECT 1"))
		w.mustRun("query", "--db-path", "db.duckdb", "--read-write", "CREATE TABLE t AS SELECT 1::BIGINT AS n")
		id := c.startTask("INSERT INTO t FROM range(90000000000)")
		eventually(t, "the task has progress", func() bool { return strings.Contains(c.task(id).StatusMessage, "%") })

		equal(t, c.wait(c.aboutTask("cancel", id)).Error, nil)
		equal(t, c.task(id).Status, "cancelled")
		w.awaitQuiet()
		w.mcp(sharedFile...).expect("FROM t", "[[1]]")
	})
}

func TestATaskCutOffByShutdownHasFailedAfterTheRestart(t *testing.T) {
	eachStyle(t, func(t *testing.T, w *world, s style) {
		flags := append([]string{"--standalone", "--drain", "10ms"}, sharedFile...)
		c := w.bare(flags...).speak(s)
		id := c.startTask(drive.Runaway)
		w.signal(c.pid(), syscall.SIGTERM)
		equal(t, c.exitCode(), 0)

		task := w.bare(flags...).speak(s).task(id)
		equal(t, task.Status, "failed")
		equal(t, strings.HasPrefix(task.StatusMessage, "server_shutdown"), true)
	})
}

func TestEveryHandleSurvivesKillsAtRandomMoments(t *testing.T) {
	eachStyle(t, func(t *testing.T, w *world, s style) {
		random := rand.New(rand.NewPCG(4, uint64(s[6])))
		flags := append([]string{"--standalone"}, sharedFile...)
		w.mustRun(append([]string{"query", "CREATE TABLE t (n INTEGER)"}, flags...)...)
		rowOf, seen := map[string]int{}, map[string]string{}
		for round := range 5 {
			c := w.bare(flags...).speak(s)
			c.awaitTask(c.startTask("SELECT 1"))
			for n := range 4 + random.IntN(8) {
				id := c.startTask(fmt.Sprintf("INSERT INTO t SELECT %d WHERE sleep_ms(%d) IS NULL", 100*round+n,
					random.IntN(8)))
				rowOf[id] = 100*round + n
			}
			for id := range rowOf {
				if status := c.task(id).Status; seen[id] != "" {
					equal(t, status, seen[id])
				} else if status != "working" {
					seen[id] = status
				}
			}
			id := c.startTask(fmt.Sprintf("INSERT INTO t VALUES (%d)", 100*round+99))
			rowOf[id] = 100*round + 99
			<-time.After(time.Duration(random.IntN(4000)) * time.Microsecond)
			w.kill(c.pid())
		}

		c := w.mcp(flags...)
		for id, n := range rowOf {
			task, rows := c.task(id), c.rows(fmt.Sprintf("SELECT count(*) FROM t WHERE n = %d", n))
			equal(t, task.Status, cmp.Or(seen[id], task.Status))
			if task.Status == "completed" {
				equal(t, rows, "[[1]]")
				continue
			}
			err := c.failure(c.Send("tasks/result", object{"taskId": id}))
			equal(t, err.Data.Reason, "server_restart")
			if err.Data.Outcome != "unknown" || rows != "[[1]]" {
				equal(t, rows, "[[0]]")
			}
		}
	})
}

func TestATaskReadsCorrectlyInEveryStyle(t *testing.T) {
	w := newWorld(t)
	clients := map[style]*client{}
	for _, s := range styles {
		clients[s] = w.bare(sharedFile...).speak(s)
	}
	for _, maker := range clients {
		good, bad := maker.startTask("SELECT 42"), maker.startTask("FROM nowhere")
		late := viewIn(maker.wait(maker.sendTask(object{"sql": drive.Runaway, "timeout_ms": 50})).Result).TaskID

		c := clients[older]
		contains(t, string(c.awaitTask(good).Result), `"rows":[[42]]`)
		contains(t, string(c.awaitTask(bad).Error), "nowhere")
		contains(t, string(c.awaitTask(late).Error), `"reason":"timeout"`)
		contains(t, string(c.object(c.aboutTask("cancel", good))), `"status":"completed","outcome":"committed"`)

		c = clients[legacy]
		contains(t, string(c.result("tasks/result", object{"taskId": good})), `"rows":[[42]]`,
			`"io.modelcontextprotocol/related-task":{"taskId":"`+good)
		equal(t, c.task(bad).Status, "failed")
		contains(t, c.queryErr(c.Send("tasks/result", object{"taskId": bad})).Error, "nowhere")
		c.stopped(c.Send("tasks/result", object{"taskId": late}), "timeout", "rolled_back")
		equal(t, c.failure(c.aboutTask("cancel", good)).Code, -32602)

		c = clients[extension]
		contains(t, string(c.task(good).Result), `"rows":[[42]]`)
		equal(t, c.task(bad).Status, "completed")
		contains(t, string(c.task(bad).Result), `"isError":true`)
		equal(t, c.task(late).Status, "failed")
		contains(t, string(c.task(late).Error), `"code":-32603`)
		c.result("tasks/cancel", object{"taskId": good})
		c.result("tasks/update", object{"taskId": good, "inputResponses": object{}})
		equal(t, c.task(good).Status, "completed")
	}
	equal(t, clients[legacy].failure(clients[legacy].aboutTask("get", "none")).Code, -32602)
	equal(t, clients[extension].failure(clients[extension].aboutTask("cancel", "none")).Code, -32602)
	contains(t, clients[older].queryErr(clients[older].aboutTask("get", "none")).Error, "no such task")
}

func TestASlowCallBecomesATaskWithoutStartingAgain(t *testing.T) {
	w := newWorld(t)
	patient := w.bare(append([]string{"--task-after", "1h"}, sharedFile...)...).speak(extension)
	patient.rows("CREATE SEQUENCE runs")
	journals, _ := filepath.Glob(filepath.Join(w.stateDir(), "*", "journal*"))
	equal(t, len(journals), 0)

	c := w.bare(append([]string{"--task-after", "50ms"}, sharedFile...)...).speak(extension)
	w.fifo("gate.csv")
	answer := c.wait(c.sqlOrHandle("CREATE TABLE t AS SELECT nextval('runs') AS run; " +
		"SELECT (FROM t), * FROM read_csv('gate.csv', header = false, columns = {n: 'INTEGER'}, auto_detect = false)"))
	contains(t, string(answer.Result), `"resultType":"task"`)
	id := viewIn(answer.Result).TaskID

	listen := c.Send("subscriptions/listen", object{"notifications": object{"taskIds": []string{id, "unknown"}}})
	contains(t, string(c.notification("notifications/subscriptions/acknowledged")), `"taskIds":["`+id+`"]`,
		fmt.Sprintf(`subscriptionId":%d`, listen.ID))
	w.write("gate.csv", "9\n")
	contains(t, string(c.notification("notifications/tasks")), `"status":"completed"`, `"rows":[[1,9]]`)

	must(t, c.process.Stdin.Close())
	contains(t, string(c.wait(listen).Result), `"resultType":"complete"`)
	contains(t, string(c.notification("notifications/cancelled")), fmt.Sprint(listen.ID))
}

func TestLegacyTasksArePagedAnnouncedAndAwaited(t *testing.T) {
	c := newWorld(t).mcp()
	slow := viewIn(c.result("tools/call", object{
		"name": "execute_query", "arguments": object{"sql": drive.Runaway}, "task": object{"ttl": 60000},
		"_meta": object{"progressToken": 7},
	})).TaskID
	contains(t, string(c.notification("notifications/progress")), `"progressToken":7`, slow)
	contains(t, string(c.result("tasks/get", object{"taskId": slow})), `"ttl":60000`)

	withdrawn, waiting := c.Send("tasks/result", object{"taskId": slow}), c.Send("tasks/result", object{"taskId": slow})
	c.Cancel(withdrawn)
	equal(t, c.task(slow).Status, "working")
	equal(t, viewIn(c.result("tasks/cancel", object{"taskId": slow})).Status, "cancelled")
	c.stopped(waiting, "cancelled", "rolled_back")
	contains(t, string(c.notification("notifications/tasks/status")), slow, `"status":"cancelled"`)
	equal(t, len(withdrawn.Line), 0)

	wrong := viewIn(c.wait(c.sendTask(object{"sequel": "SELECT 1"})).Result).TaskID
	contains(t, c.queryErr(c.Send("tasks/result", object{"taskId": wrong})).Error, "sequel")
	equal(t, c.failure(c.Send("tools/call", object{"name": "list_tables", "task": object{}})).Code, -32601)

	made := map[string]bool{slow: true, wrong: true}
	for range 110 {
		made[c.startTask("SELECT 1")] = true
	}
	pages := 0
	for params := (object{}); ; pages++ {
		page := decode[struct {
			Tasks      []view
			NextCursor string
		}](t, c.result("tasks/list", params))
		for _, task := range page.Tasks {
			equal(t, made[task.TaskID], true)
			delete(made, task.TaskID)
		}
		params["cursor"] = page.NextCursor
		if page.NextCursor == "" {
			break
		}
	}
	equal(t, len(made), 0)
	equal(t, pages, 1)
	equal(t, c.failure(c.Send("tasks/list", object{"cursor": "no such cursor"})).Code, -32602)
}

func TestAnEndedTaskExpiresButARunningOneDoesNot(t *testing.T) {
	c := newWorld(t).mcp("--task-ttl", "100ms")
	running, ended := c.startTask("SELECT sleep_ms(600000)"), c.startTask("SELECT 1")
	eventually(t, "the ended task expires", func() bool { return c.wait(c.aboutTask("get", ended)).Error != nil })
	equal(t, c.task(running).Status, "working")
}

func TestADamagedJournalIsSetAsideAndReported(t *testing.T) {
	w := newWorld(t)
	flags := append([]string{"--standalone"}, sharedFile...)
	c := w.mcp(flags...)
	c.awaitTask(c.startTask("SELECT 1"))
	w.mustRun("stop")
	journals, _ := filepath.Glob(filepath.Join(w.stateDir(), "*", "journal.db"))
	rubbish := strings.Repeat("rubbish ", 9000)
	must(t, os.WriteFile(only(t, journals), []byte(rubbish), 0o600))

	c = w.mcp(flags...)
	equal(t, c.awaitTask(c.startTask("SELECT 1")).Status, "completed")
	aside, _ := filepath.Glob(journals[0] + ".damaged-*")
	kept, err := os.ReadFile(only(t, aside))
	must(t, err)
	equal(t, string(kept), rubbish)
	eventually(t, "the log names it", func() bool { return strings.Contains(c.log(), aside[0]) })
}

func TestAPlainCallIsNoTaskToAClient(t *testing.T) {
	w := newWorld(t)
	c := w.mcp()
	const sleep = "SELECT sleep_ms(600000)"
	c.sql(sleep)
	id := string(w.awaitCall(sleep, task.Running).ID)
	for _, verb := range []string{"get", "result", "cancel"} {
		equal(t, c.failure(c.aboutTask(verb, id)).Code, -32602)
	}
	contains(t, c.queryErr(c.Tool("cancel_task", object{"task_id": id})).Error, "no such task")
	w.awaitCall(sleep, task.Running)
}
