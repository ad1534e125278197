package test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/duckherd/duckherd/actors/task"
)

func TestAStandaloneQueryCheckpointsHoweverItEnds(t *testing.T) {
	w := newWorld(t)
	query := func(file, sql string) []string {
		return []string{
			"query", "--standalone", "--read-write", "--log-level", "info", "--db-path", file,
			"CREATE TABLE t AS SELECT 41 + 1; COMMIT; " + sql,
		}
	}
	equal(t, strings.Contains(w.mustRun(query("done.duckdb", "FROM t")...), "signal"), false)

	_, code := w.run(query("failed.duckdb", "FROM nothing")...)
	equal(t, code, 1)

	unread := w.start(w.command(query("unread.duckdb", "FROM range(100000)")...))
	must(t, unread.process.Stdout.Close())
	unread.exitCode()

	for file, signal := range map[string]syscall.Signal{
		"interrupted.duckdb": syscall.SIGINT, "terminated.duckdb": syscall.SIGTERM,
	} {
		args := query(file, "COPY t TO '"+file+".csv'; SELECT sleep_ms(600000)")
		shell := w.start(w.command(args...))
		eventually(t, "the script is past its commit", func() bool { return w.exists(file + ".csv") })
		w.awaitCall(args[len(args)-1], task.Running)
		w.signal(shell.pid(), signal)
		equal(t, shell.exitCode(), 130)
		contains(t, shell.log(), "had committed")
	}
	for _, name := range []string{"done", "failed", "unread", "interrupted", "terminated"} {
		if w.exists(name + ".duckdb.wal") {
			t.Errorf("%s.duckdb was not checkpointed", name)
		}
		contains(t, w.mustRun("query", "--standalone", "--db-path", name+".duckdb", "FROM t"), "42")
	}
}
