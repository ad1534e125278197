package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/test/drive"
)

func TestAnInterruptStopsOrdinaryQueriesWithoutARecycle(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--read-write", "--interrupt-grace", "1m")
	for _, query := range drive.Interruptible {
		if query.Setup != "" {
			c.rows(query.Setup)
		}
		call := c.sql(query.SQL)
		if query.Name == "sleep" {
			w.awaitCall(query.SQL, task.Running)
		} else {
			w.awaitBusy(query.SQL)
		}
		c.Cancel(call)
		w.awaitQuiet()
		c.expect("SELECT 1", "[[1]]")
	}
	equal(t, w.engine().Generation, 1)
	c.expect("SELECT (SELECT count(*) FROM sink), count(*) FROM duckdb_tables() WHERE table_name = 'endless'",
		"[[0,0]]")
	equal(t, w.exists("endless.parquet"), false)
	eventually(t, "the log has the cancels", func() bool {
		return strings.Count(c.log(), "reason=cancelled outcome=rolled_back") == len(drive.Interruptible)
	})
}

// bystanders keeps a reader and a writer busy until the returned check is made.
func bystanders(w *world, flags ...string) (check func()) {
	reader, writer := w.mcp(flags...), w.mcp(append(flags, "--read-write")...)
	writer.rows("CREATE TABLE kept AS SELECT 7 AS n; CREATE TABLE beside (n INTEGER)")
	// Each waits at a pipe, so it is certain to be running when the engine dies.
	const gated = "(SELECT count(*) FROM read_csv('gate%d.csv', header = false, columns = {line: 'VARCHAR'}, " +
		"auto_detect = false))"
	for n := range 2 {
		w.fifo(fmt.Sprintf("gate%d.csv", n))
	}
	readSQL, writeSQL := "SELECT n * "+fmt.Sprintf(gated, 0)+" FROM kept",
		"INSERT INTO beside VALUES (1); INSERT INTO beside SELECT 1 + "+fmt.Sprintf(gated, 1)
	read, write := reader.sql(readSQL), writer.sql(writeSQL)
	w.awaitCall(readSQL, task.Running)
	w.awaitCall(writeSQL, task.Running)
	// The engine that is running keeps waiting at the pipes; the next finds files.
	openGates := func() {
		for n := range 2 {
			// Returns once DuckDB has opened it.
			pipe, err := os.OpenFile(w.path(fmt.Sprintf("gate%d.csv", n)), os.O_WRONLY, 0)
			must(w.t, err)
			w.t.Cleanup(func() { _ = pipe.Close() })
			w.write("gate.new", "open\n")
			must(w.t, os.Rename(w.path("gate.new"), w.path(fmt.Sprintf("gate%d.csv", n))))
		}
	}
	openGates()
	return func() {
		w.t.Helper()
		equal(w.t, string(reader.table(read).Rows), "[[7]]")
		writer.table(write)
		writer.expect("SELECT list(n ORDER BY n), (FROM kept) FROM beside", "[[[1,2],7]]")
	}
}

func TestAQueryThatIgnoresTheInterruptIsKilledAndBystandersRunAgain(t *testing.T) {
	t.Parallel()
	for _, query := range drive.Deaf {
		t.Run(query.Name, func(t *testing.T) {
			w := newWorld(t)
			flags := []string{
				"--db-path", "db.duckdb", "--recycle-wait", "100ms", "--interrupt-grace", "100ms", "--threads", "4",
				"--release-after", "0",
			}
			c := w.mcp(append(flags, "--read-write")...)
			w.fifo("silent.fifo")
			if query.Setup != "" {
				c.rows(query.Setup)
			}
			check := bystanders(w, flags...)
			before := w.engine().PID

			// A cancel may land before the query has reached the part that ignores it.
			eventually(t, "the query gets the engine killed", func() bool {
				call := c.sql(query.SQL)
				if query.Name == "blocked read" {
					pipe, err := os.OpenFile(w.path("silent.fifo"), os.O_WRONLY, 0)
					must(t, err)
					defer pipe.Close()
				} else {
					w.awaitBusy(query.SQL)
				}
				id := w.awaitCall(query.SQL, task.Running).ID
				contains(t, w.mustRun("cancel", string(id)), "cancelled")
				c.stopped(call, "cancelled", "rolled_back")
				eventually(t, "its slot is free", func() bool {
					return !slices.ContainsFunc(child(w.tree(), "tasks").Children, func(n task.Node) bool {
						return n.ID == id
					})
				})
				return w.engine().PID != before
			})
			check()
			equal(t, alive(before), false)
			contains(t, w.engine().LastExit, "ignored its interrupt")
		})
	}
}

func TestAStuckQueryIsAnsweredAtItsDeadline(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--interrupt-grace", "1h")
	c.rows("SELECT 1")
	// The deadline may come before the query has reached the part that ignores it.
	eventually(t, "the query outlives its answer", func() bool {
		c.stopped(c.sqlWithin(drive.Stuck, 1500), "timeout", "rolled_back")
		c.expect("SELECT 1", "[[1]]")
		return slices.ContainsFunc(child(w.tree(), "tasks").Children, func(n task.Node) bool {
			return n.SQL == drive.Stuck && n.State == string(task.Interrupting)
		})
	})
}

func TestOnlyTheCulpritOfADeadEngineIsBlamed(t *testing.T) {
	t.Parallel()
	for reason, sql := range map[string]string{"engine_crashed": drive.Crash, "memory_limit": drive.Hog} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t)
			flags := []string{"--db-path", "db.duckdb", "--memory-limit", "200MB", "--threads", "4"}
			c := w.mcp(append(flags, "--read-write")...)
			check := bystanders(w, flags...)
			c.stopped(c.sql(sql), reason, "rolled_back")
			check()
		})
	}
}

func TestWhatCannotRunAgainIsToldSo(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--read-write", "--recycle-wait", "0", "--interrupt-grace", "50ms")
	c.rows("CREATE TABLE t (n INTEGER)")
	script := c.sql("INSERT INTO t VALUES (1); COMMIT; INSERT INTO t VALUES (2); SELECT sleep_ms(600000)")
	copying := c.sql("COPY (SELECT 1) TO 'first.csv'; SELECT sleep_ms(600000)")
	eventually(t, "both are past the point of no return", func() bool {
		return w.exists("first.csv") && c.rows("FROM t") == "[[1]]"
	})

	stuck := c.sql(drive.Stuck)
	w.awaitCall(drive.Stuck, task.Running)
	w.freeze(w.engine().PID) // so it is stuck wherever it has got to
	c.Cancel(stuck)
	equal(t, c.stopped(script, "engine_recycled", "partly_committed").Data.Statements, 2)
	c.stopped(copying, "engine_recycled", "rolled_back")
	c.expect("FROM t", "[[1]]")
}

func TestTheInstanceSurvivesARecycle(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--read-write", "--init-sql",
		"CREATE SCHEMA app; CREATE TABLE app.runs AS SELECT 1 AS n; USE app; SET TimeZone = 'Asia/Tokyo'; "+
			"SET threads = 1; SET VARIABLE answer = 42")
	for _, sql := range []string{
		"CREATE TABLE herd_scratch.s AS SELECT 2",
		"ATTACH 'side.duckdb'; CREATE TABLE side.t AS SELECT 3",
		"ATTACH ':memory:' AS extra; CREATE TABLE extra.t AS SELECT 4",
		"ATTACH 'dropped.duckdb'", "DETACH dropped", "ATTACH 'deleted.duckdb'",
		"ATTACH ':memory:' AS small (COMPRESS); CREATE TABLE small.t AS SELECT 5", "ATTACH 'replaced.duckdb'",
		"SET VARIABLE who = 'alice'; CREATE SECRET web (TYPE http, HTTP_PROXY_USERNAME getvariable('who'))",
	} {
		c.rows(sql)
	}
	c.refuses("ATTACH OR REPLACE 'other.duckdb' AS replaced; SELECT error('no')", "stays detached: replaced")
	c.refuses("ATTACH 'undone.duckdb'; SELECT error('no')", "no")
	must(t, os.Remove(w.path("deleted.duckdb")))
	c.stopped(c.sql(drive.Crash), "engine_crashed", "rolled_back")

	after := c.table(c.sql(`SELECT (SELECT count(*) FROM runs), (FROM herd_scratch.s), (FROM side.t), (FROM extra.t), (FROM small.t),
		(SELECT name FROM duckdb_secrets() WHERE secret_string LIKE '%=alice%'),
		getvariable('answer'), current_setting('threads'), TIMESTAMPTZ '2020-01-01 00:00:00+00',
		(SELECT count(*) FROM duckdb_databases() WHERE database_name IN ('dropped', 'undone', 'deleted', 'replaced'))`))
	equal(t, string(after.Rows), `[[1,2,3,4,5,"web",42,1,"2020-01-01 09:00:00+09",0]]`)
	contains(t, after.Warning, "could not repeat", "deleted.duckdb")
}

func TestAnEngineThatCannotStartGivesItsRealError(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--standalone", "--db-path", "later.duckdb")
	c.refuses("SELECT 1", "later.duckdb", "does not exist", "--read-write")
	equal(t, w.exists("later.duckdb"), false)
	w.mustRun("query", "--standalone", "--read-write", "--db-path", "later.duckdb", "CREATE TABLE t AS SELECT 8")
	c.expect("FROM t", "[[8]]")
}

func TestAnInvalidatedDatabaseIsRecycled(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--read-write", "--db-path", "db.duckdb", "--release-after", "0", "--init-sql",
		"SET debug_checkpoint_abort = 'before_header'")
	c.rows("CREATE TABLE t AS SELECT 5")
	c.refuses("CHECKPOINT", "Checkpoint")
	c.expect("FROM t", "[[5]]")
	contains(t, w.engine().LastExit, "invalidated")
}

func TestAFrozenEngineIsReplaced(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--interrupt-grace", "50ms", "--recycle-wait", "50ms")
	c.rows("CREATE TABLE t AS SELECT 5")
	w.freeze(w.engine().PID)
	c.stopped(c.sqlWithin(drive.Runaway, 500), "timeout", "rolled_back")
	c.expect("FROM t", "[[5]]")
}
