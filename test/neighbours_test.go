package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/test/drive"
)

const endless = "SELECT sleep_ms(600000)"

func TestAReaderIsServedBesideAProgramThatOnlyReads(t *testing.T) {
	w := newWorld(t)
	writer := w.mcp(append([]string{"--release-after", "20ms"}, sharedFile...)...)
	writer.rows("CREATE TABLE t AS SELECT 1")
	eventually(t, "the file is unlocked", func() bool { return w.engine().State == "released" })
	other := w.mcp("--standalone", "--db-path", "db.duckdb", "--release-after", "0")
	other.expect("FROM t", "[[1]]")

	reader := w.mcp("--db-path", "db.duckdb")
	reader.expect("FROM t", "[[1]]")
	writer.refuses("INSERT INTO t VALUES (2)", "another program")
	writer.process.Kill()
	reader.expect("FROM t", "[[1]]")

	must(t, other.process.Stdin.Close())
	equal(t, other.exitCode(), 0)
	w.mcp(sharedFile...).rows("INSERT INTO t VALUES (3)")
	reader.expect("FROM t", "[[1],[3]]")
}

// flood sends n calls that never end, and returns once the daemon has read them all.
func (c *client) flood(n int) (calls []drive.Call) {
	for range n {
		calls = append(calls, c.sqlOrHandle(endless))
	}
	c.result("tools/list", nil)
	return calls
}

func TestAFloodOfSlowCallsCostsOnlyItsSender(t *testing.T) {
	w := newWorld(t)
	flooder, other := w.mcp(sharedFile...), w.mcp(sharedFile...)
	calls := flooder.flood(4200)
	flooder.stopped(calls[len(calls)-1], "overloaded", "rolled_back")
	other.expect("SELECT 1", "[[1]]")
	other.object(other.Tool("list_tables", nil))
}

func TestACallThatTimedOutInTheQueueSaysSo(t *testing.T) {
	w := newWorld(t)
	c := w.mcp()
	c.flood(32)
	message := c.stopped(c.sqlWithin("SELECT 1", 100), "timeout", "rolled_back").Message
	contains(t, message, "in the queue for a free slot")
	equal(t, strings.Contains(message, "Narrow"), false)
}

func TestTheTasksOfAClientThatHasLeftHoldOnlyTheirShare(t *testing.T) {
	w := newWorld(t)
	gone := w.bare(append([]string{"--task-after", "200ms"}, sharedFile...)...).speak(extension)
	for _, call := range gone.flood(32) {
		equal(t, viewIn(gone.wait(call).Result).Status, "working")
	}
	gone.process.Kill()

	c := w.mcp(sharedFile...)
	c.expect("SELECT 1", "[[1]]")
	equal(t, c.awaitTask(c.startTask("SELECT 2")).Status, "completed")
	for n := range 16 {
		c.sql(fmt.Sprint(endless, " AS call", n))
	}
	w.awaitCall(endless+" AS call11", task.Running)
}

func TestAJournalDamagedUnderTheDaemonIsSetAsideAndBegunAgain(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(sharedFile...)
	running := c.startTask(endless)
	journals, _ := filepath.Glob(filepath.Join(w.stateDir(), "*", "journal.db"))
	journal := only(t, journals)
	for n, damage := range []func() error{
		func() error { return os.Truncate(journal, 0) },
		func() error { return os.Truncate(journal, 8192) },
		func() error {
			file, err := os.OpenFile(journal, os.O_WRONLY, 0)
			must(t, err)
			defer file.Close()
			_, err = file.WriteString(strings.Repeat("x", 32<<10))
			return err
		},
	} {
		must(t, damage())
		equal(t, c.awaitTask(c.startTask("SELECT 1")).Status, "completed")
		aside, _ := filepath.Glob(journal + ".damaged-*")
		equal(t, len(aside), n+1)
	}
	must(t, os.Remove(journal))
	c.wait(c.aboutTask("cancel", running))
	w.mustRun("stop")
	equal(t, c.task(running).Status, "cancelled")
}

// gate is a file whose readers wait until it is opened, on whichever engine they are.
type gate struct {
	w    *world
	name string
	pipe *os.File
}

func (w *world) gate(name string) *gate {
	w.fifo(name)
	pipe, err := os.OpenFile(w.path(name), os.O_RDWR, 0)
	must(w.t, err)
	w.t.Cleanup(func() { _ = pipe.Close() })
	return &gate{w, name, pipe}
}

// query gives one row, 7, once the gate is open.
func (g *gate) query() string {
	return fmt.Sprintf("FROM read_csv('%s', header = false, columns = {n: 'INTEGER'}, auto_detect = false)", g.name)
}

// await returns once SQL is running, and the engine has come to the gate.
func (g *gate) await(sql string) {
	g.w.awaitCall(sql, task.Running)
	eventually(g.w.t, "the engine is at the gate", func() bool {
		files, _ := (&process.Process{Pid: int32(g.w.engine().PID)}).OpenFiles()
		return slices.ContainsFunc(files, func(f process.OpenFilesStat) bool { return f.Path == g.w.path(g.name) })
	})
}

func (g *gate) open() {
	_, err := g.pipe.WriteString("7\n")
	must(g.w.t, errors.Join(err, g.pipe.Close()))
}

func TestBystandersFinishBesideAClientWhoseQueriesStick(t *testing.T) {
	w := newWorld(t)
	flags := []string{"--db-path", "db.duckdb", "--interrupt-grace", "50ms", "--threads", "6", "--release-after", "0"}
	ann := w.mcp(append(flags, "--read-write")...)
	ann.rows("CREATE TABLE t (n INTEGER)")
	bob := w.mcp(flags...)
	var (
		gates []*gate
		calls []drive.Call
	)
	for n, shape := range []string{"%s", "INSERT INTO t %s", "COPY (%s) TO 'out.csv'"} {
		g := w.gate(fmt.Sprint("gate", n))
		sql := fmt.Sprintf(shape, g.query())
		gates, calls = append(gates, g), append(calls, ann.sql(sql))
		g.await(sql)
	}
	for n := range 2 {
		silent := w.gate(fmt.Sprint("silent", n))
		sql := "FROM read_csv('" + silent.name + "')"
		call := bob.sql(sql)
		silent.await(sql)
		bob.Cancel(call)
		w.awaitCall(sql, task.Stuck)
	}
	contains(t, bob.stopped(bob.sqlWithin("SELECT 'other SQL'", 200), "timeout", "rolled_back").Message,
		"runs only when it can hurt nobody")
	equal(t, w.engine().Generation, 1)

	for _, g := range gates {
		g.open()
	}
	equal(t, string(ann.table(calls[0]).Rows), "[[7]]")
	ann.table(calls[1])
	ann.table(calls[2])
	eventually(t, "the stuck queries are killed", func() bool { return w.engine().Generation == 2 })
	bob.expect("FROM t UNION ALL FROM 'out.csv'", "[[7],[7]]")
}

func TestACrashingClientCutsABystanderOffOnlyOnce(t *testing.T) {
	w := newWorld(t)
	ann, bob, g := w.mcp(sharedFile...), w.mcp(sharedFile...), w.gate("gate")
	read := ann.sql(g.query())
	g.await(g.query())
	contains(t, bob.stopped(bob.sql(drive.Crash), "engine_crashed", "rolled_back").Message, "keeps killing DuckDB")
	g.await(g.query())
	generation := w.engine().Generation

	file := w.gate("for the file")
	copySQL := "COPY (" + file.query() + ") TO 'out.csv'"
	copying := ann.sql(copySQL)
	file.await(copySQL)
	for _, attempt := range []struct {
		by  *client
		sql string
	}{
		{bob, drive.Crash}, {bob, drive.Crash + " AS varied"},
		{w.in("elsewhere").mcp("--db-path", w.path("db.duckdb")), drive.Crash},
	} {
		contains(t, attempt.by.stopped(attempt.by.sqlWithin(attempt.sql, 200), "timeout", "rolled_back").Message,
			"lately crashed")
	}
	g.open()
	file.open()
	equal(t, string(ann.table(read).Rows), "[[7]]")
	ann.table(copying)
	bob.expect("FROM 'out.csv'", "[[7]]")
	equal(t, w.engine().Generation, generation)
}

func TestACommitThatHangsGetsATrueAnswerAndOthersAreServed(t *testing.T) {
	w := newWorld(t)
	ann := w.mcp(sharedFile...)
	ann.rows("CREATE TABLE t (n INTEGER); COMMIT; CREATE TABLE herd_scratch.other (n INTEGER)")
	bob := w.mcp("--db-path", "db.duckdb")
	bob.rows("CREATE TABLE herd_scratch.x (s TEXT); CREATE INDEX i ON herd_scratch.x ((levenshtein(repeat(s, " +
		"300000), repeat('b', 300000))))")
	const insert = "INSERT INTO herd_scratch.x VALUES ('a')"
	hung := bob.sql(insert)
	id := w.awaitCall(insert, task.Committing).ID
	cancel := w.start(w.command("cancel", string(id)))

	ann.expect("SELECT count(*) FROM herd_scratch.x", "[[0]]")
	behind, elsewhere := ann.sql("INSERT INTO herd_scratch.other VALUES (1)"), ann.sql("INSERT INTO t VALUES (2)")
	ann.table(elsewhere)
	contains(t, bob.stopped(hung, "cancelled", "rolled_back").Message, "a commit hung")
	equal(t, cancel.exitCode(), 0)
	ann.table(behind)
	ann.expect("FROM herd_scratch.other UNION ALL FROM t UNION ALL SELECT count(*) FROM herd_scratch.x ORDER BY ALL",
		"[[0],[1],[2]]")
}

func TestAnEngineFrozenInAStreamOfWritesIsReplaced(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(sharedFile...)
	c.rows("CREATE TABLE t (n INTEGER)")
	pid := w.engine().PID
	var calls []drive.Call
	for n := range 60 {
		calls = append(calls, c.sql(fmt.Sprintf("INSERT INTO t VALUES (%d)", n)))
	}
	c.table(calls[0])
	w.freeze(pid)
	calls = append(calls, c.sql("INSERT INTO t VALUES (60)"))
	for _, call := range calls[1:] {
		c.table(call)
	}
	c.expect("SELECT count(*), count(DISTINCT n) FROM t", "[[61,61]]")
	contains(t, w.engine().LastExit, "stopped responding")
}
