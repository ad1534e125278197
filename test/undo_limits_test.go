package test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/duckherd/duckherd/actors/op"
)

// noise selects rows that do not compress, of 16 bytes each.
func noise(rows int) string {
	return fmt.Sprintf("SELECT md5_number(n::TEXT) AS n FROM range(%d) t(n)", rows)
}

// commitsForGood checks that a write says why it cannot be undone, and that an undo does too.
func (c *client) commitsForGood(sql, changes, why string) {
	c.t.Helper()
	made := c.written(c.sql(sql))
	equal(c.t, fmt.Sprint(made, made.Undoable), changes+" false")
	contains(c.t, made.Warning, "cannot be undone", why)
	contains(c.t, c.queryErr(c.sendUndo(made)).Error, "cannot be undone", why)
}

func TestTheUndoLimitDropsTheOldestAndSaysWhatIsTooLarge(t *testing.T) {
	c := newWorld(t).mcp(append([]string{"--undo-limit", "100KiB"}, sharedFile...)...)
	c.change("CREATE TABLE t (n UHUGEINT)")
	oldest, newest := c.change("INSERT INTO t "+noise(4000)), c.change("INSERT INTO t "+noise(4001))
	contains(t, c.queryErr(c.sendUndo(oldest)).Error, "expired", "--undo-limit")

	rehearsal := c.rehearse("DELETE FROM t; INSERT INTO t " + noise(9000))
	equal(t, rehearsal.Undoable, false)
	contains(t, rehearsal.Warning, "--undo-limit")
	c.commitsForGood("INSERT INTO t "+noise(9000), "insert t 9000", "--undo-limit (100 KiB)")
	c.undo(newest) // which the write that was too large has not displaced
	c.expect("SELECT count(*) FROM t", "[[13000]]")
}

func TestWithoutUndoChangesAreStillReported(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(append([]string{"--undo-limit", "0"}, sharedFile...)...)
	c.commitsForGood("CREATE TABLE t AS FROM range(5) t(n); DELETE FROM t WHERE n < 2 RETURNING n; DROP TABLE t",
		"create t 5, delete t 2, drop t 3", "--undo-limit is 0")
	saved, err := filepath.Glob(filepath.Join(w.stateDir(), "*", "undo", "*"))
	must(t, err)
	equal(t, len(saved), 0)
}

func TestWhatCannotBeUndoneSaysWhy(t *testing.T) {
	needUnix(t, "/dev/null")
	c := newWorld(t).mcp(append([]string{"--no-sandbox"}, sharedFile...)...)
	c.rows("ATTACH 'o.duckdb'")
	c.commitsForGood("CREATE TABLE o.t (n INTEGER); COMMIT; CREATE TABLE t (n INTEGER)", "create o.t 0, create t 0",
		"wrote to both")
	c.commitsForGood("CREATE SEQUENCE ids; ALTER SEQUENCE ids OWNED BY t", "create ids 0, alter ids 0", "its owner")
	c.commitsForGood("COPY t TO '/dev/null'", "write_file null 0", "not a plain file")
}

func TestADamagedUndoFileRestoresNothing(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(sharedFile...)
	c.change("CREATE TABLE t AS " + noise(50))
	other, made := c.change("DELETE FROM t WHERE n % 2 = 0"), c.change("DELETE FROM t")
	files, err := filepath.Glob(filepath.Join(w.stateDir(), "*", "undo", made.ChangeID))
	must(t, err)
	file := only(t, files)
	whole, err := os.ReadFile(file)
	must(t, err)
	anothers, err := os.ReadFile(filepath.Join(filepath.Dir(file), other.ChangeID))
	must(t, err)

	damaged := [][]byte{{}, whole[:len(whole)/2], whole[:len(whole)-1], anothers}
	for _, at := range []int{0, 3, 8, 100, len(whole) - 1} {
		flipped := append([]byte{}, whole...)
		flipped[at] ^= 1
		damaged = append(damaged, flipped)
	}
	for _, content := range damaged {
		must(t, os.WriteFile(file, content, 0o600))
		equal(t, c.queryErr(c.sendUndo(made)).ErrorType, op.UndoDamaged)
		c.expect("SELECT count(*) FROM t", "[[0]]")
	}
	must(t, os.WriteFile(file, whole, 0o600))
	c.undo(made)
	c.undo(other)
	c.expect("SELECT count(*) FROM t", "[[50]]")
}
