package lens

import (
	"fmt"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const joined = " FROM staff s JOIN log ON id = n "

func narrowedBy(t *testing.T, v *viewpoint, sql string) narrowing {
	t.Helper()
	n, err := v.narrow(sqltext.One(sql))
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return n
}

func TestOnlyAQueryThatCannotTellLosesItsSecureViews(t *testing.T) {
	v := openShop(t)(identity.Policy{Rows: rules("main.staff: id < 3", "hr.old.pay: n > 0")})
	for sql, isInlined := range map[string]bool{
		"SELECT count(*)" + joined: true,
		"SELECT name, sum(salary * n) AS s" + joined + "WHERE name LIKE 'A%' GROUP BY 1 ORDER BY s DESC LIMIT 3": true,
		"SELECT sum(CASE WHEN n > 1 THEN v END) FROM (SELECT n, salary * n AS v" + joined + ")":                  true,
		"WITH l AS (FROM log) SELECT count(*) FROM l, main.staff, hr.old.pay, names":                             true,
		"SELECT name" + joined + "GROUP BY name HAVING sum(salary) > 2 * 5":                                      true,
		"SELECT id AS limit, n" + joined + "WHERE EXISTS (FROM desks WHERE who = id) ORDER BY ALL":               true,

		"SELECT name, avg(n)" + joined + "GROUP BY name": true,

		"SELECT avg(n)" + joined + "GROUP BY name":                                     false,
		"SELECT sum(n::DOUBLE)" + joined:                                               false,
		"SELECT DISTINCT name COLLATE NOCASE" + joined:                                 false,
		"SELECT min(to_days(n))" + joined:                                              false,
		"SELECT id, name::INT" + joined + "ORDER BY id LIMIT 1":                        false,
		"SELECT DISTINCT name FROM (SELECT name" + joined + "ORDER BY n) LIMIT 1":      false,
		"SELECT count(*) FROM staff":                                                   false,
		"SELECT name" + joined:                                                         false,
		"SELECT list(name)" + joined:                                                   false,
		"SELECT first(name)" + joined:                                                  false,
		"SELECT count(*)" + joined + "WHERE salary + n > 0":                            false,
		"SELECT count(*)" + joined + "WHERE name::INT > 0":                             false,
		"SELECT count(*)" + joined + "WHERE salary > 9 AND n > 'x'::INT":               false,
		"SELECT count(salary * n)" + joined:                                            false,
		"SELECT bool_or(salary > 9 AND n * n > 0)" + joined:                            false,
		"SELECT max(salary > 9 AND v > 0) FROM (SELECT salary, n * n v" + joined + ")": false,
		"SELECT sum(n * n)" + joined + "HAVING max(salary) > 9":                        false,
		"SELECT count(*) FROM staff, (SELECT n * n AS m FROM log) WHERE m = id":        false,
		"SELECT count(*) FROM (FROM staff LIMIT 1), log":                               false,
		"SELECT count(*) FROM staff WHERE id = (SELECT n FROM log WHERE n > salary)":   false,
		"SELECT DISTINCT ON (n) name" + joined + "ORDER BY n":                          false,
		"SELECT row_number() OVER ()" + joined + "ORDER BY 1":                          false,
	} {
		n := narrowedBy(t, v, sql)
		if (n.inlined.Len() > 0) != isInlined {
			t.Errorf("%s became %q", sql, n.inlined.SQL())
		} else if isInlined {
			explained, err := v.guard.Conn.Probe("EXPLAIN " + n.inlined.SQL())
			if err != nil || strings.Contains(strings.ToLower(fmt.Sprint(explained)), "secure") {
				t.Errorf("%s has the plan %v, %v", n.inlined.SQL(), explained, err)
			}
		}
	}
}

func TestAnInlinedQueryFailsAsItsSecureViewsDo(t *testing.T) {
	v := openShop(t)(identity.Policy{Rows: rules("main.staff: id < 3")})
	if err := v.guard.Conn.Exec("INSERT INTO staff VALUES (1, 'a', 2e9); INSERT INTO log VALUES (1)"); err != nil {
		t.Fatal(err)
	}
	n := narrowedBy(t, v, "SELECT sum(salary * 2)"+joined)
	var ran []string
	err := v.run(n, func(s sqltext.Statement) error {
		ran = append(ran, s.SQL())
		return v.guard.Conn.Exec(s.SQL())
	})
	if len(ran) != 2 || ran[1] != n.secure.SQL() || duck.AsError(err).Class != "Out of Range" {
		t.Errorf("%q ran, and gave %v", ran, err)
	}
}
