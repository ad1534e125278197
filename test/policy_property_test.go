package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const twinRules = `rules:
  - hide: ["secret*", staff.salary, "*.private*"]
    mask: {staff.phone: "'***' || right(phone, 1)", hr.reviews.score: "score::INT // 10"}
    rows: {orders: "region = 'eu'", hr.reviews: "level::INT < 3"}
`

// twins are two databases that differ in nothing but what twinRules hide.
var twins = [2]string{`
	CREATE TABLE staff (id INT PRIMARY KEY, name TEXT, salary INT, phone TEXT, private_a INT);
	INSERT INTO staff VALUES (1, 'Ada', 10, '551', 1), (2, 'Bo', 20, '552', 2);
	CREATE TABLE orders (id INT, region TEXT, amount TEXT, staff_id INT);
	INSERT INTO orders VALUES (1, 'eu', '5', 1), (2, 'eu', '6', 2);
	CREATE SCHEMA hr;
	CREATE TABLE hr.reviews AS FROM (VALUES (1, '1', '41')) t(id, level, score);
	CREATE TABLE desks AS SELECT 1 AS id, 2 AS private_a;
	CREATE TABLE secret (id INT, bank TEXT);
	CREATE VIEW secret_view AS FROM staff;`, `
	CREATE TABLE staff (private_b TEXT UNIQUE, id INT PRIMARY KEY, name TEXT, salary TEXT, phone TEXT);
	INSERT INTO staff VALUES ('x', 1, 'Ada', 'much', 'none1'), ('y', 2, 'Bo', NULL, 'Bo 2');
	CREATE TABLE orders (id INT, region TEXT, amount TEXT, staff_id INT);
	INSERT INTO orders VALUES (0, 'us', 'many', 9), (1, 'eu', '5', 1), (1, NULL, NULL, NULL), (2, 'eu', '6', 2);
	INSERT INTO orders SELECT 2147483647 - n, 'us', 'Ada', n FROM range(5000) t(n);
	CREATE SCHEMA hr;
	CREATE TABLE hr.reviews AS FROM (VALUES (7, 'top', 'none'), (1, '1', '49'), (2, '5', '1')) t(id, level, score);
	CREATE TABLE secret AS SELECT 1 AS id, 'Ada' AS name, 3 AS salary;
	CREATE TABLE desks AS SELECT 'x' AS private_b, 1 AS id, 5 AS private_c;
	CREATE TABLE hr.secrets (staff_id INT);`,
}

const twinsShare = `
	CREATE TABLE log (id INT);
	CREATE VIEW everyone AS FROM memory.main.staff;
	CREATE VIEW hr.summary AS SELECT count(*) AS id, max(score) AS score FROM reviews;
	CREATE VIEW pay AS SELECT id, salary FROM staff;
	CREATE MACRO ordered(n) AS TABLE FROM orders WHERE id >= n;
	CREATE MACRO peek() AS TABLE FROM memory.main.secret`

var (
	twinTables = strings.Fields(`staff staff orders orders orders hr.reviews hr.reviews memory.main.staff memory.orders
		main."ORDERS" temp.staff 'staff' everyone hr.summary pay desks main.desks log ordered(0) peek() secret
		main.secret hr.secrets
		memory.hr.secrets secret_view main.secret_view secre duckdb_tables sqlite_master pg_catalog.pg_attribute
		query_table('secret') pragma_table_info('staff') histogram(secret,id) range(2)`)
	twinColumns = strings.Fields(`id id id id name salary salar phone amount region staff_id score level private_a bank
		rowid #1 #4 COLUMNS(*)`)
	// In these, @t is a table and @c a column.
	twinQueries = []string{
		"FROM @t ORDER BY ALL", "SELECT @c FROM @t ORDER BY ALL", "SELECT t FROM @t t ORDER BY ALL", "DESCRIBE @t",
		"SUMMARIZE @t", "SELECT count(*), min(@c), max(@c) FROM @t", "SELECT count(*) FROM @t WHERE @c::INT > 1",
		"SELECT count(*) FROM @t WHERE @c + 9 > 0", "SELECT count(*) FROM @t WHERE @c::TINYINT = 1",
		"SELECT count(*) FROM @t WHERE CASE WHEN @c::TEXT IN ('many', '0', '7', 'us') THEN error('seen') ELSE true END",
		"SELECT count(*) FROM @t a JOIN @t b ON a.id::TINYINT = b.id", "SELECT count(*) FROM @t a NATURAL JOIN @t b",
		"SELECT count(*) FROM @t WHERE @c NOT IN (SELECT @c FROM @t)", "SELECT typeof((SELECT @c FROM @t LIMIT 1))",
		"SELECT * EXCLUDE (@c) FROM @t ORDER BY ALL", "SELECT stats(@c) FROM @t", "FROM @t ORDER BY @c::INT, 1 LIMIT 1",
		"FROM (FROM @t UNION ALL BY NAME FROM @t) ORDER BY ALL", "WITH unused AS (FROM @t) SELECT 1",
		"FROM (PIVOT @t ON @c IN ('eu', 'us') USING count(*)) ORDER BY ALL", "PIVOT @t ON @c", "EXPLAIN FROM @t",
		"BEGIN; INSERT INTO log SELECT @c FROM @t; ROLLBACK", "BEGIN; DELETE FROM @t WHERE @c = 1; ROLLBACK",
		"CREATE TEMP TABLE mine AS FROM @t; FROM mine ORDER BY ALL",
	}
	twinPlaces    = regexp.MustCompile(`@[tc]`)
	outOfTime     = regexp.MustCompile(`did not get through|no time to check`)
	hiddenInTwins = regexp.MustCompile(`secret|private|salary|bank|"(us|many|much|top|55\d|none1?|Bo 2)"`)
	// varying matches what differs between any two calls.
	varying = regexp.MustCompile(`\\?"\w*(Ms|_ms|[tT]ime|Id|path|uri)\\?":[^,}]*`)
)

func serveTwins(t *testing.T) (clients [2]*client) {
	w := newWorld(t)
	w.write("policy.yaml", twinRules)
	for i, setUp := range twins {
		clients[i] = w.mcp("--policy", "policy.yaml", "--init-sql", setUp+twinsShare)
	}
	return clients
}

func TestDatabasesThatDifferInWhatIsHiddenAnswerRandomCallsAlike(t *testing.T) {
	clients, succeeded := serveTwins(t), 0
	alike := func(fail func(string, ...any), method string, params object) {
		var answers [2]string
		for i, c := range clients {
			message := c.wait(c.Send(method, params))
			answers[i] = varying.ReplaceAllString(fmt.Sprint(string(message.Result), message.Error), "")
		}
		// How far a search gets in its time is not hidden. What it has found by then must still be visible.
		if both := answers[0] + answers[1]; outOfTime.MatchString(both) {
			if found := hiddenInTwins.FindString(both); found != "" {
				fail("%s %v gave %s in\n%s", method, params, found, both)
			}
		} else if answers[0] != answers[1] {
			fail("%s %v gave\n%s\nand\n%s", method, params, answers[0], answers[1])
		}
		if strings.Contains(answers[0], `"success":true`) {
			succeeded++
		}
	}
	call := func(fail func(string, ...any), tool string, arguments object) {
		alike(fail, "tools/call", object{"name": tool, "arguments": arguments})
	}

	for _, name := range []string{"", "staff", "orders", "desks", "secret", "Ada"} {
		call(t.Fatalf, "describe", object{"name": name})
		call(t.Fatalf, "search_catalog", object{"query": name})
		call(t.Fatalf, "list_columns", object{"table": name})
		alike(t.Fatalf, "resources/read", object{"uri": "duckherd://tables/" + name})
		alike(t.Fatalf, "completion/complete", object{
			"ref":      object{"type": "ref/resource", "uri": "duckherd://tables/{name}"},
			"argument": object{"name": "name", "value": name},
		})
	}
	call(t.Fatalf, "list_tables", object{})
	call(t.Fatalf, "list_databases", object{})
	call(t.Fatalf, "chart", object{"sql": "SELECT region, count(*) FROM orders GROUP BY ALL"})
	call(t.Fatalf, "execute_query", object{"sql": "INSERT INTO log SELECT id FROM orders", "dry_run": true})
	alike(t.Fatalf, "resources/list", nil)
	if succeeded < 15 {
		t.Fatalf("only %d of the tools' calls succeeded, so their likeness proves little", succeeded)
	}

	succeeded = 0
	rapid.Check(t, func(rt *rapid.T) {
		for range 3 {
			sql := twinPlaces.ReplaceAllStringFunc(rapid.SampledFrom(twinQueries).Draw(rt, "query"),
				func(place string) string {
					if place == "@t" {
						return rapid.SampledFrom(twinTables).Draw(rt, "table")
					}
					return rapid.SampledFrom(twinColumns).Draw(rt, "column")
				})
			call(rt.Fatalf, "execute_query", object{"sql": sql})
		}
	})
	if succeeded < 50 {
		t.Fatalf("only %d of the queries succeeded, so their likeness proves little", succeeded)
	}
}

// In these, @n is a number that may overflow, and @p a condition that the statistics of one twin decide.
var twinJoins = []string{
	"SELECT a.id, sum(@n) FROM orders a JOIN staff b ON a.staff_id = b.id WHERE @p GROUP BY 1",
	"SELECT 3 - a.id AS k, sum(@n) FROM orders a, desks b WHERE NOT @p GROUP BY k LIMIT 1",
	"SELECT 3 - a.id AS k, count(*) FROM orders a, everyone b GROUP BY k ORDER BY 2 LIMIT 1",
	"SELECT @p AND @n > 0 FROM orders a, desks b ORDER BY 1",
	"SELECT count(*) FROM orders a LEFT JOIN desks b ON @p AND @n > 0",
	"SELECT sum(CASE WHEN p THEN n END) FROM (SELECT @p AS p, @n AS n FROM orders a, desks b)",
	"SELECT bool_or(p AND n > 0) FROM (SELECT @p AS p, @n AS n FROM orders a, desks b)",
	"SELECT sum(@n) FROM orders a, desks b HAVING max(a.id) > 100",
	"SELECT min(@n) FROM desks b, orders a WHERE EXISTS (FROM orders c WHERE c.id = a.id AND NOT @p)",
}

// A join may run without its secure views, and so with the statistics of hidden rows.
func TestDatabasesThatDifferInWhatIsHiddenAnswerJoinsAlike(t *testing.T) {
	clients := serveTwins(t)
	outcomes := map[bool]int{}
	for _, join := range twinJoins {
		for _, number := range []string{"a.id + 9", "a.amount::INT", "(b.id + 2147483647) % 7"} {
			for _, condition := range []string{"a.id > 100", "a.amount IS NULL"} {
				sql := object{"sql": strings.NewReplacer("@n", number, "@p", condition).Replace(join)}
				first, succeeded := clients[0].attempt("execute_query", sql)
				second, _ := clients[1].attempt("execute_query", sql)
				if varying.ReplaceAllString(first, "") != varying.ReplaceAllString(second, "") {
					t.Errorf("%s gave\n%s\nand\n%s", sql, first, second)
				}
				outcomes[succeeded]++
			}
		}
	}
	if outcomes[true] < 20 || outcomes[false] < 5 {
		t.Fatalf("the queries' outcomes, %v, prove little", outcomes)
	}
}
