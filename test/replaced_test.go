package test

import (
	"os"
	"path/filepath"
	"testing"
)

// create makes a database with one table of one word, and leaves it closed.
func (w *world) create(name, word string) {
	w.t.Helper()
	w.mustRun("query", "--standalone", "--read-write", "--db-path", name, "CREATE TABLE t AS SELECT '"+word+"' AS word")
}

var replacements = map[string]func(w *world){
	"renamed over": func(w *world) { must(w.t, os.Rename(w.path("new.duckdb"), w.path("db.duckdb"))) },
	"copied over": func(w *world) {
		content, err := os.ReadFile(w.path("new.duckdb"))
		must(w.t, err)
		must(w.t, os.WriteFile(w.path("db.duckdb"), content, 0o600))
	},
}

func TestEveryAnswerIsAboutTheFileNowAtThePath(t *testing.T) {
	needUnix(t, "way to overwrite an open database")
	for name, replace := range replacements {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.create("db.duckdb", "old")
			w.create("new.duckdb", "new")
			c := w.mcp(append(sharedFile, "--release-after", "0")...)
			c.rows("INSERT INTO t VALUES ('in the old log')")
			replace(w)
			c.rows("INSERT INTO t VALUES ('after')")
			c.expect("FROM t", `[["new"],["after"]]`)
			w.mustRun("stop")
			equal(t, w.mustRun("query", "--standalone", "--db-path", "db.duckdb", "--format", "csv", "FROM t"),
				"word\nnew\nafter\n")
		})
	}
}

func TestTheLogOfADeadDaemonIsNotReplayedOnANewFile(t *testing.T) {
	w := newWorld(t)
	w.create("db.duckdb", "old")
	w.create("new.duckdb", "new")
	c := w.mcp(append(sharedFile, "--release-after", "0")...)
	c.rows("INSERT INTO t VALUES ('in the old log')")
	killDaemons(w.stateDir())
	replacements["renamed over"](w)
	c.result("ping", nil)
	c.expect("FROM t", `[["new"]]`)
	setAside, err := filepath.Glob(w.path("db.duckdb.wal-replaced-*"))
	must(t, err)
	only(t, setAside)
}

func TestAFileThatIsOnlyTouchedKeepsItsLog(t *testing.T) {
	w := newWorld(t)
	w.create("db.duckdb", "old")
	c := w.mcp(append(sharedFile, "--release-after", "0")...)
	c.rows("INSERT INTO t VALUES ('logged')")
	engine := w.engine().PID
	info, err := os.Stat(w.dir)
	must(t, err)
	must(t, os.Chtimes(w.path("db.duckdb"), info.ModTime(), info.ModTime()))
	c.rows("CHECKPOINT; INSERT INTO t VALUES ('later')")
	c.expect("SELECT count(*) FROM t", "[[3]]")
	equal(t, w.engine().PID, engine)
}

func TestAMovedFileTakesItsCommitsAndDoesNotComeBackEmpty(t *testing.T) {
	w := newWorld(t)
	w.create("db.duckdb", "old")
	c := w.mcp(append(sharedFile, "--release-after", "0")...)
	c.rows("INSERT INTO t VALUES ('logged')")
	must(t, os.Rename(w.path("db.duckdb"), w.path("moved.duckdb")))
	c.refuses("INSERT INTO t VALUES ('after')", "was removed or moved")
	c.refuses("SELECT 1", "was removed or moved")
	equal(t, w.exists("db.duckdb"), false)
	equal(t, w.mustRun("query", "--standalone", "--db-path", "moved.duckdb", "--format", "csv", "FROM t"),
		"word\nold\nlogged\n")

	w.mustRun(append([]string{"query", "CREATE TABLE t AS SELECT 'afresh'"}, sharedFile...)...)
	c.expect("FROM t", `[["afresh"]]`)
}

func TestAnAttachedFileThatIsReplacedIsOpenedAgain(t *testing.T) {
	needUnix(t, "way to overwrite an open database")
	w := newWorld(t)
	w.create("db.duckdb", "old")
	w.create("new.duckdb", "new")
	c := w.mcp()
	c.expect("ATTACH 'db.duckdb'; FROM db.t", `[["old"]]`)
	replacements["copied over"](w)
	c.expect("FROM db.t", `[["new"]]`)
}
