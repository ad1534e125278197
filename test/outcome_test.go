package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/test/drive"
)

// slowIndex is evaluated inside COMMIT, so a row of 'slow' holds its commit for minutes.
const slowIndex = `CREATE TABLE t (n INTEGER, s TEXT);
	CREATE INDEX i ON t ((levenshtein(repeat(s, CASE s WHEN 'slow' THEN 100000 ELSE 1 END), repeat('b', 300000))))`

func TestADeathBeforeACommitLandsIsARollback(t *testing.T) {
	const sql = "INSERT INTO t VALUES (1, ''); COMMIT; INSERT INTO t VALUES (2, 'slow')"
	for victim, reason := range map[string]string{"engine": "engine_crashed", "daemon": "server_restart"} {
		t.Run(victim, func(t *testing.T) {
			w := newWorld(t)
			c := w.mcp(sharedFile...)
			c.rows(slowIndex)
			kill := func() {
				eventually(t, "the first part has committed", func() bool {
					return c.rows("SELECT n FROM t") == "[[1]]"
				})
				w.awaitCall(sql, task.Committing)
				w.kill(map[string]int{"engine": w.engine().PID, "daemon": w.daemon().PID}[victim])
			}
			call := c.sql(sql)
			kill()
			equal(t, c.stopped(call, reason, "partly_committed").Data.Statements, 2)
			c.expect("DELETE FROM t RETURNING n", "[[1]]")

			id := c.startTask(sql)
			kill()
			c.result("ping", nil)
			contains(t, string(c.object(c.Tool("get_task", object{"task_id": id, "wait_ms": hang.Milliseconds()}))),
				`"outcome":"partly_committed"`)
			c.expect("SELECT n FROM t", "[[1]]")
		})
	}
}

func TestANewBranchCastsNoDoubtOnALostCommit(t *testing.T) {
	const sql = "INSERT INTO t VALUES (2, 'slow')"
	w := newWorld(t)
	c := w.mcp(sharedFile...)
	c.rows(slowIndex)
	call := c.sql(sql)
	w.awaitCall(sql, task.Committing)
	daemon, thaw := w.daemon().PID, w.freeze(c.process.Cmd.Process.Pid)
	w.kill(daemon)
	eventually(t, "the daemon has gone", func() bool { return !alive(daemon) })
	w.mustRun(append([]string{"query", "--branch", "later", "FROM t"}, sharedFile...)...)
	thaw()
	c.stopped(call, "server_restart", "rolled_back")
}

// A checkpoint follows a large commit before its answer, which leaves time to kill.
func TestADeathAfterACommitHasLandedIsASuccess(t *testing.T) {
	for _, victim := range []string{"engine", "daemon"} {
		for _, s := range []style{older, extension} {
			t.Run(victim+" "+string(s), func(t *testing.T) {
				w := newWorld(t)
				c := w.bare(sharedFile...).speak(s)
				c.rows("CREATE TABLE t (s TEXT)")
				pid := map[string]int{"engine": w.engine().PID, "daemon": w.daemon().PID}[victim]
				call := c.sql("INSERT INTO t SELECT repeat(md5(n::TEXT), 20) FROM range(30000) t(n); SELECT 'done'")
				eventually(t, "the commit is in the log", func() bool {
					return logEndsACommit(w.path("db.duckdb.wal"), 16<<20) || len(call.Line) > 0
				})
				w.kill(pid)
				equal(t, string(c.table(call).Rows), `[["done"]]`)
				c.result("tools/list", nil)
				c.expect("SELECT count(*) FROM t", "[[30000]]")
			})
		}
	}
}

func logEndsACommit(path string, after int64) bool {
	log, err := os.Open(path)
	if err != nil {
		return false
	}
	defer log.Close()
	const flush = "\x64\x00\x64\xff\xff"
	end := make([]byte, len(flush))
	size, _ := log.Seek(0, 2)
	_, _ = log.ReadAt(end, max(size-int64(len(end)), 0))
	return size > after && string(end) == flush
}

func TestNoKillLeavesAWriteUnknown(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(sharedFile...)
	c.rows("CREATE TABLE t (n INTEGER)")
	random := rand.New(rand.NewPCG(3, 4))
	var committed []int
	for round := range 16 {
		c.result("ping", nil)
		c.rows("SELECT 1")
		pid := []int{w.engine().PID, w.daemon().PID}[round%2]
		calls := make([]drive.Call, 24)
		for i := range calls {
			calls[i] = c.sql(fmt.Sprintf("INSERT INTO t VALUES (%d)", round*100+i))
		}
		first := random.IntN(len(calls) / 2)
		answers := map[int]drive.Message{first: c.wait(calls[first])}
		<-time.After(time.Duration(random.IntN(1000)) * time.Microsecond)
		w.kill(pid)
		for i, call := range calls {
			if i != first {
				answers[i] = c.wait(call)
			}
			if failure := answers[i].Error; failure != nil {
				equal(t, failure.Data.Outcome, "rolled_back")
			} else {
				equal(t, decode[toolResult](t, answers[i].Result).IsError, false)
				committed = append(committed, round*100+i)
			}
		}
	}
	stored := decode[[1][1][]int](t, []byte(c.rows("SELECT list(n ORDER BY n) FROM t")))[0][0]
	if !slices.Equal(stored, committed) {
		t.Errorf("the answers promise\n%v\nand the table has\n%v", committed, stored)
	}
	c.expect("SELECT list(table_name) FROM duckdb_tables()", `[[["t"]]]`)
}

func TestALogIsCheckpointedAsItGrows(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(append(sharedFile, "--release-after", "0")...)
	c.rows("CREATE TABLE t AS SELECT 'a' AS s")
	reader := c.startTask("SELECT count(*) FROM t WHERE sleep_ms(600000) IS NULL")
	c.rows("INSERT INTO t SELECT repeat(md5(n::TEXT), 20) FROM range(30000) t(n)")
	equal(t, w.exists("db.duckdb.wal"), false)
	equal(t, c.task(reader).Status, "working")
	c.refuses("CREATE VIEW v AS FROM checkpoint()", "Run CHECKPOINT")
	c.refuses("FROM query('FROM check' || 'point()')", "Run CHECKPOINT")
}

func (c *client) keyed(key, sql string, params ...int) drive.Call {
	return c.Tool("execute_query", object{"sql": sql, "params": params, "idempotency_key": key})
}

func TestAWriteCommitsOnceForItsKey(t *testing.T) {
	w := newWorld(t)
	c, other := w.mcp(sharedFile...), w.mcp(sharedFile...)
	c.rows("CREATE TABLE t (n INTEGER CHECK (n > 0), id UUID DEFAULT uuid())")
	const insert = "INSERT INTO t (n) VALUES (?) RETURNING id"
	answer := func(c *client, call drive.Call) (a struct {
		Rows     [1][1]string
		Replayed bool
	}) {
		t.Helper()
		return decode[struct {
			Rows     [1][1]string
			Replayed bool
		}](t, c.object(call))
	}

	// At once, from two clients.
	var calls []drive.Call
	for i := range 12 {
		calls = append(calls, []*client{c, other}[i%2].keyed("a", insert, 1))
	}
	id, originals := "", 0
	for _, call := range calls {
		a := answer(c, call)
		if !a.Replayed {
			originals++
		}
		equal(t, id == "" || id == a.Rows[0][0], true)
		id = a.Rows[0][0]
	}
	equal(t, originals, 1)

	for _, interruption := range []func(){
		func() {
			w.kill(w.engine().PID)
			eventually(t, "the engine is gone", func() bool { return w.engine().PID == 0 })
		},
		func() { w.kill(w.daemon().PID) },
		func() { w.mustRun("stop") },
	} {
		interruption()
		c.result("ping", nil)
		again := answer(c, c.keyed("a", insert, 1))
		equal(t, again.Rows[0][0], id)
		equal(t, again.Replayed, true)
	}
	equal(t, c.queryErr(c.keyed("a", insert, 2)).ErrorType, "IdempotencyConflict")
	equal(t, c.queryErr(c.keyed("a", "DELETE FROM t")).ErrorType, "IdempotencyConflict")
	contains(t, c.queryErr(c.keyed(strings.Repeat("k", 300), "DELETE FROM t")).Error, "idempotency_key", "256")

	// A call that committed nothing leaves its key free.
	equal(t, c.queryErr(c.keyed("b", insert, -1)).ErrorType, "ConstraintException")
	equal(t, answer(c, c.keyed("b", insert, 2)).Replayed, false)

	const endsWithARead, failsLate = "INSERT INTO t (n) VALUES (3); COMMIT; SELECT uuid()",
		"INSERT INTO t (n) VALUES (4); COMMIT; SELECT error('no')"
	first := answer(c, c.keyed("c", endsWithARead))
	equal(t, answer(c, c.keyed("c", endsWithARead)).Rows, first.Rows)
	equal(t, c.queryErr(c.keyed("d", failsLate)).Outcome, "partly_committed")
	contains(t, c.queryErr(c.keyed("d", failsLate)).Error, "first 2 statements had committed")

	for _, replayed := range []bool{false, true} {
		output := w.mustRun(append([]string{"query", "--idempotency-key", "e", "INSERT INTO t (n) VALUES (5)"},
			sharedFile...)...)
		equal(t, strings.Contains(output, "nothing was run again"), replayed)
	}
	c.expect("SELECT list(n ORDER BY n) FROM t", "[[[1,2,3,4,5]]]")
}

func TestADeclaredToolThatWritesTakesAKey(t *testing.T) {
	w := newWorld(t)
	w.write("tools.yaml", `
tools:
  - name: add
    description: Add a row.
    writes: true
    sql: INSERT INTO t VALUES (1)
`)
	w.mustRun(append([]string{"query", "CREATE TABLE t (n INTEGER)"}, sharedFile...)...)
	c := w.mcp(append(sharedFile, "--tools", filepath.Join(w.dir, "tools.yaml"))...)
	c.object(c.Tool("add", object{"idempotency_key": "k"}))
	contains(t, string(c.object(c.Tool("add", object{"idempotency_key": "k"}))), `"replayed":true`)
	c.expect("FROM t", "[[1]]")
}
