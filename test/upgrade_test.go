package test

import (
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/wire"
)

const releasedCommit = "2d1f39cdf98ebfa2a3e55c7c06eebd57f1d67ef2"

var releasedBinary = flag.String("released", "", "the released duckherd (default: built from git history)")

// buildReleased needs the commit in git, and its modules in Go's cache.
var buildReleased = sync.OnceValues(func() (string, error) {
	if *releasedBinary != "" {
		return *releasedBinary, nil
	}
	// One folder for every run, so that Go's build cache serves the next.
	source := filepath.Join(os.TempDir(), fmt.Sprint("duckherd-released-", os.Getuid()))
	built := filepath.Join(filepath.Dir(binary), "released")
	if err := os.Mkdir(source, 0o700); err != nil {
		source = built + "-source"
	}
	defer os.RemoveAll(source)
	output, err := exec.Command("sh", "-ec",
		`mkdir -p "$2"; git -C .. archive "$1" > "$2/source.tar"; cd "$2"; tar -xf source.tar; GOPROXY=off go build -buildvcs=false -o "$3" ./cmd/duckherd`,
		"sh", releasedCommit, source, built).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return built, nil
})

// released starts a command of the released version.
func (w *world) released(args ...string) *client {
	w.t.Helper()
	path, err := buildReleased()
	if err != nil {
		w.t.Skipf("the released version cannot be built here: %v", err)
	}
	cmd := w.command(args...)
	cmd.Path, cmd.Args[0] = path, path
	return w.start(cmd)
}

func (w *world) releasedMCP(flags ...string) *client {
	w.t.Helper()
	return w.released(append([]string{"mcp"}, flags...)...).speak(legacy)
}

func TestAnOlderDaemonIsUsedWithAWarningUntilItIsIdle(t *testing.T) {
	w := newWorld(t)
	w.write("../outside.csv", "n\n1\n")
	old := w.releasedMCP(append([]string{"--allow-dir", "."}, sharedFile...)...)
	old.rows("CREATE TABLE t AS SELECT 7")
	id, daemon := old.startTask("SELECT sleep_ms(600000)"), w.daemon()
	query := []string{"query", "--db-path", "db.duckdb", "FROM t"}

	contains(t, w.mustRun(query...), "7", "older version", "duckherd stop")
	old.process.Kill()
	eventually(t, "only the task is left", func() bool { return w.daemon().Clients == 0 })
	contains(t, w.mustRun(query...), "7", "older version", "duckherd stop")
	contains(t, w.mustRun("status")+w.mustRun("tree")+w.mustRun("tasks", id)+w.mustRun("cancel", id), "sleep_ms", "cancelled")
	equal(t, w.daemon().PID, daemon.PID)

	w.awaitQuiet()
	c := w.mcp(sharedFile...)
	contains(t, c.log(), "idle, so it is being replaced")
	equal(t, w.daemon().Level, control.Level)
	c.expect("FROM t", "[[7]]")
	c.refuses("FROM read_csv('"+w.root+"/outside.csv')", "--allow-dir")
	equal(t, c.task(id).Status, "cancelled")
}

func TestAnOlderServeIsNeverReplaced(t *testing.T) {
	w := newWorld(t)
	server := w.released(append([]string{"serve"}, sharedFile...)...)
	eventually(t, "serve listens", func() bool { return len(statuses(w.stateDir())) == 1 })
	c := w.mcp(sharedFile...)
	c.expect("SELECT 1", "[[1]]")
	contains(t, c.log(), "older version")
	equal(t, w.daemon().PID, server.pid())

	_, err := control.Call[struct{}](context.Background(), control.NewClient(w.socket(), nil), control.Prefix+"history", nil)
	contains(t, fmt.Sprint(err), "older version, which has no history", "duckherd stop")
}

func TestOlderCommandsWorkOnANewDaemon(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(sharedFile...)
	c.rows("CREATE TABLE t AS FROM range(10)")
	old := w.releasedMCP(append([]string{"--max-rows", "3"}, sharedFile...)...)
	equal(t, old.table(old.sql("INSERT INTO t VALUES (10); FROM t")).RowCount, 3)
	id := old.startTask("SELECT sleep_ms(600000)")
	equal(t, w.callerOf(id).Cwd, w.dir)
	for _, args := range [][]string{{"query", "--db-path", "db.duckdb", "FROM t"}, {"status"}, {"tree"}, {"tasks", id}, {"cancel", id}, {"stop"}} {
		command := w.released(args...)
		equal(t, command.exitCode(), 0)
		equal(t, command.log(), "")
	}
	equal(t, old.log(), "")
}

func TestAFlagThatTheDaemonDoesNotKnowIsRefused(t *testing.T) {
	w := newWorld(t)
	listener, err := net.Listen("unix", w.path("old.sock"))
	must(t, err)
	defer listener.Close()
	go func() {
		if socket, err := listener.Accept(); err == nil {
			conn := wire.NewConn(socket, wire.MaxRequest, func(conn *wire.Conn, hello wire.Message) {
				conn.Reply(hello.ID, wire.Marshal(control.Welcome{
					Settings: []byte("{}"), Level: control.Level, Flags: []string{"socket", "state-dir", "no-autoinstall"},
				}), nil)
			})
			<-conn.InputEnded()
			conn.Close()
		}
	}()
	output, code := w.run("query", "--socket", "old.sock", "--max-rows", "1", "SELECT 1")
	equal(t, code, 1)
	contains(t, strings.Join(strings.Fields(output), " "), "has no --max-rows.", "duckherd stop")
}
