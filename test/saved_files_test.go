package test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

// saved is a file, and what a query of it must give.
type saved struct {
	content string
	// sql has {} for the file, and is FROM {} if it is empty.
	sql, rows string
	// warning is part of the warning. If it is empty there must be none.
	warning string
	// depends is a query that must fail with AmbiguousFile, and readings are what it gives with each
	// call that is offered.
	depends  string
	readings []string
}

// expectFiles writes each file under its name with an ending, and queries it.
func (w *world) expectFiles(c *client, ending string, files map[string]saved) {
	for name, f := range files {
		w.t.Run(name, func(t *testing.T) {
			w.write(name+ending, f.content)
			c.as(t).expectFile(name+ending, f)
		})
	}
}

func (c *client) expectFile(name string, f saved) {
	c.t.Helper()
	query := func(from string) table {
		return c.table(c.sql(strings.ReplaceAll(cmp.Or(f.sql, "FROM {}"), "{}", from)))
	}
	got := query("'" + name + "'")
	equal(c.t, string(got.Rows), f.rows)
	contains(c.t, got.Warning, f.warning)
	if f.warning == "" {
		equal(c.t, got.Warning, "")
	}
	if f.depends == "" {
		return
	}
	calls := c.offeredCalls(strings.ReplaceAll(f.depends, "{}", "'"+name+"'"))
	equal(c.t, len(calls), len(f.readings))
	for i, call := range calls {
		c.expect(strings.ReplaceAll(f.depends, "{}", call), f.readings[i])
	}
}

func TestWhatLiesPastTheHeadOfALargeFileIsReadRight(t *testing.T) {
	const rows = 25000
	head := "name,day,n\n" + strings.Repeat(strings.Repeat("x", 80)+",2024-01-15,2\n", rows)
	sum := "SELECT count(*), round(sum(n), 6), max(day) FROM {}"
	w := newWorld(t)
	c := w.mcp()
	w.expectFiles(c, ".csv", map[string]saved{
		"clean": {content: head, sql: sum, rows: `[[25000,50000,"2024-01-15"]]`},
		"fraction": {
			content: head + "y,2024-01-16 10:30,0.4\n", sql: sum, rows: `[[25001,50000.4,"2024-01-16 10:30:00"]]`,
		},
		"total": {
			content: head + "Total,,50000\n", sql: sum, rows: `[[25000,50000,"2024-01-15"]]`, warning: "as a total",
		},
		"peek": {
			content: head + "Total,,50000\n", sql: "SELECT n FROM {} LIMIT 1", rows: "[[2]]", warning: "as a total",
		},
		"late mark": {
			content: "k,n\n" + strings.Repeat("a,1.100\n", 99000) + "b,\"1,5\"\n",
			sql:     "SELECT n FROM {} LIMIT 1", rows: `[["1.100"]]`, warning: "as written",
		},
	})
	c.expect("SELECT sum(n) FROM read_csv('fraction.csv', store_rejects = true)", "[[50000.4]]")
	c.expect("CREATE TABLE t AS FROM 'peek.csv'; SELECT sum(n) FROM t", "[[50000]]")
	c.expect("CREATE TABLE u AS FROM 'clean.csv'; SELECT sum(n) FROM u", "[[50000]]")
	w.write("clean.csv", head+"y,2024-01-16,0.5\n")
	c.expect("SELECT sum(n) FROM 'clean.csv'", "[[50000.5]]")

	lines := strings.Repeat(fmt.Sprintf(`{"pad":%q,"n":2}`+"\n", strings.Repeat("x", 80)), rows)
	w.expectFiles(c, ".jsonl", map[string]saved{
		"fraction": {content: lines + `{"n":0.5}`, sql: "SELECT sum(n) FROM {}", rows: "[[50000.5]]"},
		"new key":  {content: lines + `{"late":7}`, sql: "SELECT sum(late) FROM {}", rows: "[[7]]"},
		"star":     {content: lines + `{"late":7}`, sql: "FROM {} WHERE pad IS NULL", rows: "[[null,null,7]]"},
		"huge": {
			content: lines + `{"n":9007199254740993}`, sql: "SELECT max(n) FROM {}", rows: `[["9007199254740993"]]`,
		},
		"many digits": {
			content: lines + `{"n":1234567890123456.78}` + "\n" + lines, sql: "SELECT sum(n)::TEXT FROM {}",
			rows: `[["1234567890223456.78"]]`,
		},
		"loaded": {
			content: lines + `{"n":0.5}`, sql: "CREATE TABLE j AS FROM {}; SELECT sum(n) FROM j", rows: "[[50000.5]]",
		},
	})
}
