package test

import (
	"testing"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/test/drive"
)

func TestTheDaemonIsKilledUnderConnectedClients(t *testing.T) {
	w := newWorld(t)
	c, idle := w.bare(sharedFile...), w.mcp(sharedFile...)
	initialize := drive.Initialize("2025-11-25", "survivor")
	initialize["_meta"] = object{"duckherd/timeoutMs": 700000}
	c.result("initialize", initialize)
	c.style = legacy
	c.rows("CREATE TABLE t (n HUGEINT)")
	id := c.startTask("SELECT sleep_ms(600000)")
	result, write := c.Send("tasks/result", object{"taskId": id}), c.sql("INSERT INTO t "+drive.Runaway)
	const script = "INSERT INTO t VALUES (1); COMMIT; CREATE TABLE herd_scratch.s (n INT); COPY t TO 'past.csv'; " +
		"SELECT sleep_ms(600000)"
	partial := c.sql(script)
	eventually(t, "the script is past its commit", func() bool { return w.exists("past.csv") })
	w.awaitCall(script, task.Running)
	c.result("ping", nil) // behind the news of that commit

	w.kill(w.daemon().PID)
	c.stopped(write, "server_restart", "rolled_back")
	c.stopped(partial, "server_restart", "partly_committed")
	c.stopped(result, "server_restart", "rolled_back")
	c.expect("FROM t", "[[1]]")
	idle.expect("FROM t", "[[1]]")

	c.sql("SELECT sleep_ms(600000)")
	resumed := w.awaitCall("SELECT sleep_ms(600000)", task.Running)
	equal(t, resumed.Client, "survivor")
	equal(t, resumed.DeadlineMS, 700000)
}

func TestTheNextDaemonKeepsTheSandboxAndTheCeiling(t *testing.T) {
	w := newWorld(t)
	w.mustRun("query", "--standalone", "--read-write", "--db-path", "db.duckdb", "CREATE TABLE t AS SELECT 1")
	w.write("../outside.csv", "n\n1\n")
	server := w.serve("--db-path", "db.duckdb", "--allow-dir", ".")
	c := w.mcp(sharedFile...)
	w.kill(server.pid())
	c.result("ping", nil)
	c.refuses("FROM read_csv('"+w.root+"/outside.csv')", "--allow-dir")
	c.refuses("DELETE FROM t", "--read-write")
	c.expect("FROM t", "[[1]]")
}

func TestAFrozenDaemonIsGivenUpOnAndCommitsNothingAfterwards(t *testing.T) {
	needUnix(t, "way to shut a socket and keep its input")
	w := newWorld(t)
	c := w.mcp(sharedFile...)
	c.rows("CREATE TABLE t (n INTEGER)")
	thaw := w.freeze(w.daemon().PID)
	defer thaw()
	c.stopped(c.sql("INSERT INTO t VALUES (1)"), "server_restart", "rolled_back")
	thaw()
	eventually(t, "the daemon has dropped the client", func() bool { return w.daemon().Clients == 0 })
	w.awaitQuiet()
	c.expect("FROM t", "[]")
}

func TestAShellQueryGivesUpOnAFrozenDaemon(t *testing.T) {
	w := newWorld(t)
	w.mcp(sharedFile...).rows("SELECT 1")
	const sleep = "SELECT sleep_ms(600000)"
	shell, daemon := w.start(w.command("query", "--db-path", "db.duckdb", sleep)), w.daemon().PID
	w.awaitCall(sleep, task.Running)
	defer w.freeze(daemon)()
	equal(t, shell.exitCode(), 1)
	contains(t, shell.log(), "server_restart", "No table was changed")
}

func TestTheNextServeSetsANewCeiling(t *testing.T) {
	w := newWorld(t)
	w.mustRun("query", "--standalone", "--read-write", "--db-path", "db.duckdb", "CREATE TABLE t AS FROM range(10)")
	w.serve("--db-path", "db.duckdb", "--max-rows", "2")
	c := w.mcp(sharedFile...)
	c.refuses("DELETE FROM t", "--read-write")
	w.mustRun("stop")
	w.serve(sharedFile...)
	c.result("ping", nil)
	equal(t, c.table(c.sql("INSERT INTO t VALUES (10); FROM t")).RowCount, 11)
}

func TestTheNextDaemonRunsInitSQLInTheDirectoryOfWhoeverGaveIt(t *testing.T) {
	w := newWorld(t)
	here, there := w.in("here"), w.in("there")
	here.write("place.csv", "place\nhere\n")
	there.write("place.csv", "place\nthere\n")
	flags := []string{"--read-write", "--db-path", w.path("db.duckdb")}
	here.mcp(append(flags, "--init-sql", "CREATE TABLE herd_scratch.s AS FROM 'place.csv'")...).rows("SELECT 1")
	other := there.mcp(flags...)
	w.kill(w.daemon().PID)
	other.result("ping", nil)
	other.expect("FROM herd_scratch.s", `[["here"]]`)
}

func TestACallThatADyingEngineNeverReadIsNotBlamed(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(append([]string{"--release-after", "0"}, sharedFile...)...)
	for range 5 {
		c.rows("SELECT 1")
		must(t, kill(w.engine().PID))
		c.expect("SELECT 2", "[[2]]")
	}
}
