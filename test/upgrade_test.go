package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/test/need"
)

// released starts a command of the last release.
func (w *world) released(args ...string) *client {
	w.t.Helper()
	path := os.Getenv("DUCKHERD_TEST_RELEASED")
	if path == "" {
		need.Missing(w.t, "it needs the binary of the last release in DUCKHERD_TEST_RELEASED, as .ci/run builds it")
	}
	cmd := w.command(args...)
	cmd.Path, cmd.Args[0] = path, path
	return w.start(cmd)
}

func (w *world) releasedMCP(flags ...string) *client {
	w.t.Helper()
	return w.released(append([]string{"mcp"}, flags...)...).speak(legacy)
}

// leave ends a client, and returns once the daemon has none.
func (w *world) leave(c *client) {
	w.t.Helper()
	c.process.Kill()
	eventually(w.t, "the client has left", func() bool { return w.daemon().Clients == 0 })
}

// refusesVersion checks that a command fails, and names the daemon that it has left running.
func (w *world) refusesVersion(pid int, args ...string) {
	w.t.Helper()
	output, code := w.run(args...)
	equal(w.t, code, 1)
	contains(w.t, strings.Join(strings.Fields(output), " "), "incompatible version", fmt.Sprint("pid ", pid),
		"duckherd stop")
	equal(w.t, w.daemon().PID, pid)
}

var querySharedFile = []string{"query", "--db-path", "db.duckdb", "--read-write", "FROM t"}

func TestAnOlderDaemonIsRefusedWhileInUseAndThenReplaced(t *testing.T) {
	w := newWorld(t)
	old := w.releasedMCP(sharedFile...)
	old.rows("CREATE TABLE t AS SELECT 7")
	pid := w.daemon().PID
	for _, args := range [][]string{querySharedFile, {"tree"}, {"undo", "--db-path", "db.duckdb", "--yes"}} {
		w.refusesVersion(pid, args...)
	}
	contains(t, w.mustRun("status"), fmt.Sprint("pid ", pid))

	id := old.startTask("SELECT sleep_ms(600000)")
	w.leave(old)
	w.refusesVersion(pid, querySharedFile...)

	old = w.releasedMCP(sharedFile...)
	old.wait(old.aboutTask("cancel", id))
	session := old.session()
	session.do("BEGIN; INSERT INTO t VALUES (8)")
	w.leave(old)
	w.refusesVersion(pid, querySharedFile...)

	old = w.releasedMCP(sharedFile...)
	old.object(old.Tool("close_session", object{"session": session.id}))
	w.leave(old)
	w.awaitQuiet()
	eventually(t, "the session has ended", func() bool { return len(w.sessions()) == 0 })

	c := w.mcp(sharedFile...)
	contains(t, c.log(), "idle, so it is being replaced")
	equal(t, w.daemon().Protocol, control.Protocol)
	c.expect("FROM t", "[[7]]")
	equal(t, c.task(id).Status, "cancelled")
}

func TestUndoReplacesAnIdleOlderDaemon(t *testing.T) {
	w := newWorld(t)
	old := w.releasedMCP(sharedFile...)
	old.rows("CREATE TABLE t AS SELECT 7")
	old.rows("DELETE FROM t")
	w.leave(old)
	w.awaitQuiet()
	contains(t, w.mustRun("undo", "--db-path", "db.duckdb", "--yes"), "being replaced", "insert 1 row into t")
}

func TestAnOlderServeIsNeverReplacedButCanBeStopped(t *testing.T) {
	w := newWorld(t)
	server := w.released(append([]string{"serve"}, sharedFile...)...)
	eventually(t, "serve listens", func() bool { return len(statuses(w.stateDir())) == 1 })
	w.refusesVersion(server.pid(), querySharedFile...)
	contains(t, w.mustRun("stop"), "Stopped")
	equal(t, server.exitCode(), 0)
}

func TestAnOlderCommandOnlyListsAndStopsANewDaemon(t *testing.T) {
	w := newWorld(t)
	w.mcp(sharedFile...).rows("CREATE TABLE t AS SELECT 7")
	for _, args := range [][]string{querySharedFile, {"mcp", "--db-path", "db.duckdb"}, {"undo", "--yes"}} {
		command := w.released(args...)
		equal(t, command.exitCode(), 1)
		contains(t, command.log(), "version")
	}
	equal(t, w.released("status").exitCode(), 0)
	equal(t, w.released("stop").exitCode(), 0)
}

func TestAHelloOfAnotherVersionIsRefused(t *testing.T) {
	w := newWorld(t)
	w.serve(sharedFile...)
	for _, hello := range []control.Hello{
		{Protocol: control.Protocol - 1, Version: w.daemon().Version},
		{Protocol: control.Protocol, Version: "v99.0.0"},
	} {
		hello.Settings = []byte("{}")
		_, err := control.Greet(w.socket(), hello)
		contains(t, fmt.Sprint(err), "another version")
	}
	equal(t, w.daemon().Clients, 0)
}
