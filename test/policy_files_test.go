package test

import (
	"strings"
	"testing"
)

const viewsOverFiles = `
	CREATE TABLE staff AS FROM (VALUES (1, 'Ada', 7001), (2, 'Bo', 7002)) t(id, name, salary);
	CREATE VIEW people AS FROM 'people.csv';
	CREATE VIEW paired AS SELECT p.*, name AS colleague FROM people p JOIN staff USING (id);
	CREATE VIEW listed AS SELECT id FROM read_csv(['people.csv', 'people.csv']);
	CREATE VIEW days AS FROM 'days.csv';
	CREATE VIEW paid AS SELECT id, salary FROM 'people.csv' JOIN staff USING (id);
	CREATE VIEW regions AS SELECT region FROM people;
	CREATE VIEW planted AS SELECT email AS remark FROM 'people.csv'`

const rulesForViews = `rules:
  - hide: [staff.salary, people.email]
    rows: {people: "region = 'eu'", paid: "true", listed: "true", days: "true"}
`

func TestAViewThatARuleNamesReadsItsFileAndNothingElseDoes(t *testing.T) {
	w := newWorld(t)
	w.write("people.csv", "SECRET people\n\nid;region;email;score\n1;eu;SECRET@a;1,5\n2;us;SECRET@b;7000,5\n")
	w.write("days.csv", "day\n03/04/2026\n04/05/2026\n")
	w.write("policy.yaml", rulesForViews)
	w.mcp(onPolicyShop...).rows(viewsOverFiles)
	agent := w.mcp(underPolicy...)

	for range 2 {
		agent.expect("SELECT id, region, score::DOUBLE FROM people", `[[1,"eu",1.5]]`)
		agent.expect("SELECT column_name FROM (DESCRIBE people)", `[["id"],["region"],["score"]]`)
		agent.expect("SELECT id, colleague FROM paired ORDER BY id", `[[1,"Ada"]]`)
		agent.expect("SELECT count(*) FROM listed", `[[4]]`)
		agent.expect("FROM regions", `[["eu"]]`)
		agent.expect("CREATE OR REPLACE TABLE herd_scratch.p AS SELECT id FROM people; FROM herd_scratch.p", `[[1]]`)
	}
	for sql, why := range map[string]string{
		"FROM 'people.csv'": "Files", "FROM planted": "Files", "FROM paid": "Beside its files",
		"SELECT max(day) FROM days":            "several ways",
		"FROM people, read_text('people.csv')": "Files", "FROM people; FROM 'people.csv'": "Files",
		"SELECT email FROM people": "not found", "SELECT error(region) FROM people": "keeps the details back",
		`CREATE TEMP TABLE "people.csv" (id INT)`: "cannot be named",
	} {
		agent.fails("execute_query", object{"sql": sql}, why)
	}
	kept, _ := agent.attempt("execute_query", object{"sql": "FROM people", "keep": true})
	described, _ := agent.attempt("describe", object{"name": "people"})
	contains(t, described, "region", "score")
	equal(t, strings.Contains(kept+described, "SECRET") || strings.Contains(described, "email"), false)

	run := func(args ...string) string { return w.mustRun(append(args, onPolicyShop...)...) }
	contains(t, run("check", "policy.yaml"), "no mistakes")
	contains(t, run("policy", "suggest"), "- people.email", "only if a rule names it")

	w.write("people.csv", "id,region,email,score\n3,eu,SECRET@c,1\n")
	agent.expect("SELECT id FROM people", `[[3]]`)
	w.write("people.csv", "id,region,mail,score\n3,eu,SECRET@c,1\n")
	agent.fails("execute_query", object{"sql": "FROM people"}, "policy.yaml:2", "no longer has")
	w.write("people.csv", "id,region,email,score\n3,eu,\"SECRET@c,1\n4,us,SECRET,2,SECRET\n\"\"x")
	if answer, _ := agent.attempt("execute_query", object{"sql": "FROM people"}); strings.Contains(answer, "SECRET") {
		t.Fatalf("a broken file gave %s", answer)
	}
}
