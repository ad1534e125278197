package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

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
		calls = append(calls, c.sql(endless))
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
	w.awaitCall(endless+" AS call14", task.Running)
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
