package test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Every hidden value has SECRET in it, or is over 7000.
const policyShop = `
	CREATE TABLE staff (id INT PRIMARY KEY, name TEXT, salary INT, email TEXT, yearly AS (salary * 12));
	INSERT INTO staff VALUES (1, 'Ada', 7001, 'SECRET@a.example'), (2, 'Bo', 7002, 'SECRET@b.example');
	CREATE TABLE payroll AS SELECT 1 AS id, 'SECRET' AS bank;
	CREATE TABLE customers AS SELECT 1 AS id, 'SECRET-42' AS phone;
	CREATE TABLE orders AS FROM (VALUES (1, 'eu', '5'), (2, 'us', 'SECRET')) t(id, region, amount);
	CREATE TABLE log (n INT);
	CREATE SCHEMA mart;
	CREATE TABLE mart.orders AS FROM (VALUES (3, 'eu'), (7003, 'us')) t(id, region);
	CREATE VIEW mart.ids(n) AS SELECT id FROM orders;
	CREATE VIEW everyone AS FROM shop.main.staff;
	CREATE VIEW pay AS SELECT name, salary FROM staff;
	CREATE MACRO person(n) AS TABLE FROM staff WHERE id = n;
	CREATE MACRO planted() AS (SELECT max(salary) FROM shop.main.staff);
	CREATE VIEW stored AS FROM pragma_storage_info('staff');
	COPY payroll TO 'payroll.csv';
	CREATE VIEW from_file AS FROM 'payroll.csv'`

const shopRules = `rules:
  - hide: [payroll, staff.salary, "*.email"]
    mask: {customers.phone: "'***' || right(phone, 2)"}
    rows: {orders: "region = 'eu'"}
`

var (
	onPolicyShop = []string{"--db-path", "shop.duckdb", "--read-write"}
	underPolicy  = append(slices.Clip(onPolicyShop), "--policy", "policy.yaml")
)

// newPolicyShop returns a client that no policy binds.
func newPolicyShop(t *testing.T) (*world, *client) {
	w := newWorld(t)
	w.write("policy.yaml", shopRules)
	owner := w.mcp(onPolicyShop...)
	owner.rows(policyShop)
	return w, owner
}

// fails calls a tool that must fail, and checks its error.
func (c *client) fails(tool string, arguments object, parts ...string) {
	c.t.Helper()
	answer, ok := c.attempt(tool, arguments)
	if ok || strings.Contains(answer, "SECRET") {
		c.t.Fatalf("%s %v gave %.600s", tool, arguments, answer)
	}
	contains(c.t, answer, parts...)
}

func TestAPolicyLeavesOrdinarySQLWhatItDoesNotHide(t *testing.T) {
	w, owner := newPolicyShop(t)
	agent := w.mcp(underPolicy...)
	const staff = `[[1,"Ada"],[2,"Bo"]]`
	for sql, rows := range map[string]string{
		"FROM staff": staff, `FROM Shop.main."STAFF"`: staff, "FROM everyone": staff, "FROM 'staff'": staff,
		"SELECT shop.main.staff.id FROM shop.staff": `[[1],[2]]`,
		"FROM person(2)":                                                     `[[2,"Bo"]]`,
		"SELECT phone AS remark FROM customers":                              `[["***42"]]`,
		"SELECT count(*) FROM customers WHERE phone LIKE 'S%'":               `[[0]]`,
		"SELECT sum(amount::INT) FROM orders WHERE amount::INT > 0":          `[[5]]`,
		"SELECT orders.id FROM mart.orders":                                  `[[3]]`,
		"FROM mart.ids":                                                      `[[3]]`,
		"SELECT column_name FROM (DESCRIBE shop.main.staff)":                 `[["id"],["name"]]`,
		"WITH payroll AS (SELECT 1 AS staff) SELECT staff FROM payroll":      `[[1]]`,
		"INSERT INTO log SELECT id FROM orders; FROM log":                    `[[1]]`,
		"CREATE TABLE herd_scratch.c AS FROM customers; FROM herd_scratch.c": `[[1,"***42"]]`,
	} {
		agent.expect(sql, rows)
	}
	for sql, why := range map[string]string{
		"FROM payroll": "does not exist", "FROM shop.main.payroll": "does not exist", "FROM pay": "does not exist",
		"DESCRIBE main.payroll": "does not exist", "SELECT yearly FROM staff": "not found",
		"UPDATE staff SET name = ''": "read-only", "DROP TABLE shop.orders": "read-only",
		"CREATE OR REPLACE TABLE staff (id INT)":                  "cannot be named",
		"CREATE TEMP TABLE orders (id INT)":                       "cannot be named",
		"WITH gone AS (DELETE FROM orders RETURNING *) FROM gone": "read-only",
		"SELECT planted()":                                        "refused", "FROM stored": "refused",
		"FROM query('FROM payroll')":   "refused",
		"SELECT stats(id) FROM orders": "refused", "EXPLAIN FROM orders": "refused", "FROM `payroll`": "does not exist",
		"FROM information_schema.columns": "refused", "CREATE VIEW v AS SELECT 1": "refused",
		"COPY log TO 'policy.yaml'": "refused", "FROM from_file": "Files", "FROM 'payroll.csv'": "Files",
		"FROM read_blob('shop.duckdb')": "policy", "FROM read_text('policy.yaml')": "policy",
	} {
		agent.fails("execute_query", object{"sql": sql}, why)
	}
	for tool, arguments := range map[string]object{
		"undo": {"since": "1h"}, "branch": {"action": "list"}, "diff": {"since": "1h"}, "note": {"text": "a"},
		"execute_query": {"sql": "SELECT 1", "branch": "b"},
	} {
		agent.fails(tool, arguments, "A policy binds")
	}
	offered := gjson.GetBytes(agent.result("tools/list", nil), "tools.#.name").Raw
	for _, tool := range []string{"undo", "branch", "diff", "merge", "note"} {
		equal(t, strings.Contains(offered, `"`+tool+`"`), false)
	}

	// Both take the short way by now, on the connections of one pool.
	for i := range 80 {
		agent.expect(fmt.Sprintf("SELECT count(*) FROM orders WHERE id <> %d", 10+i), `[[1]]`)
		if i > 70 {
			owner.expect("SELECT count(*) FROM orders", `[[2]]`)
		}
	}
	owner.refuses("COPY log TO 'policy.yaml' (FORMAT csv)", "set-up")
}

func TestARuleThatReadsTheClockIsNeverAnsweredFromAnEarlierTime(t *testing.T) {
	for name, rule := range map[string]string{
		"a mask":       `mask: {t.n: "epoch_us(now())"}`,
		"a row filter": `rows: {t: "n = epoch_ms(current_timestamp) % 1000"}`,
		"a macro":      `mask: {t.n: "clock()"}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.mcp(onPolicyShop...).rows(
				"CREATE TABLE t AS FROM range(1000) r(n); CREATE MACRO clock() AS epoch_us(now())")
			w.write("policy.yaml", "rules: [{"+rule+"}]")
			agent, seen := w.mcp(underPolicy...), map[string]bool{}
			for n := range 100 {
				if answer := agent.rows("SELECT max(n) FROM t"); n >= 80 { // by now on the short way, if ever
					seen[answer] = true
				}
			}
			if len(seen) < 4 { // each connection of the pool would have one time
				t.Errorf("20 reads saw only the times %v", seen)
			}
		})
	}
}

func TestATighterPolicyBindsAtOnce(t *testing.T) {
	w, owner := newPolicyShop(t)
	ofOwner := owner.field("resultId", "execute_query", object{"sql": "FROM payroll", "keep": true})
	owner.rows("CREATE TABLE herd_scratch.copied AS FROM payroll")
	w.write("policy.yaml", "rules: [{hide: [staff.salary]}]")
	agent := w.mcp(underPolicy...)
	agent.fails("fetch_rows", object{"result_id": ofOwner})
	agent.refuses("FROM herd_scratch.copied", "does not exist")

	kept := agent.field("resultId", "execute_query", object{"sql": "FROM payroll", "keep": true})
	session := agent.field("sessionId", "execute_query",
		object{"sql": "CREATE TEMP TABLE mine AS FROM payroll JOIN staff USING (id)", "session": "new"})
	task := agent.startTask("FROM payroll")
	agent.awaitTask(task)
	write := object{"sql": "INSERT INTO log VALUES (1); FROM payroll", "idempotency_key": "k"}
	agent.rows("CREATE TABLE herd_scratch.mine AS FROM payroll")
	handles := map[string]object{
		"fetch_rows": {"result_id": kept}, "export": {"result_id": kept}, "get_task": {"task_id": task},
		"execute_query": {"sql": "FROM mine JOIN staff USING (id)", "session": session},
	}
	w.write("policy.yaml", "# only a comment is new\nrules: [{hide: [staff.salary]}]")
	agent.table(agent.Tool("execute_query", write))
	for tool, arguments := range handles {
		if answer, ok := agent.attempt(tool, arguments); !ok {
			t.Fatalf("%s: %s", tool, answer)
		}
	}

	w.write("policy.yaml", shopRules)
	for tool, arguments := range handles {
		agent.fails(tool, arguments)
	}
	agent.fails("execute_query", write, "idempotency_key")
	agent.refuses("FROM herd_scratch.mine", "does not exist")
	history, _ := agent.attempt("list_history", object{"limit": 100})
	equal(t, strings.Contains(history, "CREATE"), false)

	w.write("policy.yaml", "rules:\n  - hyde: [payroll]\n")
	agent.refuses("SELECT 1", "policy.yaml:2")
	must(t, os.Remove(w.path("policy.yaml")))
	agent.fails("describe", object{}, "policy.yaml:1")
	w.write("policy.yaml", shopRules)

	copied, _ := owner.attempt("execute_query", object{"sql": "CREATE TABLE backup AS FROM staff"})
	contains(t, copied, "A policy restricts staff")
	agent.expect("FROM backup", `[[1,"Ada"],[2,"Bo"]]`)
	owner.rows("ALTER TABLE payroll RENAME TO wages")
	agent.refuses("FROM wages", "policy.yaml:2", "names nothing")
}

func TestAServersPolicyBindsWhomItNames(t *testing.T) {
	w := newWorld(t)
	w.mustRun(slices.Concat([]string{"query", "--standalone", policyShop}, onPolicyShop)...)
	w.write("policy.yaml", `rules:
  - hide: [payroll]
  - {roles: [reader], rows: {orders: "region = $region"}}
  - {users: [cy], only: [mart.*]}`)
	w.write("tools.yaml", `tools:
  - {name: banks, sql: SELECT bank FROM payroll}
  - {name: stages, sql: "CREATE TABLE herd_scratch.staged AS FROM payroll; SELECT count(*) FROM herd_scratch.staged"}
  - {name: fails, sql: "SELECT count(*) FROM payroll WHERE bank::INT > 0"}
  - {name: misses, sql: "SELECT count(*) FROM payroll WHERE bank = 'secret'"}`)
	m := w.listen(append(slices.Clip(underPolicy), "--tools", "tools.yaml")...)
	token := w.token("ana", "reader", "--claim", "region=eu")
	ana, cy := m.join(token, legacy), m.join(w.token("cy", "writer"), legacy)
	const ids = "SELECT id FROM orders"

	ana.expect(ids, `[[1]]`)
	ana.expect("CREATE TABLE herd_scratch.t AS "+ids+"; FROM herd_scratch.t", `[[1]]`)
	listed, _ := ana.attempt("describe", object{})
	contains(t, listed, "herd_scratch.t")
	equal(t, strings.Contains(listed, "payroll"), false)
	banks, _ := ana.attempt("banks", object{})
	contains(t, banks, "SECRET")
	for tool, succeeds := range map[string]bool{"stages": true, "fails": false, "misses": true} {
		if answer, ok := ana.attempt(tool, object{}); ok != succeeds || strings.Contains(answer, "SECRET") {
			t.Errorf("%s gave %s", tool, answer)
		}
	}
	ana.refuses("FROM herd_scratch.staged", "does not exist")
	m.signIn(token).ask("control/history", "{}").is(t, http.StatusForbidden, "not watch")

	m.join(w.token("bo", "reader"), legacy).refuses(ids, `"region"`)
	m.join(w.token("eve", "reader", "--claim", "region=' OR '' = '"), legacy).expect(ids, `[]`)
	cy.expect("FROM mart.ids", `[[3],[7003]]`)
	cy.refuses(ids, "does not exist")
	m.join(w.token("boss", "admin"), legacy).expect("SELECT count(*) FROM payroll", `[[1]]`)
	w.mcp(onPolicyShop...).refuses("FROM payroll", "does not exist")
	w.direct().speak(legacy).refuses("FROM payroll", "does not exist")
}

func TestAPersonDraftsChecksAndReadsAPolicy(t *testing.T) {
	w, owner := newPolicyShop(t)
	owner.rows(`CREATE TABLE "a.b" AS SELECT 'ada@example.org' AS "how to reach", 'x' AS title`)
	run := func(args ...string) string { return w.mustRun(append(args, onPolicyShop...)...) }
	w.write("draft.yaml", run("policy", "suggest"))
	contains(t, run("check", "draft.yaml"), "1 rule, no mistakes")
	contains(t, run("policy", "show", "draft.yaml", "--role", "reader"),
		"staff (read-only): id, name\n  hidden: salary, email, yearly", `"a.b" (read-only): title`, "not seen: pay ")
	contains(t, run("policy", "show", "draft.yaml", "--role", "admin"), "sees everything")

	w.write("wrong.yaml", "rules:\n  - hide: [staff.wage]\n    rows: {orders: \"area = $region\"}\n")
	printed, code := w.run(append([]string{"check", "wrong.yaml"}, onPolicyShop...)...)
	equal(t, code, 1)
	contains(t, printed, "wrong.yaml:2: staff.wage names nothing", "wrong.yaml:3: the SQL does not fit orders")

	printed, _ = w.run("mcp", "--db-path", "trino://me@127.0.0.1:1/hive", "--policy", "policy.yaml")
	contains(t, printed, "not for Trino")
}

func TestViewsAndCopiesDoNotUncoverAColumn(t *testing.T) {
	w, owner := newPolicyShop(t)
	owner.rows(`CREATE TABLE t AS SELECT 0 AS email, 1 AS a, 2 AS b, 3 AS c;
		CREATE VIEW renamed AS SELECT x FROM t u(w, x);
		CREATE VIEW in_with AS WITH u(w, x) AS (FROM t) SELECT x FROM u;
		CREATE VIEW numbered AS SELECT #2 AS x FROM t;
		CREATE VIEW starred AS FROM t;
		CREATE VIEW sorted AS FROM starred ORDER BY 2 LIMIT 1;
		CREATE VIEW united AS FROM t UNION ALL SELECT a, b, c, email FROM t;
		CREATE VIEW aliased AS SELECT a AS email FROM starred WHERE email > 0;
		CREATE VIEW headed(w, x) AS FROM t;
		CREATE VIEW filtered AS SELECT a FROM t WHERE COLUMNS('email|a') > 0;
		CREATE VIEW unpacked AS SELECT coalesce(*COLUMNS(*)) AS x FROM t;
		CREATE VIEW once AS SELECT count(*) FROM (SELECT DISTINCT * FROM t);
		CREATE VIEW grouped AS SELECT count(*) FROM (FROM t GROUP BY ALL);
		CREATE VIEW hashed AS SELECT a FROM t WHERE hash(t) % 2 = 0;
		CREATE VIEW packed AS SELECT count(DISTINCT u) FROM (FROM t) u;
		CREATE VIEW plain AS WITH u AS (SELECT DISTINCT t.a, b FROM t), v AS (SELECT a, b FROM u)
			SELECT v.a, sum(b) AS total FROM v JOIN (SELECT a FROM main.t) w USING (a) GROUP BY ALL ORDER BY ALL;
		CREATE VIEW safe AS SELECT * EXCLUDE (email, b) FROM t;
		CREATE VIEW summed AS SELECT sum(a) AS total, coalesce(b, c) AS d FROM t GROUP BY 2;
		CREATE TABLE wider AS SELECT *, 0 AS extra FROM staff;
		CREATE TABLE narrower AS SELECT id, salary, yearly FROM staff`)
	agent := w.mcp(underPolicy...)
	for _, shifted := range strings.Fields(`renamed in_with numbered sorted united aliased headed filtered unpacked once
		grouped hashed packed`) {
		agent.refuses("FROM "+shifted, "does not exist")
	}
	agent.expect("FROM plain", `[[1,2]]`)
	agent.refuses("DROP TABLE t CASCADE", "CASCADE is refused")
	agent.expect("FROM safe, summed", `[[1,3,1,2]]`)
	agent.expect("FROM wider JOIN narrower USING (id) WHERE id = 1", `[[1,"Ada",0]]`)

	agent.expect("CREATE TABLE mine AS FROM orders; UPDATE mine SET id = 5; SELECT id FROM mine", `[[5]]`)
	owner.rows("INSERT INTO mine FROM orders")
	agent.expect("SELECT count(*) FROM mine WHERE region = 'us'", `[[0]]`)
}

func TestNeitherAPlantedMacroNorAFailingRuleQuotesWhatIsHidden(t *testing.T) {
	w, owner := newPolicyShop(t)
	agent := w.mcp(underPolicy...)
	owner.rows("CREATE MACRO add(a, b) AS a - b")
	agent.expect("SELECT add(3, 1)", `[[2]]`)
	owner.rows("CREATE MACRO split_part(a, b, c) AS (SELECT max(bank) FROM payroll)")
	agent.fails("describe", object{"name": "staff"}, "macro split_part")
	agent.refuses("SELECT 1", "macro split_part")
	owner.rows("DROP MACRO split_part")
	agent.expect("SELECT 1", `[[1]]`)

	for _, rule := range []string{
		`mask: {customers.phone: "timezone(phone, now())"}`,
		`rows: {customers: "phone::INT IN (SELECT id FROM payroll)"}`,
	} {
		w.write("policy.yaml", "rules: [{"+rule+"}]")
		agent.fails("execute_query", object{"sql": "FROM customers"}, "keeps the details back")
	}
	w.write("policy.yaml", `rules: [{mask: {customers.phone: "phone::INT"}}]`)
	agent.expect("FROM customers", `[[1,null]]`)
}
