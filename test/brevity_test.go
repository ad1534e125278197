package test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAModelGetsAFewRowsOfAResultThatIsCutAnyway(t *testing.T) {
	w := newWorld(t)
	m := w.listen()
	token, c := w.token("ana", "reader"), w.mcp()
	const large = "FROM range(5000)"
	for _, model := range []*client{c, m.join(token, legacy), m.join(token, extension)} {
		preview := model.table(model.sql(large))
		equal(t, fmt.Sprint(preview.RowCount, preview.Truncated), "20 true")
		contains(t, preview.Warning, "of over 1024", "max_rows", "export")
	}
	equal(t, c.table(c.sql("FROM range(1024)")).RowCount, 1024)
	equal(t, c.table(c.Tool("execute_query", object{"sql": large, "max_rows": 9000})).RowCount, 1024)
	equal(t, len(c.rows("SELECT repeat('x', 49000)")), 49006)
	equal(t, len(c.rows("SELECT repeat('x', 51000)")) < 2100, true)

	first := decode[struct {
		ResultID   string
		NextOffset int
	}](t, c.object(c.Tool("execute_query", object{"sql": large, "keep": true})))
	equal(t, first.NextOffset, 20)
	equal(t, c.table(c.Tool("fetch_rows", object{"result_id": first.ResultID, "offset": 20})).RowCount, 1024)

	for _, flags := range [][]string{{"--max-rows", "1024"}, {"--max-chars", "50000"}} {
		chosen := w.mcp(flags...)
		equal(t, chosen.table(chosen.sql(large)).RowCount, 1024)
	}
	contains(t, m.http("POST /api/tools/execute_query", token, `{"sql": "`+large+`"}`).body, `"rowCount":1024`)
	contains(t, w.mustRun("query", "--format", "json", large), `"rowCount":5000`)

	const quotesMuch = "SELECT ('first' || repeat('x', 9000) || 'last')::INT"
	short := c.queryErr(c.sql(quotesMuch)).Error
	contains(t, short, "Could not convert string 'first", "last' to INT32", "LINE 1")
	whole, _ := w.run("query", quotesMuch)
	equal(t, fmt.Sprint(len(short) < 1500, len(whole) > 9000), "true true")
}

func TestAListThatIsCutAnywayIsShort(t *testing.T) {
	w := newWorld(t)
	var script strings.Builder
	for n := range 200 {
		fmt.Fprintf(&script, "CREATE TABLE t%d%s (n INT);", n, strings.Repeat("_long", 50))
		w.write(fmt.Sprintf("in/f%d%s.xls", n, strings.Repeat("_long", 45)), "")
	}
	c := w.mcp("--init-sql", script.String())
	for _, call := range []struct {
		tool      string
		arguments object
		count     string
	}{
		{"describe", nil, `"tableCount":200`},
		{"list_tables", nil, `"tableCount":200`},
		{"describe", object{"name": "in"}, `"fileCount":200`},
	} {
		text := c.object(c.Tool(call.tool, call.arguments))
		contains(t, string(text), call.count, `"truncated":true`, "0_long")
		if size := utf8.RuneCount(text); size > 16000 {
			t.Errorf("%s gave %d characters", call.tool, size)
		}
	}
	equal(t, len(decode[described](t, c.object(c.Tool("list_tables", object{"pattern": "t1"}))).Tables), 111)
}

func TestAConversationIsWarnedOnceOfEachContentOfAFile(t *testing.T) {
	w := newWorld(t)
	report := func(month, n int) string {
		return fmt.Sprintf("Sales of month %d\n\nitem,n\ntea,%d\njam,2\nrye,3\nTotal,%d\n", month, n, n+5)
	}
	for month := range 9 {
		w.write(fmt.Sprintf("sales/%d.csv", month), report(month, 1))
	}
	m := w.listen(append([]string{"--allow-dir", w.dir}, sharedFile...)...)
	token, c := w.token("ana", "reader"), w.mcp(sharedFile...)
	const sum, warned, reminded = "SELECT sum(n) FROM 'sales/0.csv'", "as a total", `"warnedBefore":["sales/0.csv"]`
	expect := func(c *client, want string) {
		t.Helper()
		result := string(c.object(c.sql(sum)))
		contains(t, result, want)
		equal(t, strings.Contains(result, `"warning"`), want == warned)
	}
	c.refuses("SELECT error('no') FROM 'sales/0.csv'", "no")
	for _, conversation := range []*client{c, w.mcp(sharedFile...), m.join(token, legacy), m.join(token, legacy)} {
		expect(conversation, warned)
		expect(conversation, reminded)
	}
	for range 2 { // describe would not repeat this one
		contains(t, c.table(c.sql("FROM read_csv('sales/0.csv', normalize_names = true)")).Warning, warned)
	}
	stateless := m.join(token, extension)
	expect(stateless, warned)
	expect(stateless, warned)

	w.kill(w.engine().PID)
	expect(c, reminded)
	contains(t, c.describe("sales/0.csv").Warning, warned)
	w.write("sales/0.csv", report(0, 10))
	expect(c, warned)

	equal(t, c.table(c.sql("SELECT sum(n) FROM 'sales/*.csv'")).Warning, `sales/*.csv: In sales/0.csv: `+
		`1 row above the table, from "Sales of month 0", was left out. The row "Total 15" was left out, as a total. `+
		`Likewise in every other file.`)
	w.write("sales/9.csv", "item,n\ntea,1\nfig\njam,2\n")
	contains(t, c.table(c.sql("SELECT sum(n) FROM 'sales/*.csv'")).Warning,
		"Likewise in sales/1.csv and 7 more. In sales/9.csv: 1 row has fewer cells")
}

func TestSearchGivesAColumnOfASeriesOfFilesOnce(t *testing.T) {
	w := newWorld(t)
	for day := range 5 {
		w.write(fmt.Sprintf("days/%d.csv", day), "customer_id\n1\n")
	}
	w.write("customers.csv", "id\n1\n")
	c := w.mcp()
	equal(t, fmt.Sprint(c.search("customer", 0)),
		"[{file customers.csv 'customers.csv' } {column customer_id 'days/0.csv' }]")
	contains(t, string(c.object(c.Tool("search_catalog", object{"query": "customer"}))),
		`"alsoIn":["'days/1.csv'","'days/2.csv'","'days/3.csv'","'days/4.csv'"]`, `"matchCount":6`)
	equal(t, len(c.search("customer", 20)), 6)
}
