package test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/test/drive"
)

func TestShutdownAnswersEveryCallAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for trigger, pull := range map[string]func(*world, *client){
		"SIGTERM":      func(w *world, c *client) { w.signal(c.pid(), syscall.SIGTERM) },
		"SIGINT":       func(w *world, c *client) { w.signal(c.pid(), syscall.SIGINT) },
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
			for i, path := range left {
				left[i] = filepath.Base(path)
			}
			// The record of the write, and nothing of the daemon.
			equal(t, strings.Join(left, " "), "history ledger undo")
			equal(t, w.mustRun(append([]string{"query", "--format", "csv", "FROM t"}, database...)...), "n\n1\n")
		})
	}
}

func TestARunningQueryMayFinishInTheDrainButANewOneIsRefused(t *testing.T) {
	w := newWorld(t)
	server := w.serve("--db-path", "db.duckdb", "--read-write", "--drain", "1h")
	c := w.direct()
	w.fifo("rows.csv")
	const load = "CREATE TABLE t AS FROM read_csv('rows.csv', header = false, columns = {n: 'INTEGER'}, " +
		"auto_detect = false)"
	call := c.sql(load)
	w.awaitCall(load, task.Running)

	w.signal(server.pid(), syscall.SIGTERM)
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
	w.signal(c.pid(), syscall.SIGTERM)
	eventually(t, "the root drains", func() bool { return w.tree().State == "draining" })
	w.signal(c.pid(), syscall.SIGINT)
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

func TestAPipedCallIsNotRefusedForWaitingBehindASlowOne(t *testing.T) {
	eachTransport(t, func(t *testing.T, w *world, flags ...string) {
		c := w.bare(append(flags, "--drain", "1m", "--max-running", "1")...)
		slow, queued := c.sql("SELECT sleep_ms(400)"), c.sql("SELECT 7")
		must(t, c.process.Stdin.Close())
		c.table(slow)
		equal(t, string(c.table(queued).Rows), "[[7]]")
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

func TestAPrivateDaemonWaitsForASlowReaderOfItsLastAnswer(t *testing.T) {
	w := newWorld(t)
	cmd := w.command("mcp", "--max-chars", "0", "--drain", "1m")
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"execute_query","arguments":{"sql":"SELECT repeat('x', 500000)"}}}`)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	answer := bufio.NewReader(stdout)
	_, err = answer.Peek(1)
	must(t, err)
	eventually(t, "the daemon has stopped", func() bool { return w.tree().State == "stopping" && w.engine().PID == 0 })
	<-time.After(time.Second) // the slowness of the reader
	line, err := answer.ReadBytes('\n')
	must(t, errors.Join(err, cmd.Wait()))
	equal(t, json.Valid(line), true)
}

func TestASignalEndsADaemonThatIsStillOpeningAfterItsInput(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--drain", "1h", "--init-sql", "SELECT sleep_ms(600000)")
	must(t, c.process.Stdin.Close())
	w.tree()
	w.signal(c.pid(), syscall.SIGTERM)
	equal(t, c.exitCode(), 0)
}
