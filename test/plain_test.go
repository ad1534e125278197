package test

import (
	"fmt"
	"testing"
)

// warmUp sends enough reads for the engine to take the short way with plain ones.
func (c *client) warmUp() {
	for range 60 {
		c.rows("SELECT 1")
	}
	c.rows("SELECT count(*) FROM duckdb_functions()") // as long as the engine takes to read its catalog
}

func TestAQuickReadSeesEveryCommitBeforeIt(t *testing.T) {
	w := newWorld(t)
	reader, writer := w.mcp(sharedFile...), w.mcp(sharedFile...)
	writer.rows("CREATE TABLE t AS SELECT 0 AS n; COMMIT; CREATE TABLE herd_scratch.s AS SELECT 0 AS n")
	reader.warmUp()
	for n := 1; n <= 40; n++ {
		beside := reader.sql("FROM t, herd_scratch.s")
		writer.rows([]string{"UPDATE t SET n = n + 1", "UPDATE herd_scratch.s SET n = n + 1"}[n%2])
		reader.expect("SELECT t.n + s.n FROM t, herd_scratch.s", fmt.Sprintf("[[%d]]", n))
		reader.object(beside)
	}
	writer.rows("CHECKPOINT")
	writer.rows("DROP TABLE t")
	reader.refuses("FROM t", "does not exist")
}

func TestAQuickReadHidesNeitherTheTimeNorAWrite(t *testing.T) {
	c := newWorld(t).mcp(sharedFile...)
	c.rows(`CREATE SEQUENCE ids; CREATE VIEW clock AS SELECT now(); CREATE VIEW next AS SELECT nextval('ids');
		CREATE MACRO stamp() AS now(); CREATE TABLE g (n INT, "at" AS (now())); INSERT INTO g VALUES (1)`)
	c.warmUp()
	for _, sql := range []string{"SELECT now()", "SELECT current_timestamp", "FROM clock", "SELECT stamp()", "FROM g",
		"FROM next", "SELECT ago(INTERVAL 1 DAY)",
		"SELECT localtime", "SELECT current_localtimestamp()", "SELECT random()", "SELECT uuid()"} {
		c.rows(sql)
		if first := c.rows(sql); c.rows(sql) == first {
			t.Errorf("%s gave %s twice", sql, first)
		}
	}
	c.rows("CREATE VIEW later AS SELECT now()")
	earlier := c.rows("FROM later")
	equal(t, c.rows("FROM later") == earlier, false)
}

func TestAQuickReadAnswersAsASlowOneDoes(t *testing.T) {
	c := newWorld(t).mcp(append(sharedFile, "--max-rows", "3")...)
	c.rows("CREATE TABLE t AS SELECT n, 'row ' || n AS s, [n] AS l FROM range(300000) t(n)")
	queries := []string{
		"SELECT 1, 1, NULL, DATE '2024-02-29'", "FROM t", "FROM t ORDER BY n DESC", "FROM t LIMIT 3",
		"FROM t LIMIT 2 OFFSET 7", "FROM t WHERE n < 3",
		"SELECT n, n FROM t WHERE n = 5 -- five", "SELECT 1 UNION ALL SELECT 2", "VALUES (1), (2), (3), (4)",
		"SELECT count(*) FROM t GROUP BY n % 2",
		"FROM t WHERE", "FROM t ORDER BY", "SELECT nope FROM t", "SELECT s::INT FROM t", "FROM missing", "SELECT $1",
	}
	answers := func() (all []string) {
		for _, sql := range queries {
			result := decode[toolResult](t, c.wait(c.sql(sql)).Result)
			if result.IsError {
				all = append(all, result.Content[0].Text)
			} else {
				all = append(all, fmt.Sprintf("%+v", decode[table](t, result.StructuredContent)))
			}
		}
		return all
	}
	slow := answers()
	c.warmUp()
	for range 3 { // the second time makes a plan, and the third uses it
		for i, quick := range answers() {
			equal(t, quick, slow[i])
		}
	}
}

func TestAQuickReadInASessionSeesItsOwnStateAndEveryCommit(t *testing.T) {
	w := newWorld(t)
	c, writer := w.mcp(sharedFile...), w.mcp(sharedFile...)
	writer.rows("CREATE TABLE t AS SELECT 0 AS n; CREATE TABLE shadowed AS SELECT 'shared' AS whose")
	s := c.session()
	s.do("CREATE TEMP TABLE shadowed AS SELECT 'mine' AS whose")
	c.warmUp()
	for n := 1; n <= 5; n++ {
		s.expect("FROM shadowed", `[["mine"]]`)
		writer.rows("UPDATE t SET n = n + 1")
		s.expect("FROM t", fmt.Sprintf("[[%d]]", n))
	}
	writer.rows("CHECKPOINT")
	s.expect("FROM t", "[[5]]")
	s.do("UPDATE t SET n = 6")
	s.expect("FROM t", "[[6]]")
	s.do("CREATE TEMP VIEW clock AS SELECT now()")
	c.warmUp()
	earlier := string(s.do("FROM clock").Rows)
	equal(t, string(s.do("FROM clock").Rows) == earlier, false)
}

func TestARepeatedLookupAnswersEachCallerAsItsOwnRulesSay(t *testing.T) {
	w := newWorld(t)
	owner := w.mcp(sharedFile...)
	owner.rows(`CREATE TABLE t (id INTEGER PRIMARY KEY, name VARCHAR); INSERT INTO t SELECT n, 'n' || n FROM range(50) r(n);
		CREATE SCHEMA other; CREATE TABLE other.t AS SELECT 2 AS id, 'other' AS name FROM range(2)`)
	w.write("policy.yaml", "rules:\n  - mask: {main.t.name: \"'***'\"}\n    rows: {main.t: id % 2 = 0}\n")
	bound := w.mcp(append([]string{"--policy", "policy.yaml"}, sharedFile...)...)
	owner.warmUp()
	const lookup = "SELECT name FROM t WHERE id = "
	for range 2 {
		for id := range 20 {
			owner.expect(fmt.Sprint(lookup, id), fmt.Sprintf(`[["n%d"]]`, id))
		}
		for id := range 20 {
			bound.expect(fmt.Sprint(lookup, id), []string{`[["***"]]`, `[]`}[id%2])
		}
	}
	owner.expect("USE other; "+lookup+"2", `[["other"],["other"]]`)
	owner.expect("CREATE TEMP TABLE t AS SELECT 2 AS id, 'temp' AS name; "+lookup+"2", `[["temp"]]`)
	for range 3 {
		owner.expect(lookup+"'2'", `[["n2"]]`)
	}
	owner.refuses(lookup+"'two'", "LINE 1: "+lookup+"'two'")
}
