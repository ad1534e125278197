package test

import (
	"os"
	"testing"
)

func TestLendGivesAnotherProgramTheFileUntilItEnds(t *testing.T) {
	needUnix(t, "/bin/sh")
	w := newWorld(t)
	c := w.mcp(append([]string{"--release-after", "0"}, sharedFile...)...)
	c.rows("CREATE TABLE t AS SELECT 1 AS n")
	other := append([]string{binary, "query", "--standalone"}, sharedFile...)
	w.mustRun(append(append([]string{"lend", "--"}, other...), "INSERT INTO t VALUES (2)")...)
	c.expect("FROM t", "[[1],[2]]")

	_, code := w.run("lend", "--db-path", "db.duckdb", "--", "/bin/sh", "-c", "exit 7")
	equal(t, code, 7)
	output, code := w.run("lend", "--", "no-such-program")
	contains(t, output, "no-such-program")
	equal(t, code, 1)
}

func TestALoanWaitsForWorkUnderWayAndCallsWaitForTheLoan(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(sharedFile...)
	c.rows("CREATE TABLE t (n INTEGER)")
	s, g := c.session(), w.gate("gate")
	s.do("BEGIN; INSERT INTO t VALUES (1)")
	read := c.sql(g.query())
	g.await(g.query())

	lend := w.start(w.command("lend", "--json"))
	eventually(t, "it says what it waits for", func() bool { return lend.log() != "" })
	g.open()
	equal(t, string(c.table(read).Rows), "[[7]]")
	s.do("COMMIT")
	contains(t, string(<-lend.Other), `"lent":true`)
	equal(t, lockedByOthers(t, w.path("db.duckdb")), false)
	equal(t, w.engine().State, "lent")
	s.lost("lent to another program")
	contains(t, c.stopped(c.sqlWithin("FROM t", 100), "timeout", "rolled_back").Message, "duckherd lend")

	w.kill(w.daemon().PID)
	c.result("tools/list", nil)
	eventually(t, "the next daemon has lent it too", func() bool { return w.engine().State == "lent" })
	waiting := c.sql("FROM t")
	must(t, lend.process.Cmd.Process.Signal(os.Interrupt))
	equal(t, lend.exitCode(), 0)
	equal(t, string(c.table(waiting).Rows), "[[1]]")
}

func TestABareUndoStopsAtALoanOfWhichNoCopyIsKept(t *testing.T) {
	needUnix(t, "/bin/sh")
	for _, daemon := range []string{"running", "stopped"} {
		t.Run(daemon, func(t *testing.T) {
			w := newWorld(t)
			query := append([]string{"query", "--format", "json", "--branch-limit", "0"}, sharedFile...)
			w.mustRun(append(query, "CREATE TABLE t (n INTEGER)")...)
			older := decode[struct{ ChangeID string }](t,
				[]byte(w.mustRun(append(query, "INSERT INTO t VALUES (1)")...)))
			if daemon == "stopped" {
				w.mustRun("stop")
			}
			w.mustRun("lend", "--db-path", "db.duckdb", "--branch-limit", "0", "--", "/bin/sh", "-c", "true")
			contains(t, w.mustRun("history", "--db-path", "db.duckdb", "--writes"), "duckherd lend",
				"db.duckdb (cannot be undone)")

			output, code := w.run("undo", "--db-path", "db.duckdb", "--yes")
			equal(t, code, 1)
			contains(t, output, "cannot be undone", "lent to sh")
			w.mustRun("undo", "--db-path", "db.duckdb", "--yes", older.ChangeID)
		})
	}
}
