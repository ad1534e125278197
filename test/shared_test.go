package test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/test/drive"
)

func TestClientsStartedAtOnceShareOneDaemon(t *testing.T) {
	w := newWorld(t)
	symlink(t, "db.duckdb", w.path("alias.duckdb"))
	symlink(t, w.dir, w.path("here"))
	names := []string{"db.duckdb", "./alias.duckdb", w.path("db.duckdb"), "here/db.duckdb", "~/work/db.duckdb"}
	clients := make([]*client, 20)
	for n := range clients {
		clients[n] = w.bare("--read-write", "--db-path", names[n%len(names)])
	}
	clients[0].rows("CREATE TABLE t (n INTEGER)")
	var calls []drive.Call
	for n, c := range clients {
		calls = append(calls, c.sql(fmt.Sprintf("INSERT INTO t VALUES (%d)", n)))
	}
	for n, c := range clients {
		c.table(calls[n])
	}
	clients[0].expect("SELECT count(*), sum(n) FROM t", "[[20,190]]")
	equal(t, w.daemon().Clients, 20)
}

func TestEachClientKeepsItsOwnModeCapsAndDirectory(t *testing.T) {
	w := newWorld(t)
	database := w.path("db.duckdb")
	w.mustRun("query", "--standalone", "--read-write", "--db-path", database, "CREATE TABLE t AS FROM range(10)")
	here, there := w.in("here"), w.in("there, [too]/below")
	here.write("data.csv", "place\nhere\n")
	here.write("only_here.csv", "place\nhere\n")
	there.write("data.csv", "place\nthere\n")

	reader := here.mcp("--db-path", database, "--max-rows", "3")
	equal(t, reader.table(reader.sql("FROM t")).RowCount, 3)
	writer := there.mcp("--db-path", database, "--read-write")
	equal(t, writer.table(writer.sql("INSERT INTO t VALUES (10); FROM t")).RowCount, 11)
	reader.refuses("DELETE FROM t", "--read-write")
	w.direct().refuses("DELETE FROM t", "--read-write")

	reader.expect("FROM 'data.csv'", `[["here"]]`)
	writer.expect("FROM 'data.csv'", `[["there"]]`)
	writer.expect("FROM '../below/d*.csv'", `[["there"]]`)
	reader.expect("FROM '../here/data.csv'", `[["here"]]`)
	writer.refuses("FROM read_csv('only_here.csv')", "No files found")
	writer.rows("COPY t TO 'out.csv'")
	equal(t, there.exists("out.csv") && !here.exists("out.csv"), true)
}

func TestAReaderLeavesTheFileAsItWas(t *testing.T) {
	w := newWorld(t)
	w.mustRun("query", "--standalone", "--read-write", "--db-path", "db.duckdb", "CREATE TABLE t AS SELECT 1")
	before, err := os.ReadFile(w.path("db.duckdb"))
	must(t, err)
	c := w.mcp("--db-path", "db.duckdb", "--release-after", "0")
	c.rows("CREATE TABLE herd_scratch.s AS FROM t")
	contains(t, w.mustRun("query", "--standalone", "--db-path", "db.duckdb", "FROM t"), "1") // another reader gets in
	w.mustRun("stop")
	after, err := os.ReadFile(w.path("db.duckdb"))
	must(t, err)
	equal(t, string(after) == string(before), true)
}

func TestServeSetsACeiling(t *testing.T) {
	w := newWorld(t)
	w.mustRun("query", "--standalone", "--read-write", "--db-path", "db.duckdb", "CREATE TABLE t AS FROM range(10)")
	w.serve("--db-path", "db.duckdb", "--max-rows", "5", "--init-sql", "SET threads = 1")

	wide := w.mcp("--db-path", "db.duckdb", "--read-write", "--max-rows", "8", "--drain", "9")
	wide.refuses("DELETE FROM t", "--read-write")
	equal(t, wide.table(wide.sql("FROM t")).RowCount, 5)
	contains(t, wide.log(), "--read-write", "--max-rows", "--drain")
	narrow, direct := w.mcp("--db-path", "db.duckdb", "--max-rows", "2"), w.direct()
	equal(t, narrow.table(narrow.sql("FROM t")).RowCount, 2)
	equal(t, direct.table(direct.sql("FROM t")).RowCount, 5)

	for _, differing := range [][]string{{"--init-sql", "SET threads = 2"}, {"--allow-dir", "."}} {
		output, code := w.run(append([]string{"mcp", "--db-path", "db.duckdb"}, differing...)...)
		equal(t, code, 1)
		contains(t, output, differing[0]+" differs")
	}
	output, code := w.run("serve", "--db-path", "db.duckdb")
	equal(t, code, 1)
	contains(t, output, "already served")
}

func TestAClientThatGoesAwayCancelsItsCallsButNotItsTasks(t *testing.T) {
	w := newWorld(t)
	first := w.mcp(append([]string{"--drain", "1h", "--query-timeout", "1h"}, sharedFile...)...)
	w.fifo("gate.csv")
	id := first.startTask("FROM read_csv('gate.csv', header = false, columns = {n: 'INTEGER'}, auto_detect = false)")
	first.sql(drive.Runaway)
	w.awaitCall(drive.Runaway, task.Running)
	first.process.Kill()
	eventually(t, "only the task is left", func() bool { return w.daemon().Tasks == 1 })

	w.write("gate.csv", "9\n")
	contains(t, string(w.bare(sharedFile...).speak(older).awaitTask(id).Result), "[[9]]")
}

func TestAnIdleDaemonLetsOtherProgramsWriteTheFile(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(append([]string{"--release-after", "50ms"}, sharedFile...)...)
	c.rows("CREATE TABLE t AS SELECT 1; COMMIT; CREATE TABLE herd_scratch.s AS SELECT 3")
	eventually(t, "the file is unlocked", func() bool { return !lockedByOthers(t, w.path("db.duckdb")) })

	other := w.mcp(append([]string{"--standalone", "--release-after", "0"}, sharedFile...)...)
	other.rows("INSERT INTO t VALUES (2)")
	c.refuses("FROM t", "another program", "PID")
	must(t, other.process.Stdin.Close())
	equal(t, other.exitCode(), 0)
	c.expect("FROM t UNION ALL FROM herd_scratch.s ORDER BY ALL", "[[1],[2],[3]]")
}

func TestADaemonExitsWhenItHasNoClientAndNoTask(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(append([]string{"--idle-exit", "300ms"}, sharedFile...)...)
	id, daemon := c.startTask("SELECT sleep_ms(600000)"), w.daemon()
	c.process.Kill()
	w.mustRun("cancel", id)
	eventually(t, "the daemon exits", func() bool { return !alive(daemon.PID) })
	log, err := os.ReadFile(daemon.LogFile)
	must(t, err)
	contains(t, string(log), "client=tester tool=execute_query duration=", "reason=cancelled outcome=rolled_back",
		"cause=idle")
}

func TestALongStatePathAndAStrippedEnvironmentStillFindTheDaemon(t *testing.T) {
	needUnix(t, "modes of files")
	w := newWorld(t)
	long := filepath.Join(w.root, strings.Repeat("long", 40))
	flags := append([]string{"--state-dir", long, "--no-autoinstall"}, sharedFile...)
	t.Cleanup(func() { w.run("stop", "--state-dir", long) })
	w.mcp(flags...).rows("CREATE TABLE herd_scratch.s AS SELECT 4")
	stripped := w.command(append([]string{"mcp"}, flags...)...)
	stripped.Env = []string{}
	w.start(stripped).expect("FROM herd_scratch.s", "[[4]]")

	for path, mode := range map[string]os.FileMode{long: 0o700, only(t, statuses(long)).Socket: 0o600} {
		info, err := os.Stat(path)
		must(t, err)
		equal(t, info.Mode().Perm(), mode)
	}
}

func TestADaemonOfAnotherVersionIsNamedWithTheRemedy(t *testing.T) {
	needUnix(t, "daemon on a unix socket")
	w := newWorld(t)
	socket := w.path("old.sock")
	listener, err := net.Listen("unix", socket)
	must(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_, _ = bufio.NewReader(conn).ReadString('\n')
			_, _ = fmt.Fprintln(conn, `{"jsonrpc":"2.0","id":0,"error":{"code":-32601,"message":"Method not found"}}`)
		}
	}()
	output, code := w.run("mcp", "--db-path", "db.duckdb", "--socket", socket)
	equal(t, code, 1)
	contains(t, output, "incompatible version", "duckherd stop")
}

func TestTokensStayOutOfLogsTreesAndNames(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--db-path", "md:warehouse?motherduck_token=hunter2", "--log-level", "debug")
	failure := c.queryErr(c.sql("SELECT 1")).Error
	contains(t, failure, "motherduck")
	names, _ := filepath.Glob(filepath.Join(w.stateDir(), "*"))
	shown := failure + w.mustRun("status") + w.mustRun("tree", "--json") + strings.Join(names, " ")
	w.mustRun("stop")

	other := w.mcp("--log-level", "debug")
	other.awaitTask(other.startTask("CREATE SECRET (TYPE http, BEARER_TOKEN 'hunter2')"))
	other.table(other.Tool("execute_query", object{"sql": "SELECT ?", "params": []string{"hunter2"}}))
	shown += w.mustRun("tasks", "--json") + w.mustRun("stop") + c.log() + other.log()
	contains(t, shown, "md:warehouse?motherduck_token=***", "BEARER_TOKEN '***'")
	equal(t, strings.Contains(shown, "hunter2"), false)
}

func TestCtrlCCancelsAShellQuery(t *testing.T) {
	w := newWorld(t)
	w.mcp(sharedFile...).rows("SELECT 1")
	shell := w.start(w.command("query", "--db-path", "db.duckdb", drive.Runaway))
	w.awaitCall(drive.Runaway, task.Running)
	w.signal(shell.pid(), syscall.SIGINT)
	equal(t, shell.exitCode(), 130)
	contains(t, shell.log(), "cancelled")
	w.awaitQuiet()
}

func TestAHostThatDiesCancelsItsCallsWithoutADrain(t *testing.T) {
	t.Parallel()
	for _, host := range []struct{ standalone, endsInput bool }{
		{false, false}, {false, true}, {true, false}, {true, true},
	} {
		t.Run(fmt.Sprintf("%+v", host), func(t *testing.T) {
			w := newWorld(t)
			c := w.mcp(append([]string{
				fmt.Sprint("--standalone=", host.standalone), "--drain", "1h", "--query-timeout", "1h",
			}, sharedFile...)...)
			c.rows("CREATE TABLE t (n INTEGER)")
			const write = "INSERT INTO t VALUES (1); SELECT sleep_ms(600000)"
			c.sql(write)
			w.awaitCall(write, task.Running)
			must(t, c.process.Stdout.Close())
			if host.endsInput {
				_ = c.process.Stdin.Close() // the exit may have closed it
			}
			equal(t, c.exitCode(), 0)
			w.mcp(sharedFile...).expect("FROM t", "[]")
			w.awaitQuiet()
		})
	}
}

func TestAStoppedRequestAboutATaskClaimsNoRollback(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(append([]string{"--drain", "0"}, sharedFile...)...)
	id := c.startTask("SELECT sleep_ms(600000)")
	result := c.Send("tasks/result", object{"taskId": id})
	must(t, c.process.Stdin.Close())
	c.stopped(result, "server_shutdown", "unknown")
	equal(t, w.mcp(sharedFile...).task(id).Status, "working")
}

func TestABadInitSQLIsReportedToAClientThatLeavesAtOnceAndItsDaemonMakesWay(t *testing.T) {
	w := newWorld(t)
	output, code := w.run(append([]string{"mcp", "--init-sql", "SELEC 1", "--drain", "1h"}, sharedFile...)...)
	equal(t, code, 1)
	contains(t, output, "--init-sql failed")
	eventually(t, "the broken daemon has left", func() bool { return len(statuses(w.stateDir())) == 0 })
	w.mcp(sharedFile...).expect("SELECT 1", "[[1]]")
}

func TestAControlRequestIsAnsweredAfterTheEndOfInput(t *testing.T) {
	w := newWorld(t)
	w.serve()
	for range 20 {
		conn := w.socket()
		c := &client{t: t, Client: drive.NewClient(conn, conn)}
		call := c.Send("duckherd/tree", nil)
		must(t, conn.CloseWrite())
		contains(t, string(c.receive(call.Line, "").Result), `"name":"root"`)
	}
}

// The daemon here hands out a task only once it has been sent the cancel.
func TestCtrlCThatCrossesATasksHandleClaimsNoRollback(t *testing.T) {
	needUnix(t, "daemon on a unix socket")
	w := newWorld(t)
	listener, err := net.Listen("unix", w.path("late.sock"))
	must(t, err)
	defer listener.Close()
	shell := w.start(w.command("query", "--socket", "late.sock", "--background", "DELETE FROM t"))
	conn, err := listener.Accept()
	must(t, err)
	defer conn.Close()
	lines := bufio.NewScanner(conn)
	answer := func(id json.RawMessage, result string) {
		// The shell need not wait for the ping's.
		_, _ = fmt.Fprintf(conn, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", id, result)
	}
	for lines.Scan() {
		switch request := decode[struct {
			ID     json.RawMessage
			Method string
		}](t, lines.Bytes()); request.Method {
		case control.HelloMethod:
			answer(request.ID, `{"settings":{}}`)
		case "tools/call":
			w.signal(shell.pid(), syscall.SIGINT)
		case "notifications/cancelled":
			answer(json.RawMessage(`"query"`), `{"structuredContent":{"taskId":"77"}}`)
		case "ping":
			answer(request.ID, "{}")
		}
	}
	equal(t, shell.exitCode(), 0)
	equal(t, string(<-shell.Other), "77\n")
}
