package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/test/drive"
)

func TestShutdownAnswersEveryCallAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for trigger, pull := range map[string]func(*world, *client){
		"SIGTERM":      func(w *world, c *client) { must(w.t, syscall.Kill(c.pid(), syscall.SIGTERM)) },
		"SIGINT":       func(w *world, c *client) { must(w.t, syscall.Kill(c.pid(), syscall.SIGINT)) },
		"end of input": func(w *world, c *client) { must(w.t, c.process.Stdin.Close()) },
		"stop":         func(w *world, _ *client) { w.mustRun("stop") },
	} {
		t.Run(trigger, func(t *testing.T) {
			w := newWorld(t)
			database := []string{"--standalone", "--db-path", "db.duckdb", "--read-write"}
			c := w.mcp(append(database, "--max-running", "2", "--drain", "200ms")...)
			c.rows("CREATE TABLE t AS SELECT 1::HUGEINT AS n")
			stuck := c.sql(drive.Stuck)
			w.awaitBusy(drive.Stuck)
			running, queued := c.sql("INSERT INTO t "+drive.Runaway), c.sql("INSERT INTO t VALUES (2)")
			w.awaitCall("INSERT INTO t VALUES (2)", task.Queued)
			engine := w.engine().PID

			pull(w, c)
			for _, call := range []drive.Call{queued, running, stuck} {
				c.stopped(call, "server_shutdown", "rolled_back")
			}
			equal(t, c.exitCode(), 0)
			equal(t, alive(engine), false)
			left, _ := filepath.Glob(filepath.Join(w.stateDir(), "*", "*"))
			equal(t, len(left), 0)
			equal(t, w.mustRun(append([]string{"query", "--format", "csv", "FROM t"}, database...)...), "n\n1\n")
		})
	}
}

func TestARunningQueryMayFinishInTheDrainButANewOneIsRefused(t *testing.T) {
	w := newWorld(t)
	server := w.serve("--db-path", "db.duckdb", "--read-write", "--drain", "1h")
	c := w.direct()
	must(t, syscall.Mkfifo(w.path("rows.csv"), 0o600))
	const load = "CREATE TABLE t AS FROM read_csv('rows.csv', header = false, columns = {n: 'INTEGER'}, auto_detect = false)"
	call := c.sql(load)
	w.awaitCall(load, task.Running)

	must(t, syscall.Kill(server.pid(), syscall.SIGTERM))
	eventually(t, "the root drains", func() bool { return w.tree().State == "draining" })
	c.stopped(c.sql("SELECT 1"), "server_shutdown", "rolled_back")
	w.write("rows.csv", "1\n2\n")
	equal(t, string(c.table(call).Rows), "[[2]]")
	equal(t, server.exitCode(), 0)
	equal(t, w.mustRun("query", "--db-path", "db.duckdb", "--format", "csv", "SELECT sum(n) n FROM t"), "n\n3\n")
}

func TestASecondSignalSkipsTheWait(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--drain", "1h", "--interrupt-grace", "1h")
	call := c.sql(drive.Stuck)
	w.awaitBusy(drive.Stuck)
	must(t, syscall.Kill(c.pid(), syscall.SIGTERM))
	eventually(t, "the root drains", func() bool { return w.tree().State == "draining" })
	must(t, syscall.Kill(c.pid(), syscall.SIGINT))
	c.stopped(call, "server_shutdown", "rolled_back")
	equal(t, c.exitCode(), 0)
}

func TestCallsPipedInAreAnsweredBeforeTheEndOfInput(t *testing.T) {
	eachTransport(t, func(t *testing.T, w *world, flags ...string) {
		c := w.bare(append(flags, "--drain", "1m")...)
		calls := make([]drive.Call, 30)
		for n := range calls {
			calls[n] = c.sql(fmt.Sprint("SELECT ", n))
		}
		must(t, c.process.Stdin.Close())
		for n, call := range calls {
			equal(t, string(c.table(call).Rows), fmt.Sprintf("[[%d]]", n))
		}
		equal(t, c.exitCode(), 0)
	})
}

func TestTheEndOfInputStopsARunawayOnASharedDaemonToo(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--db-path", "db.duckdb", "--read-write", "--drain", "100ms")
	call := c.sql(drive.Runaway)
	must(t, c.process.Stdin.Close())
	c.stopped(call, "server_shutdown", "rolled_back")
	equal(t, c.exitCode(), 0)
	w.awaitQuiet()
}

func TestAKilledDaemonLeavesNoEngineAndLosesNothingAcknowledged(t *testing.T) {
	w := newWorld(t)
	database := []string{"--standalone", "--db-path", "db.duckdb", "--read-write"}
	c := w.mcp(database...)
	c.rows("CREATE TABLE t (n HUGEINT)")
	c.sql("INSERT INTO t SELECT -1 FROM range(90000000000)")
	c.sql(drive.Stuck)
	for n := range 20 {
		c.rows(fmt.Sprintf("INSERT INTO t VALUES (%d)", n))
	}
	engine := w.engine().PID
	w.kill(c.pid())
	eventually(t, "the engine has gone", func() bool { return !alive(engine) })
	equal(t, lockedByOthers(t, w.path("db.duckdb")), false)

	w.mcp(database...).expect("SELECT count(*), sum(n) FROM t", "[[20,190]]")
	eventually(t, "the dead daemon's folder is swept", func() bool {
		private, _ := filepath.Glob(filepath.Join(w.stateDir(), "private*"))
		return len(private) == 1
	})
}

func TestAdmissionQueuesAndThenRefuses(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--max-running", "1", "--max-queued", "2")
	c.rows("CREATE TABLE t (n INTEGER)")
	const sleep = "SELECT sleep_ms(600000)"
	running := c.sql(sleep)
	w.awaitCall(sleep, task.Running)
	c.stopped(c.sqlWithin("INSERT INTO t VALUES (1)", 20), "timeout", "rolled_back")
	eventually(t, "the late call has left the queue", func() bool { return len(child(w.tree(), "tasks").Children) == 1 })

	cancelled, patient := c.sql("INSERT INTO t VALUES (2)"), c.sql("INSERT INTO t VALUES (3)")
	c.stopped(c.sql("SELECT 1"), "overloaded", "rolled_back")
	c.Cancel(cancelled)
	c.Cancel(running)
	c.table(patient)
	c.expect("FROM t", "[[3]]")
}

func TestTasksTakeOnlyHalfTheSlots(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--max-running", "4")
	c.rows("CREATE TABLE t (n INTEGER)")
	first := c.startTask("SELECT sleep_ms(600000)")
	c.startTask("SELECT sleep_ms(600000)")
	cancelled, patient := c.startTask("INSERT INTO t VALUES (1)"), c.startTask("INSERT INTO t VALUES (2)")
	c.expect("FROM t", "[]")
	contains(t, c.task(cancelled).StatusMessage, "queued")

	c.wait(c.aboutTask("cancel", cancelled))
	c.wait(c.aboutTask("cancel", first))
	equal(t, c.awaitTask(patient).Status, "completed")
	c.expect("FROM t", "[[2]]")
}

func TestAClientThatStopsReadingDelaysNobodyAndIsDropped(t *testing.T) {
	w := newWorld(t)
	w.serve("--max-chars", "0", "--max-running", "2")
	deaf := w.socket()
	const big = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"execute_query","arguments":{"sql":"SELECT repeat('x', 1000000)"}}}` + "\n"
	var requests strings.Builder
	for id := range 100 {
		fmt.Fprintf(&requests, big, id)
	}
	_, err := deaf.Write([]byte(requests.String()))
	must(t, err)

	c := w.direct()
	c.expect("SELECT 1", "[[1]]")
	eventually(t, "the client that does not read is dropped", func() bool { return w.daemon().Clients == 1 })
	c.expect("SELECT 1", "[[1]]")
}
