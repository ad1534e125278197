package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/test/drive"
)

// littleUndo has room to undo about 6,000 rows of [noise].
var littleUndo = append([]string{"--undo-limit", "100KiB"}, sharedFile...)

// tooMuch is more rows of noise than littleUndo can save.
const tooMuch = 9000

func (c *client) wasIrreversible(call drive.Call, parts ...string) {
	c.t.Helper()
	refusal := c.queryErr(call)
	equal(c.t, refusal.ErrorType+" "+refusal.Outcome, "Irreversible rolled_back")
	contains(c.t, refusal.Error, append(parts, "--allow-irreversible")...)
}

func (c *client) isIrreversible(sql string, parts ...string) {
	c.t.Helper()
	c.wasIrreversible(c.sql(sql), parts...)
}

func (w *world) content(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(w.path(name))
	must(w.t, err)
	return string(content)
}

func TestAWriteThatWouldLoseSomethingForGoodDoesNotCommit(t *testing.T) {
	w := newWorld(t)
	w.write("tools.yaml", "tools:\n  - {name: purge, description: Purge., writes: true, sql: DELETE FROM t}\n")
	c := w.mcp(append([]string{"--tools", "tools.yaml"}, littleUndo...)...)
	c.rows("CREATE TABLE t AS " + noise(tooMuch) + "; COPY t TO 'all.csv'")
	c.rows("ATTACH 'other.duckdb'; CREATE TABLE other.u AS FROM t")
	file := w.content("all.csv")

	for _, sql := range []string{
		"DROP TABLE t", "TRUNCATE t", "DELETE FROM t", "UPDATE t SET n = 0", "CREATE OR REPLACE TABLE t AS SELECT 1",
		"ALTER TABLE t ALTER n TYPE BOOLEAN", "DELETE FROM other.u", "INSERT INTO t VALUES (1); DELETE FROM t",
		"COPY (SELECT 1) TO 'all.csv'", "COPY (SELECT 1) TO 'all.csv'; FROM 'all.csv'",
	} {
		c.isIrreversible(sql, "--undo-limit")
	}
	c.wasIrreversible(c.Tool("purge", nil))
	equal(t, c.awaitTask(c.startTask("DROP TABLE t")).Status, "failed")
	equal(t, c.history(nil)[0].ErrorType, op.WriteIrreversible)
	contains(t, c.rehearse("DROP TABLE t").Warning, "refused as Irreversible")

	session := c.session()
	session.do("BEGIN; DELETE FROM t")
	c.wasIrreversible(session.sql("COMMIT"))

	output, code := w.run(append([]string{"query", "DROP TABLE t"}, sharedFile...)...)
	equal(t, code, 1)
	contains(t, output, "--allow-irreversible")
	c.expect("SELECT count(DISTINCT n), (SELECT count(*) FROM other.u) FROM t",
		fmt.Sprintf("[[%d,%d]]", tooMuch, tooMuch))
	equal(t, w.content("all.csv"), file)

	// A later commit may not take away the undo of an earlier one.
	refusal := c.queryErr(c.sql("DELETE FROM t WHERE rowid < 3; COMMIT; INSERT INTO t " + noise(tooMuch)))
	equal(t, refusal.ErrorType+" "+refusal.Outcome, "Irreversible partly_committed")
	contains(t, refusal.Error, "first 2 statements did, which has been committed")
	w.mustRun("undo", "--yes")
	c.expect("SELECT count(*) FROM t", fmt.Sprintf("[[%d]]", tooMuch))
}

func TestAWriteThatOnlyAddsOrKeepsToScratchAlwaysCommits(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(append([]string{"--no-sandbox"}, littleUndo...)...)
	w.fifo("pipe")
	piped := make(chan string)
	go func() {
		content, _ := os.ReadFile(w.path("pipe")) // no content fails the test
		piped <- string(content)
	}()
	for _, sql := range []string{
		"CREATE TABLE t (n UHUGEINT); INSERT INTO t " + noise(tooMuch),
		"CREATE TABLE own AS FROM t; UPDATE own SET n = 0; DROP TABLE own",
		"CREATE TABLE herd_scratch.s AS FROM t",
		"DELETE FROM herd_scratch.s; COMMIT; INSERT INTO t " + noise(tooMuch),
		"COPY t TO 'new.csv'", "COPY t TO '/dev/null'",
		"COPY (SELECT 7 AS n) TO 'pipe' (FORMAT csv, USE_TMP_FILE false)",
		"ATTACH ':memory:' AS m; CREATE TABLE m.x AS FROM t; COMMIT; DETACH m",
	} {
		equal(t, c.written(c.sql(sql)).ChangeID != "", true)
	}
	equal(t, <-piped, "n\n7\n")
}

func TestOnlyAPersonAllowsAnIrreversibleWrite(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(littleUndo...)
	fill := "CREATE TABLE t AS " + noise(tooMuch)

	c.rows(fill)
	w.mcp(append([]string{"--allow-irreversible"}, sharedFile...)...).commitsForGood("DROP TABLE t", "drop t 9000",
		"--undo-limit")
	c.rows(fill)
	c.isIrreversible("DROP TABLE t")
	w.mcp(append([]string{"--undo-limit", "0"}, sharedFile...)...).rows("DROP TABLE t")

	c.rows(fill)
	asking := w.mcp(append([]string{"--approve", "destructive"}, sharedFile...)...)
	call := asking.sql("DROP TABLE t")
	equal(t, w.waiting().Undoable, false)
	w.decide(true)
	asking.object(call)

	c.rows(fill)
	w.env = append(w.env, "DUCKHERD_ALLOW_IRREVERSIBLE=1")
	w.mustRun(append([]string{"query", "DROP TABLE t"}, sharedFile...)...)
}

func TestAnotherClientsUndoLimitOfZeroAllowsNothing(t *testing.T) {
	w := newWorld(t)
	w.mcp(append([]string{"--undo-limit", "0"}, sharedFile...)...).rows("CREATE TABLE t AS SELECT 1")
	w.mcp(sharedFile...).isIrreversible("DELETE FROM t", "--undo-limit is 0")
}

func TestServeIsTheCeilingOnIrreversibleWrites(t *testing.T) {
	const allow = "--allow-irreversible"
	for _, c := range []struct {
		serve, client string
		commits       bool
	}{
		{"--undo-limit=100KiB", allow, false},
		{"--undo-limit=100KiB", "--undo-limit=0", false},
		{"--undo-limit=100KiB " + allow, "", false},
		{"--undo-limit=100KiB " + allow, allow, true},
		{"--undo-limit=0", "", true},
	} {
		t.Run(c.serve+" and "+c.client, func(t *testing.T) {
			w := newWorld(t)
			w.serve(append(strings.Fields(c.serve), sharedFile...)...)
			client := w.mcp(append(strings.Fields(c.client), sharedFile...)...)
			client.rows("CREATE TABLE t AS " + noise(tooMuch))
			if c.commits {
				client.rows("DROP TABLE t")
			} else {
				client.isIrreversible("DROP TABLE t")
			}
		})
	}
}

func TestWhatBringsBackLostRowsIsNeverDroppedForRoom(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(littleUndo...)
	c.rows("CREATE TABLE t AS " + noise(3000))
	c.rows("CREATE TABLE u AS FROM t; CREATE TABLE added (n UHUGEINT)")
	deleted, added := c.change("DELETE FROM t"), c.change("INSERT INTO added "+noise(1000))
	w.kill(w.engine().PID) // the next engine knows what each change is worth

	reader := w.mcp("--db-path", "db.duckdb")
	for range 8 {
		reader.rows("CREATE OR REPLACE TABLE herd_scratch.s AS " + noise(900))
	}
	c.undo(added)
	for range 8 {
		c.change("INSERT INTO added " + noise(1000))
	}
	c.isIrreversible("DELETE FROM u", "the last 24 hours")

	c.undo(deleted)
	c.expect("SELECT count(*) FROM t", "[[3000]]")
	c.change("DELETE FROM u")
}

func TestAFolderThatIsOverwrittenCountsItsFiles(t *testing.T) {
	w := newWorld(t)
	for i := range 300 {
		w.write(fmt.Sprintf("work/%d/%d.txt", i%3, i), "unrelated")
	}
	c := w.mcp(sharedFile...)
	const sql = "COPY (SELECT 1 AS a, 2 AS b) TO 'work' (PARTITION_BY a, OVERWRITE)"
	rehearsal := decode[op.Write](t, c.object(c.Tool("execute_query", object{"sql": sql, "dry_run": true})))
	equal(t, only(t, rehearsal.Changes).FilesLost, 300)
	contains(t, string(c.object(c.sql(sql))), `"filesLost":300`)
	contains(t, w.mustRun("history"), "and its 300 files")
	w.mustRun("undo", "--yes")
	equal(t, w.content("work/2/299.txt"), "unrelated")
}

func TestAFolderIsWholeBeforeADeathIsAnswered(t *testing.T) {
	for victim, pid := range map[string]func(*world) int{
		"engine": func(w *world) int { return w.engine().PID },
		"daemon": func(w *world) int { return w.daemon().PID },
	} {
		t.Run(victim, func(t *testing.T) {
			w := newWorld(t)
			w.write("work/precious.txt", "precious")
			c := w.mcp(sharedFile...)
			// The statement after the COPY has the files put in place, and keeps them from their commit.
			call := c.sql("COPY (SELECT 1 AS a, 2 AS b) TO 'work' (PARTITION_BY a, OVERWRITE); " +
				"SELECT sum(hash(i)) FROM range(1e15::BIGINT) t(i)")
			eventually(t, "the folder is overwritten", func() bool { return !w.exists("work/precious.txt") })
			w.kill(pid(w))
			equal(t, c.failure(call).Data.Outcome, "rolled_back")
			entries, err := os.ReadDir(w.path("work"))
			must(t, err)
			equal(t, only(t, entries).Name(), "precious.txt")
		})
	}
}
