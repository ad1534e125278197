package test

import (
	"fmt"
	"testing"
)

func (c *client) rehearse(sql string) written {
	c.t.Helper()
	w := c.written(c.Tool("execute_query", object{"sql": sql, "dry_run": true}))
	equal(c.t, w.DryRun && w.ChangeID == "", true)
	return w
}

// shows spells the rows before and after the last change.
func (w written) shows() string {
	last := w.Changes[len(w.Changes)-1]
	return fmt.Sprintf("%s %s", last.Before, last.After)
}

func TestADryRunShowsTheRealRowsAndLeavesNothing(t *testing.T) {
	needUnix(t, "/dev/null")
	w := newWorld(t)
	c := w.mcp(append([]string{"--no-sandbox"}, sharedFile...)...)
	c.change("CREATE TABLE t AS SELECT n, 'a' AS v FROM range(8) t(n); CREATE VIEW few AS SELECT 1; " +
		"CREATE SEQUENCE ids")
	before := c.snapshot()

	equal(t, c.rehearse("UPDATE t SET v = 'b' WHERE n > 5").shows(), `[[6,"a"] [7,"a"]] [[6,"b"] [7,"b"]]`)
	equal(t, c.rehearse("DROP TABLE t").shows(), `[[0,"a"] [1,"a"] [2,"a"] [3,"a"] [4,"a"]] []`)
	script := c.rehearse("DELETE FROM t WHERE n > 0; COMMIT; INSERT INTO t FROM t; COMMIT; SELECT count(*) FROM t")
	equal(t, fmt.Sprintf("%s; %s; %s", script, script.shows(), script.Rows),
		`delete t 7, insert t 1; [] [[0,"a"]]; [[2]]`)
	for sql, want := range map[string]string{
		"ALTER TABLE t ALTER n TYPE DECIMAL(4, 1)": "[n BIGINT] [n DECIMAL(4,1)]",
		"ALTER TABLE t RENAME TO u":                "[CREATE TABLE t] [CREATE TABLE u]",
		"COMMENT ON COLUMN t.n IS 'it'":            "[] [COMMENT ON n 'it']",
		"CREATE OR REPLACE VIEW few AS SELECT 2":   "[CREATE VIEW few AS SELECT 1] [CREATE VIEW few AS SELECT 2]",
	} {
		change := only(t, c.rehearse(sql).Changes)
		equal(t, fmt.Sprint(change.TextBefore, change.TextAfter), want)
	}

	contains(t, c.rehearse("ATTACH 'other.duckdb'; CREATE TABLE other.u AS FROM t").Warning,
		"would create the database")
	equal(t, w.exists("other.duckdb"), false)
	contains(t, c.rehearse("SELECT setval('ids', 100)").Warning, "Not done in a dry run")
	c.expect("SELECT nextval('ids')", "[[1]]")
	device := c.rehearse("COPY t TO '/dev/null'")
	equal(t, device.Undoable, false)
	contains(t, device.Warning, "could not be undone", "/dev/null")
	c.hasSnapshot(before)
}

func TestTheShellDrawsAChangeAsADiff(t *testing.T) {
	w := newWorld(t)
	c := w.mcp(sharedFile...)
	c.change("CREATE TABLE t AS SELECT n, [n] AS l, 'a' AS v FROM range(2) t(n)")
	for _, write := range [][2]string{
		{
			"UPDATE t SET l = []",
			"update 2 rows of t\n  n  l    v\n- 0  [0]  a\n+ 0  []   a\n- 1  [1]  a\n+ 1  []   a\n",
		},
		{
			"ALTER TABLE t DROP COLUMN l",
			"alter table t (drop column l)\n- l BIGINT[]\n  n  l   v\n  0  []  a\n  1  []  a\n",
		},
		{"ALTER TABLE t RENAME v TO w", "alter table t (rename column v to w)\n- v VARCHAR\n+ w VARCHAR\n"},
	} {
		shown := w.mustRun("history", c.change(write[0]).ChangeID[:8])
		equal(t, shown[max(len(shown)-len(write[1]), 0):], write[1])
	}
}
