package test

import (
	"strings"
	"testing"
	"unicode/utf16"
)

func TestACSVFileAsPeopleSaveItGivesTheCleanFilesRows(t *testing.T) {
	const (
		header, first, second = "item,day,n\n", "nut,2024-01-15,1200\n", "bolt,2024-02-03,-2.5\n"
		body                  = first + second
		sql, rows             = "SELECT item, day, n FROM {}", `[["nut","2024-01-15",1200],["bolt","2024-02-03",-2.5]]`
	)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(header + body) }
	files := map[string]saved{
		"clean":              {content: header + body},
		"empty lines first":  {content: "\n\n" + header + body},
		"title":              {content: "Stock\n\n" + header + body, warning: `above the table, from "Stock"`},
		"title from Windows": {content: "\ufeffStock\r\n\r\n" + with("\n", "\r\n"), warning: "above the table"},
		"facts above": {
			content: "Account:,DE12\nFrom:,2024-01-01\n\n" + header + body, warning: "2 rows above",
		},
		"units row":               {content: header + ",,kg\n" + body, warning: "below the header"},
		"total row":               {content: header + body + "Total,,1197.5\n", warning: "as a total"},
		"footer":                  {content: header + body + "\nSource: our own count\n", warning: "as a footer"},
		"padded with NUL":         {content: header + body + "\x00\x00", warning: "left out"},
		"line of spaces":          {content: header + first + "   \n" + second, warning: "1 empty row"},
		"row of separators":       {content: header + body + ",,\n,,\n", warning: "2 empty rows"},
		"header again":            {content: header + first + header + second, warning: "repeat of the header"},
		"comment":                 {content: header + first + "# checked, twice\n" + second, warning: "as a comment"},
		"rule":                    {content: header + "----,---,-\n" + body, warning: "left out"},
		"separator at the end":    {content: with("\n", ",\n")},
		"space after a separator": {content: with(",", ", ")},
		"German": {content: with(",", ";", "1200", "1.200", "2.5", "2,5", "2024-01-15", "15.01.2024",
			"2024-02-03", "03.02.2024")},
		"American": {content: with("1200", `"1,200"`, "-2.5", "(2.5)", "2024-01-15", "1/15/2024",
			"2024-02-03", "2/3/2024")},
		"Swiss":           {content: with("1200", "1'200", "-2.5", "2.5-")},
		"spaced signs":    {content: with("1200", "+ 1200", "-2.5", "- 2.5")},
		"spaced brackets": {content: with("-2.5", "( 2.5 )")},
		"long dates": {content: with("2024-01-15", `"Monday, January 15, 2024"`, "2024-02-03",
			`"Saturday, February 3rd, 2024"`)},
		"currency": {content: with("1200", "$1200", "-2.5", "-$2.50"), warning: `without the unit "$"`},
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
		"plan [2]": {content: "n\n2\n", rows: "[[2]]"},
		"late fractions": {
			content: "n\n" + strings.Repeat("2\n", 25000) + strings.Repeat("0.4\n", 1000),
			sql:     "SELECT round(sum(n), 6) FROM {}", rows: "[[50400]]",
		},
		"short row": {
			content: "a,b,c\n1,2,3\n4,5\n", sql: "SELECT a, b, c FROM {}", rows: "[[1,2,3],[4,5,null]]",
			warning: "fewer cells",
		},
		"thousands": {
			content: "Artikel;Menge;Preis\nA;1.200;3,50\nB;2.500;3,50\nC;1.000;3,50\n",
			sql:     "SELECT sum(Menge) FROM {}", rows: "[[4700]]",
		},
		"female": {content: "name,sex\nAna,F\nEva,F\n", rows: `[["Ana","F"],["Eva","F"]]`},
		"codes": {
			content: "zip,phone,gene\n01234,+4712345678,2310009E13\n", rows: `[["01234","+4712345678","2310009E13"]]`,
		},
		"hash marks": {
			content: "id,tag\n1,#a\n2,b#c\n#3,d\n", rows: `[["1","#a"],["2","b#c"],["#3","d"]]`, warning: `"#3"`,
		},
		"years as names": {
			content: "\"Source\",\"Bank\",\n\n\"Country\",\"2020\",\"2021\",\n\"Chad\",\"3\",\"4\",\n",
			sql:     `SELECT "2021" FROM {}`, rows: "[[4]]", warning: "above",
		},
		"afternoon": {
			content: "at,n\n3:04 PM,1\n11:00 AM,2\n", sql: `SELECT max("at") FROM {}`, rows: `[["15:04:00"]]`,
		},
		"spaces for no value": {content: "1,2, \n3,5,6\n", rows: "[[1,2,null],[3,5,6]]"},
		"zones": {
			content: "at\n2024-01-15T10:30:00Z\n2024-01-15 10:30:00 +0100\n",
			sql:     `SELECT (max("at") - min("at"))::TEXT FROM {}`, rows: `[["01:00:00"]]`,
		},
		"no value":       {content: "code,n\nNA,1\nDE,n/a\n", rows: `[["NA",1],["DE",null]]`, warning: `"n/a"`},
		"one column":     {content: "Stock\n\"\"\nn\n1\n2\n", rows: "[[1],[2]]", warning: "above"},
		"trailing lines": {content: "n\n1\n2\n\n\n", rows: "[[1],[2]]", warning: "2 empty rows"},
		"names":          {content: "full name\nAna Lee\nBob Roy\n", rows: `[["Ana Lee"],["Bob Roy"]]`},
		"web page": {
			content: "<!DOCTYPE html>\n<p>Sign in</p>\n", rows: `[["<p>Sign in</p>"]]`, warning: "web page",
		},
		"empty": {rows: "[]", warning: "is empty"},
	})
}

func TestACleanCSVFileKeepsEveryRowAndValue(t *testing.T) {
	const count = "SELECT count(*) FROM {}"
	w := newWorld(t)
	w.expectFiles(w.mcp(), ".csv", map[string]saved{
		"address": {
			content: "host,ip,seconds\na,192.168.100.101,1.234\n", rows: `[["a","192.168.100.101",1.234]]`,
		},
		"beside lists": {
			content: "x,density,tags\na,1.234,\"1,2\"\n", rows: `[["a",1.234,"1,2"]]`, warning: "as written",
		},
		"sum by chance": {content: "id,name,pay\n1,Ann,500\n2,Bob,700\n3,,400\n", sql: count, rows: "[[3]]"},
		"film": {
			content: "film,n,year\nAlien,1,1979\nHeat,1,1995\nTotal Recall,2,1990\n", sql: count, rows: "[[3]]",
		},
		"company": {
			content: "firm,n\nBP,1\nEni,2\nTotal,7\n", sql: "SELECT sum(n) FROM {}", rows: "[[10]]",
			warning: "counts as data",
		},
		"pending": {
			content: "id,a,b\nA1,pending,pending\nA2,1,2\nA3,3,4\n", sql: "SELECT min(id) FROM {}", rows: `[["A1"]]`,
		},
		"suppressed": {
			content: "k,n,m\na,**,**\nb,4,2.5\nc,9,9.5\n", sql: "SELECT count(*), sum(n) FROM {}", rows: "[[3,13]]",
			warning: "NULL",
		},
		"index": {
			content: ",city\n0,Oslo\n1,Bern\n", sql: "SELECT column0, city FROM {}", rows: `[[0,"Oslo"],[1,"Bern"]]`,
		},
		"only a name": {content: "name,age\nAnn,3\nBob,4\nMary Ann Lee,\n", sql: count, rows: "[[3]]"},
		"sequel":      {content: "film,year\nAlien,1979\nUp,2009\nDune: Part Three,\n", sql: count, rows: "[[3]]"},
		"row of NULLs": {
			content: "k,n\na,1\n,\nAnn Lee,\n", rows: `[["a",1],[null,null],["Ann Lee",null]]`, warning: "NULLs",
		},
		"no header":  {content: "1,a|b|c\n2,d|e|f\n", rows: `[[1,"a|b|c"],[2,"d|e|f"]]`},
		"inches":     {content: "size 5\",n\na,1\nb,2\n", rows: `[["a",1],["b",2]]`},
		"street":     {content: "full street address\n12 Main St\n14 Oak Ave\n", sql: count, rows: "[[2]]"},
		"empty text": {content: "k,v\n1,\"\"\n2,\n3,x\n", rows: `[[1,""],[2,null],[3,"x"]]`},
		"all quoted": {content: "\"k\",\"v\"\n\"1\",\"\"\n\"2\",\"x\"\n", rows: `[[1,null],[2,"x"]]`},
		"many digits": {
			content: "n\n1234567890123456.78\n0.01\n", sql: "SELECT sum(n)::TEXT FROM {}",
			rows: `[["1234567890123456.79"]]`,
		},
		"doubles":    {content: "n\n0.30000000000000004\n", sql: "SELECT typeof(n) FROM {}", rows: `[["DOUBLE"]]`},
		"empty line": {content: "n\n1\n\n2\n", rows: "[[1],[null],[2]]", warning: "1 empty line"},
		"stray":      {content: "n\n1.5\n2\nabout 3\n", rows: `[["1.5"],["2"],["about 3"]]`, warning: `"about 3"`},
	})
}

func TestWhatIsNoDataIsLeftOutAndNamed(t *testing.T) {
	const names, total = "SELECT column_name FROM (DESCRIBE FROM {})", "SELECT sum(n) FROM {}"
	w := newWorld(t)
	c := w.mcp()
	w.expectFiles(c, ".csv", map[string]saved{
		"two rows": {
			content: "Pet?,,Walk?,Cook?\nAnswer,Other,Answer,Answer\nCat,,Yes,No\nFish,Cod,No,No\n",
			sql:     names, rows: `[["Pet? Answer"],["Pet? Other"],["Walk? Answer"],["Cook? Answer"]]`,
			warning: "two rows",
		},
		"title with commas": {
			content: "Run 7,on Friday, May 3\nnm,level\n400.0,9.5\n399.0,9.4\n", sql: names, rows: `[["nm"],["level"]]`,
			warning: "above",
		},
		"stacked": {
			content: "Calls,,,\nWho,When,Where,\nA,May,X,\nB,May,Y,\nC,June,Z,\n,,,\nCosts,,,\nWho,What,How,Cost\nA,Air,Card,4\nB,Rail,Cash,1\n",
			sql:     "SELECT count(*) FROM {}", rows: "[[3]]", warning: "skip = 7",
		},
		"legend": {
			content: "day;USD;EUR;\n;dollar;euro;\n20240102;3,9432;4,3434;\n20240103;3,9909;4,3646;\n\ncode;USD;EUR;\nunits;1;1;\n",
			sql:     "SELECT count(*), max(USD) FROM {}", rows: "[[2,3.9909]]", warning: "The table below",
		},
		"subtotals": {
			content: "k,n\nN,1\nN,2\nN Total,3\nS,4\nS,5\nS Total,9\nGrand Total,12\nAverage,3\n", sql: total,
			rows: "[[12]]", warning: "4 rows",
		},
		"open quote": {content: "k,n\n\"a,1\nb,2\n\"c\",3\n", sql: total, rows: "[[6]]", warning: "line 2"},
	})
	c.expect("SELECT sum(Cost) FROM read_csv('stacked.csv', skip = 7)", "[[5]]")
	w.expectFiles(c, ".tsv", map[string]saved{
		"dump": {
			content: "1\ta\t5\n2\tb\\\nc\t6\n3\t\\N\t\\N\n4\td\\\te\t7\n",
			rows:    `[[1,"a",5],[2,"b\nc",6],[3,null,null],[4,"d\te",7]]`,
		},
	})
}

func TestADamagedCSVFileIsNotReadInSilence(t *testing.T) {
	const count, total = "SELECT count(*) FROM {}", "SELECT sum(n) FROM {}"
	w := newWorld(t)
	w.expectFiles(w.mcp(), ".csv", map[string]saved{
		"quote in the header": {content: "k,\"\"v\",n\na,b,1\nc,d,2\n", sql: total, rows: "[[3]]", warning: "line 1"},
		"spaces": {
			content: "k n m\na 1 2\nb 3 4\n", rows: `[["a 1 2"],["b 3 4"]]`, warning: "several columns",
			depends: "SELECT min(#1) FROM {}", readings: []string{`[["a"]]`, `[["a 1 2"]]`},
		},
		"torn text": {
			content: "k,v,w\na,b,\"c, d\"\ne,f\"G, h\"\n", sql: "SELECT k FROM {}", rows: `[["a"],["e"]]`,
			warning: "Line 3",
			depends: count, readings: []string{"[[2]]", "[[1]]"},
		},
		"torn header": {
			content: "k,\"v,\"n\",m\na,b,1,\nc,d,2,\n", sql: "SELECT k FROM {}", rows: `[["a"],["c"]]`,
			warning: "Line 1",
			depends: count, readings: []string{"[[2]]", "[[2]]"},
		},
		"spare name": {
			content: "k,,n,m\na,1,5\nb,2,6\n", sql: "SELECT k FROM {}", rows: `[["a"],["b"]]`, warning: "empty name",
			depends: total, readings: []string{"[[11]]", "[[3]]"},
		},
		"single quotes": {
			content: "'k','v'\n'a','it's'\n'b','c, d'\n'e','f, g'\n", sql: "SELECT k FROM {} LIMIT 1", rows: `[["a"]]`,
			warning: "single quotes",
		},
	})
}

func inUTF16(text string) (encoded string) {
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded += string([]byte{byte(unit), byte(unit >> 8)})
	}
	return encoded
}

func TestTextInAnyEncodingIsRead(t *testing.T) {
	w := newWorld(t)
	c := w.mcp()
	w.expectFiles(c, ".csv", map[string]saved{
		"western": {
			content: "note;n\r\nCaf\xe9\x92s \x96 May;12,50 \x80\r\n", rows: `[["Café’s – May",12.5]]`,
			warning: "Windows-1252",
		},
		"padded": {
			content: "k;dep;n\r\nBl\xe9   ;28 ;120,50\r\nMa\xefs  ;45 ;80,25\r\n",
			sql:     "SELECT min(k), sum(n) FROM {}", rows: `[["Blé",200.75]]`, warning: "Windows-1252",
		},
		"wide": {content: inUTF16("\ufeffk\tn\r\nKő\t-1\u00a0200\r\nb\t5\r\n"), rows: `[["Kő",-1200],["b",5]]`},
		"chosen": {
			content: "k,n\n\x93\x8c\x8b\x9e,1\n", sql: "FROM read_csv({}, encoding = 'shift_jis')", rows: `[["東京",1]]`,
		},
		"as told": {
			content: "k,n\n\xb3,01\n",
			sql:     "FROM read_csv({}, encoding = 'windows-1250', all_varchar = true, filename = true)",
			rows:    `[["ł","01","as told.csv"]]`,
		},
	})
	w.expectFiles(c, ".json", map[string]saved{"wide": {content: inUTF16("\ufeff[{\"k\": \"ő\"}]"), rows: `[["ő"]]`}})
	c.refuses("FROM read_csv('chosen.csv', encoding = 'klingon')", "WHATWG")
	w.write("unmarked.csv", inUTF16("k,n\na,1\n"))
	c.refuses("FROM 'unmarked.csv'", "utf-16le")
	c.expect("FROM read_csv('unmarked.csv', encoding = 'utf-16le')", `[["a",1]]`)
	w.write("damaged.csv", "k\nZürich\nMalmö\n\xff\n")
	c.refuses("FROM 'damaged.csv'", "but for a few bytes")
	c.expect("SELECT min(k) FROM read_csv('damaged.csv', encoding = 'utf-8')", `[["Malmö"]]`)
}

func TestTheUsersOptionsAndOwnParsingAreRespected(t *testing.T) {
	w := newWorld(t)
	w.write("de.csv", "k;n;d\na;1.200;03/04/2026\nb;2,5;05/06/2026\n")
	c := w.mcp()
	c.expect("SELECT n FROM read_csv('de.csv', all_varchar = true)", `[["1.200"],["2,5"]]`)
	c.expect("SELECT n FROM read_csv('de.csv', types = {'n': 'VARCHAR'})", `[["1.200"],["2,5"]]`)
	c.expect("SELECT count(*) FROM read_csv('de.csv', header = false)", "[[3]]")
	c.expect("SELECT replace(n, ',', '_') FROM 'de.csv'", `[["1.200"],["2_5"]]`)
	c.expectFile("de.csv",
		saved{sql: "SELECT min(d), sum(n) FROM read_csv({}, dateformat = '%m/%d/%Y')", rows: `[["2026-03-04",1202.5]]`})
}

func TestAFileIsCheckedHoweverItIsNamedAndWhereverItsRowsGo(t *testing.T) {
	w := newWorld(t)
	w.write("de.csv", "n;price\n1.200;3,50\n")
	w.write("parts/a.csv", "n;price\n1;2\n")
	w.write("parts/b.csv", "Stock\n\nprice;n\n3,50;1.200\n")
	w.write("parts/c.csv", "")
	w.write("tools.yaml",
		`tools: [{name: pieces, output: text, sql: "SELECT sum(n) FROM read_csv('parts/' || $part || '.csv')", params: [{name: part, type: string}]}]`)
	c := w.mcp("--tools", "tools.yaml")
	for _, sql := range []string{
		"FROM de.csv", "TABLE 'de.csv'", "FROM read_csv('de' || '.csv')",
		"SELECT a.* FROM ('de.csv' a JOIN 'de.csv' b USING (n))",
	} {
		c.expect(sql, "[[1200,3.5]]")
	}
	c.expect("FROM 'parts/*.csv'", "[[1,2],[1200,3.5]]")
	c.expect("CREATE TABLE t (n DOUBLE, price TEXT); COPY t FROM 'de.csv' (DELIMITER ';', HEADER); FROM t",
		`[[1200,"3,50"]]`)
	c.expect("SELECT *, filename FROM 'parts/*.csv'", `[[1,2,"parts/a.csv"],[1200,3.5,"parts/b.csv"]]`)
	c.expect("FROM read_csv('de.csv') WITH ORDINALITY", "[[1200,3.5,1]]")
	c.expect("SELECT pieces FROM read_csv('parts/b.csv', names = ['cost', 'pieces'])", "[[1200]]")
	params := object{
		"sql": "SELECT n + ? FROM read_csv(?, delim = ?) WHERE price > ?", "params": []any{1, "parts/b.csv", ";", 2},
	}
	equal(t, string(c.table(c.Tool("execute_query", params)).Rows), "[[1201]]")
	params = object{"sql": "FROM 'parts/*.csv' LIMIT?", "params": []int{1}}
	equal(t, string(c.table(c.Tool("execute_query", params)).Rows), "[[1,2]]")
	for tool, arguments := range map[string]object{
		"export": {"sql": "FROM 'parts/b.csv'", "format": "csv"}, "chart": {"sql": "FROM 'parts/b.csv'"},
		"pieces": {"part": "b"},
	} {
		contains(t, string(c.wait(c.Tool(tool, arguments)).Result), "above the table")
	}
}
