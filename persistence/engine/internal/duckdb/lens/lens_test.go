package lens

import (
	"slices"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck/ducktest"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const shop = `
	CREATE TABLE staff (id INT PRIMARY KEY, name TEXT, salary INT);
	CREATE TABLE staff_copy AS FROM staff;
	CREATE TABLE desks (who INT REFERENCES staff (id));
	CREATE TABLE grants (id INT);
	CREATE TABLE log (n INT);
	CREATE SCHEMA hr;
	CREATE SCHEMA hr.old;
	CREATE TABLE hr.staff (salary INT, grade INT);
	CREATE TABLE hr.old.pay (n INT);
	CREATE VIEW names AS SELECT name FROM staff;
	CREATE MACRO granted(n) AS n IN (FROM grants);
	BEGIN`

func rules(entries ...string) (all []identity.Rule) {
	for _, entry := range entries {
		name, sql, _ := strings.Cut(entry, ": ")
		all = append(all, identity.Rule{Name: strings.Split(name, "."), SQL: sql})
	}
	return all
}

// openShop returns a function that gives the viewpoint of a policy.
func openShop(t *testing.T) func(identity.Policy) *viewpoint {
	guard := &policy.Guard{Instance: &policy.Instance{}, Conn: ducktest.Connect(t, ducktest.Open(t, ":memory:"), shop)}
	known, err := readFunctions(guard.Conn)
	if err != nil {
		t.Fatal(err)
	}
	return func(p identity.Policy) *viewpoint {
		guard.Policy = &p
		w, err := readWorld(guard, func(_, _ string) bool { return false })
		if err != nil {
			t.Fatal(err)
		}
		w.functions = known
		w.apply(&p)
		return &viewpoint{world: w, guard: guard, shadows: map[string]*shadow{},
			passed: map[string]bool{}, inlined: map[string]sqltext.Statement{}}
	}
}

func TestWhichTablesRulesTouch(t *testing.T) {
	under := openShop(t)
	for _, c := range []struct {
		policy           identity.Policy
		hidden, readOnly string
	}{
		{identity.Policy{Hide: rules("hr.*")}, "hr.old.pay hr.staff", ""},
		{identity.Policy{Hide: rules("MAIN.staff")}, "staff staff_copy", "desks"},
		{identity.Policy{Hide: rules("*.salary")}, "", "hr.staff desks staff staff_copy"},
		{identity.Policy{Hide: rules("log.n")}, "log", ""},
		{identity.Policy{Rows: rules("log: n IN (SELECT id FROM grants)")}, "", "grants log"},
		{
			identity.Policy{Only: [][]identity.Rule{rules("staff", "log", "hr.old.*"), rules("memory.*")}},
			"hr.staff desks grants names staff_copy", "staff",
		},
	} {
		var hidden, readOnly []string
		v := under(c.policy)
		for _, r := range v.relations {
			if name := strings.Join(v.shortName(r), "."); r.hidden != "" {
				hidden = append(hidden, name)
			} else if !r.isView && !r.isWritable() {
				readOnly = append(readOnly, name)
			}
		}
		if !slices.Equal(hidden, strings.Fields(c.hidden)) || !slices.Equal(readOnly, strings.Fields(c.readOnly)) ||
			v.unmatched != nil {
			t.Errorf("%+v hides %v, makes %v read-only, and does not match %v", c.policy, hidden, readOnly, v.unmatched)
		}
	}
}

// The plan must hold by itself, should a name ever get past its shadow.
func TestThePlanRefusesWhatGoesRoundAShadow(t *testing.T) {
	v := openShop(t)(identity.Policy{Hide: rules("staff.salary", "hr.old.pay")})
	if err := v.castShadow("staff", v.resolve([]string{"staff"}, v.home)); err != nil {
		t.Fatal(err)
	}
	for sql, passes := range map[string]bool{
		"FROM staff JOIN range(3) ON true": true, "INSERT INTO log SELECT id FROM staff": true,
		"FROM memory.main.staff": false, "SELECT id FROM memory.main.staff WHERE salary > 0": false,
		"SELECT (SELECT count(*) FROM hr.old.pay)": false,
		"FROM query('FROM hr.staff')":              false, "FROM duckdb_columns": false,
		"DELETE FROM memory.main.staff": false,
		"DROP TABLE hr.staff":           false, "INSERT INTO desks VALUES (1)": false, "CREATE SCHEMA s": false,
		"WITH unread AS (INSERT INTO hr.old.pay VALUES (1)) SELECT 1": false,
	} {
		if _, err := v.vetPlan(sql); (err == nil) != passes {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestACallerCannotChooseWhatARuleReads(t *testing.T) {
	under := openShop(t)
	v := under(identity.Policy{Rows: rules("log: n IN (SELECT id FROM grants) OR n IN (FROM dropped)")})
	for _, sql := range []string{"CREATE TEMP TABLE grants (id INT)", "CREATE TABLE dropped (id INT)",
		"TRUNCATE grants"} {
		if _, err := v.rewrite(sqltext.One(sql), nil); err == nil {
			t.Errorf("%s was let through", sql)
		}
	}
	for sql, want := range map[string]string{
		"n IN (FROM grants)": `(n IN (FROM "memory"."main"."grants" ))`, "granted(n)": "", "n IN (FROM names)": "",
	} {
		if got, _ := v.qualified(identity.Rule{SQL: sql}); got != want {
			t.Errorf("%s became %q", sql, got)
		}
	}
}
