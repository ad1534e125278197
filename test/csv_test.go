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
	// otherwise is the rows that the expression in the warning gives.
	otherwise string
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
	if contains(c.t, got.Warning, f.warning); f.warning == "" {
		equal(c.t, got.Warning, "")
	}
	if f.otherwise != "" {
		_, expression, _ := strings.Cut(got.Warning, "read it with: ")
		other := query(expression)
		equal(c.t, string(other.Rows), f.otherwise)
		equal(c.t, strings.Contains(other.Warning, "read it with"), false)
	}
}

func TestACSVFileAsPeopleSaveItGivesTheCleanFilesRows(t *testing.T) {
	const (
		header, first, second = "item,day,n\n", "nut,2024-01-15,1200\n", "bolt,2024-02-03,-2.5\n"
		body                  = first + second
		sql, rows             = "SELECT item, day, n FROM {}", `[["nut","2024-01-15",1200],["bolt","2024-02-03",-2.5]]`
	)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(header + body) }
	files := map[string]saved{
		"clean":                   {content: header + body},
		"empty lines first":       {content: "\n\n" + header + body},
		"title":                   {content: "Stock\n\n" + header + body, warning: `above the table, from "Stock"`},
		"title from Windows":      {content: "\ufeffStock\r\n\r\n" + with("\n", "\r\n"), warning: "above the table"},
		"facts above":             {content: "Account:,DE12\nFrom:,2024-01-01\n\n" + header + body, warning: "2 rows above"},
		"units row":               {content: header + ",,kg\n" + body, warning: "below the header"},
		"total row":               {content: header + body + "Total,,1197.5\n", warning: "as a total"},
		"footer":                  {content: header + body + "\nSource: our own count\n", warning: "as a footer"},
		"padded with NUL":         {content: header + body + "\x00\x00", warning: "left out"},
		"line of spaces":          {content: header + first + "   \n" + second, warning: "1 empty row"},
		"row of separators":       {content: header + body + ",,\n", warning: "1 empty row"},
		"header again":            {content: header + first + header + second, warning: "repeat of the header"},
		"comment":                 {content: header + first + "# checked, twice\n" + second, warning: "as a comment"},
		"rule":                    {content: header + "----,---,-\n" + body, warning: "left out"},
		"separator at the end":    {content: with("\n", ",\n")},
		"space after a separator": {content: with(",", ", ")},
		"German":                  {content: with(",", ";", "1200", "1.200", "2.5", "2,5", "2024-01-15", "15.01.2024", "2024-02-03", "03.02.2024")},
		"American":                {content: with("1200", `"1,200"`, "-2.5", "(2.5)", "2024-01-15", "1/15/2024", "2024-02-03", "2/3/2024")},
		"Swiss":                   {content: with("1200", "1'200", "-2.5", "2.5-")},
		"long dates":              {content: with("2024-01-15", `"Monday, January 15, 2024"`, "2024-02-03", `"Saturday, February 3rd, 2024"`)},
		"currency":                {content: with("1200", "$1200", "-2.5", "-$2.50"), warning: `without the unit "$"`},
	}
	for name, f := range files {
		f.sql, f.rows = sql, rows
		files[name] = f
	}
	w := newWorld(t)
	w.expectFiles(w.mcp(), ".csv", files)
}

func TestACSVFileIsReadInItsOnlySoundWay(t *testing.T) {
	w := newWorld(t)
	w.write("plan 2.csv", "n\n1\n")
	w.expectFiles(w.mcp(), ".csv", map[string]saved{
		"plan [2]":       {content: "n\n2\n", rows: "[[2]]"},
		"late fractions": {content: "n\n" + strings.Repeat("2\n", 25000) + strings.Repeat("0.4\n", 1000), sql: "SELECT round(sum(n), 6) FROM {}", rows: "[[50400]]"},
		"short row":      {content: "a,b,c\n1,2,3\n4,5\n", sql: "SELECT a, b, c FROM {}", rows: "[[1,2,3],[4,5,null]]", warning: "fewer cells"},
		"thousands":      {content: "Artikel;Menge;Preis\nA;1.200;3,50\nB;2.500;3,50\nC;1.000;3,50\n", sql: "SELECT sum(Menge) FROM {}", rows: "[[4700]]"},
		"female":         {content: "name,sex\nAna,F\nEva,F\n", rows: `[["Ana","F"],["Eva","F"]]`},
		"codes":          {content: "zip,phone,gene,version\n01234,+4712345678,2310009E13,1.10\n", rows: `[["01234","+4712345678","2310009E13","1.10"]]`},
		"hash marks":     {content: "id,tag\n1,#a\n2,b#c\n#3,d\n", rows: `[["1","#a"],["2","b#c"],["#3","d"]]`},
		"years as names": {content: "\"Source\",\"Bank\",\n\n\"Country\",\"2020\",\"2021\",\n\"Chad\",\"3\",\"4\",\n", sql: `SELECT "2021" FROM {}`, rows: "[[4]]", warning: "above"},
		"afternoon":      {content: "at,n\n3:04 PM,1\n11:00 AM,2\n", sql: `SELECT max("at") FROM {}`, rows: `[["15:04:00"]]`},
		"no value":       {content: "code,n\nNA,1\nDE,n/a\n", rows: `[["NA",1],["DE",null]]`, warning: `"n/a"`},
		"one column":     {content: "Stock\n\"\"\nn\n1\n2\n", rows: "[[1],[2]]", warning: "above"},
		"trailing lines": {content: "n\n1\n2\n\n\n", rows: "[[1],[2]]", warning: "2 empty rows"},
		"names":          {content: "full name\nAna Lee\nBob Roy\n", rows: `[["Ana Lee"],["Bob Roy"]]`},
		"row names":      {content: "a,b\nx,1,2\ny,3,4\n", rows: `[["x",1,2],["y",3,4]]`, warning: "names are shifted"},
		"web page":       {content: "<!DOCTYPE html>\n<p>Sign in</p>\n", rows: `[["<p>Sign in</p>"]]`, warning: "web page"},
		"empty":          {rows: "[]", warning: "is empty"},
	})
}

func TestAnAmbiguousCSVFileNamesBothReadings(t *testing.T) {
	w := newWorld(t)
	w.expectFiles(w.mcp(), ".csv", map[string]saved{
		"dates":      {content: "d,n\n03/04/2026,1\n", rows: `[["2026-04-03",1]]`, warning: "read day first (%d/%m/%Y) but also fit month first", otherwise: `[["2026-03-04",1]]`},
		"marks":      {content: "k;n\na;1.200\nb;2.500\n", rows: `[["a",1.2],["b",2.5]]`, warning: "may be 1200", otherwise: `[["a",1200],["b",2500]]`},
		"century":    {content: "born,n\n15/03/55,1\n", rows: `[["2055-03-15",1]]`, warning: "century", otherwise: `[["1955-03-15",1]]`},
		"serial":     {content: "shipped,n\n45306,1\n", rows: "[[45306,1]]", warning: "may be dates", otherwise: `[["2024-01-15 00:00:00",1]]`},
		"months":     {content: "d;n\n3. März 2024;1\n", rows: `[["3. März 2024",1]]`, warning: "may be a date", otherwise: `[["2024-03-03",1]]`},
		"stray":      {content: "n\n1.5\n2\nabout 3\n", rows: `[["1.5"],["2"],["about 3"]]`, warning: `"about 3"`, otherwise: "[[1.5],[2],[null]]"},
		"company":    {content: "firm,n\nBP,1\nEni,2\nTotal,7\n", sql: "SELECT sum(n) FROM {}", rows: "[[10]]", warning: "may be a total", otherwise: "[[3]]"},
		"average":    {content: "k,n\na,1\nb,3\nAverage,2\n", sql: "SELECT sum(n) FROM {}", rows: "[[6]]", warning: "may be a total", otherwise: "[[4]]"},
		"empty line": {content: "n\n1\n\n2\n", rows: "[[1],[null],[2]]", warning: "1 empty line", otherwise: "[[1],[2]]"},
		"no header":  {content: "Ana,Oslo\nBob,Oslo\n", sql: "SELECT count(*) FROM {}", rows: "[[1]]", warning: "may be data", otherwise: "[[2]]"},
		"in quotes":  {content: "\"a,b\"\n\"x,2\"\n", rows: `[["x,2"]]`, warning: "a row of 2 cells", otherwise: `[["x",2]]`},
		"printed":    {content: "name    n\nAna L  12\n", rows: `[["Ana L  12"]]`, warning: "a row of 2 cells", otherwise: `[["Ana L",12]]`},
	})
}

func TestWhatLiesPastTheHeadOfALargeFileIsReadRight(t *testing.T) {
	const rows = 25000
	head := "name,day,n\n" + strings.Repeat(strings.Repeat("x", 80)+",2024-01-15,2\n", rows)
	sum := "SELECT count(*), round(sum(n), 6), max(day) FROM {}"
	w := newWorld(t)
	c := w.mcp()
	w.expectFiles(c, ".csv", map[string]saved{
		"clean":    {content: head, sql: sum, rows: `[[25000,50000,"2024-01-15"]]`},
		"fraction": {content: head + "y,2024-01-16 10:30,0.4\n", sql: sum, rows: `[[25001,50000.4,"2024-01-16 10:30:00"]]`},
		"total":    {content: head + "Total,,50000\n", sql: sum, rows: `[[25000,50000,"2024-01-15"]]`, warning: "as a total"},
		"peek":     {content: head + "Total,,50000\n", sql: "SELECT n FROM {} LIMIT 1", rows: "[[2]]"}, // whose end is not looked at
	})
	c.expect("CREATE TABLE t AS FROM 'peek.csv'; SELECT sum(n) FROM t", "[[50000]]")
	c.expect("CREATE TABLE u AS FROM 'clean.csv'; SELECT sum(n) FROM u", "[[50000]]")
	w.write("clean.csv", head+"y,2024-01-16,0.5\n")
	c.expect("SELECT sum(n) FROM 'clean.csv'", "[[50000.5]]")

	lines := strings.Repeat(fmt.Sprintf(`{"pad":%q,"n":2}`+"\n", strings.Repeat("x", 80)), rows)
	w.expectFiles(c, ".jsonl", map[string]saved{
		"fraction": {content: lines + `{"n":0.5}`, sql: "SELECT sum(n) FROM {}", rows: "[[50000.5]]"},
		"new key":  {content: lines + `{"late":7}`, sql: "SELECT sum(late) FROM {}", rows: "[[7]]"},
		"star":     {content: lines + `{"late":7}`, sql: "FROM {} WHERE pad IS NULL", rows: "[[null,null,7]]"},
		"huge":     {content: lines + `{"n":9007199254740993}`, sql: "SELECT max(n) FROM {}", rows: `[["9007199254740993"]]`},
		"loaded":   {content: lines + `{"n":0.5}`, sql: "CREATE TABLE j AS FROM {}; SELECT sum(n) FROM j", rows: "[[50000.5]]"},
	})
}

func TestAJSONFileGivesItsRowsOrNamesTheCause(t *testing.T) {
	w := newWorld(t)
	c := w.mcp()
	w.expectFiles(c, ".json", map[string]saved{
		"clean":        {content: `[{"zip": "01234", "day": "2024-01-15", "o": {"n": 1.5}}]`, rows: `[["01234","2024-01-15",{"n":1.5}]]`},
		"marked":       {content: "\ufeff[{\"n\": 1}, {\"n\": 2}]", rows: "[[1],[2]]"},
		"no value":     {content: `[{"n": 1.5}, {"n": "n/a"}]`, rows: "[[1.5],[null]]", warning: `"n/a"`},
		"dates":        {content: `[{"d": "03-04-2026"}]`, rows: `[["2026-04-03"]]`, warning: "also fit month first", otherwise: `[["2026-03-04"]]`},
		"nested dates": {content: `[{"o": {"d": "03-04-2026"}}]`, rows: `[[{"d":"2026-04-03"}]]`, warning: "is a guess", otherwise: `[[{"d":"2026-03-04"}]]`},
		"in quotes":    {content: `[{"n": "1,200.50"}, {"n": "3"}]`, rows: `[["1,200.50"],["3"]]`, warning: "numbers in quotes", otherwise: "[[1200.5],[3]]"},
		"spaces":       {content: `[{"k": "a"}, {"k": " a "}]`, rows: `[["a"],[" a "]]`, warning: "spaces", otherwise: `[["a"],["a"]]`},
	})
	for content, cause := range map[string]string{
		"// note\n[]": "comment", "```json\n[]\n```": "code fence", `[{"n": 1},]`: "comma after its last", "[{'n': 1}]": "single quotes", "{\"n\": 1},\n{\"n\": 2}": "no array",
	} {
		w.write("bad.json", content)
		c.refuses("FROM 'bad.json'", cause)
	}
}

func TestTheUsersOptionsAndOwnParsingAreRespected(t *testing.T) {
	w := newWorld(t)
	w.write("de.csv", "k;n;d\na;1.200;03/04/2026\nb;2,5;05/06/2026\n")
	c := w.mcp()
	c.expect("SELECT n FROM read_csv('de.csv', all_varchar = true)", `[["1.200"],["2,5"]]`)
	c.expect("SELECT n FROM read_csv('de.csv', types = {'n': 'VARCHAR'})", `[["1.200"],["2,5"]]`)
	c.expect("SELECT count(*) FROM read_csv('de.csv', header = false)", "[[3]]")
	c.expect("SELECT replace(n, ',', '_') FROM 'de.csv'", `[["1.200"],["2_5"]]`)
	c.expectFile("de.csv", saved{sql: "SELECT min(d), sum(n) FROM read_csv({}, dateformat = '%m/%d/%Y')", rows: `[["2026-03-04",1202.5]]`})
}

func TestAFileIsCheckedHoweverItIsNamedAndWhereverItsRowsGo(t *testing.T) {
	w := newWorld(t)
	w.write("de.csv", "n;price\n1.200;3,50\n")
	w.write("parts/a.csv", "n;price\n1;2\n")
	w.write("parts/b.csv", "Stock\n\nprice;n\n3,50;1.200\n")
	w.write("parts/c.csv", "")
	w.write("tools.yaml", `tools: [{name: pieces, output: text, sql: "SELECT sum(n) FROM read_csv('parts/' || $part || '.csv')", params: [{name: part, type: string}]}]`)
	c := w.mcp("--tools", "tools.yaml")
	for _, sql := range []string{"FROM de.csv", "TABLE 'de.csv'", "FROM read_csv('de' || '.csv')", "SELECT a.* FROM ('de.csv' a JOIN 'de.csv' b USING (n))"} {
		c.expect(sql, "[[1200,3.5]]")
	}
	c.expect("FROM 'parts/*.csv'", "[[1,2],[1200,3.5]]")
	contains(t, c.table(c.sql("CREATE TABLE t (n DOUBLE, price TEXT); COPY t FROM 'de.csv' (DELIMITER ';', HEADER)")).Warning, "misread")
	for tool, arguments := range map[string]object{
		"export": {"sql": "FROM 'parts/b.csv'", "format": "csv"}, "chart": {"sql": "FROM 'parts/b.csv'"}, "pieces": {"part": "b"},
	} {
		contains(t, string(c.wait(c.Tool(tool, arguments)).Result), "above the table")
	}
}

func TestAViewFindsItsFileBesideTheDatabaseAndWarnsOfAMisreading(t *testing.T) {
	w := newWorld(t)
	w.write("towns.csv", "town\nOslo\n")
	w.write("de.csv", "n;price\n1.200;3,50\n")
	w.mustRun("query", "--standalone", "--read-write", "--db-path", "db.duckdb", "CREATE VIEW towns AS FROM 'towns.csv'; CREATE VIEW de AS FROM 'de.csv'")
	host := *w
	host.dir = "/"
	host.mcp("--db-path", w.path("db.duckdb")).expect("FROM towns", `[["Oslo"]]`)

	c := w.mcp("--db-path", "db.duckdb")
	_, expression, _ := strings.Cut(c.table(c.sql("FROM de")).Warning, "Read it right with: ")
	c.expect("FROM "+expression, "[[1200,3.5]]")
}

func TestAFormatThatIsNotSupportedIsNamed(t *testing.T) {
	w := newWorld(t)
	w.write("x.arrow", "ARROW1")
	c := w.mcp("--read-write")
	c.refuses("FROM 'x.arrow'", "Arrow is not supported")
	c.refuses("FROM 'old.xls'", "not supported", ".xlsx")
	for name, cause := range map[string]string{"out.arrow": "Arrow is not supported", "out.xlsx": "export", "out.sqlite": "does not write databases"} {
		c.refuses("COPY (SELECT 1) TO '"+name+"'", cause)
		equal(t, w.exists(name), false)
	}
	c.refuses("LOAD excel", "without an extension")
}

func TestAPivotWithAParameterSaysHowToWriteIt(t *testing.T) {
	c := newWorld(t).mcp()
	pivot := func(on string) object {
		return object{
			"sql":    "WITH s AS (FROM (VALUES ('a', 'q1', 1), ('b', 'q1', 2)) t(zone, q, n) WHERE zone = $zone) PIVOT s ON " + on + " USING sum(n)",
			"params": object{"zone": "b"},
		}
	}
	contains(t, c.mistake(c.Tool("execute_query", pivot("q"))).Error, "PIVOT", "ON q IN (")
	equal(t, string(c.table(c.Tool("execute_query", pivot("q IN ('q1')"))).Rows), `[["b",2]]`)
}
