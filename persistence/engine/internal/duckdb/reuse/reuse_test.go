package reuse

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck/ducktest"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

func TestOnlyAWholeOperandInTheOutermostWhereIsLifted(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 1, a = 2 FROM t WHERE t.a = 3 AND b <> 'x' ORDER BY 1 LIMIT 4": "" +
			"SELECT 1, a = 2 FROM t WHERE t.a = $1 AND b <> $2 ORDER BY 1 LIMIT 4",
		"FROM t WHERE a = 1 AND b = 2 + 3 AND c = 4":         "FROM t WHERE a = $1 AND b = 2 + 3 AND c = 4",
		"FROM t WHERE a = 1 GROUP BY a AND b = 2":            "FROM t WHERE a = $1 GROUP BY a AND b = 2",
		"SELECT (SELECT a FROM t WHERE a = 1)":               "",
		"SELECT count(*) FILTER (WHERE a = 1) FROM t":        "",
		"FROM t WHERE a = 1 UNION ALL SELECT true AND b = 2": "",
		"FROM t WHERE a = -1":                                "",
		"FROM t WHERE a = 01":                                "",
		"FROM t WHERE a = 1.0":                               "",
		"FROM t WHERE a = 9223372036854775808":               "",
		"FROM t WHERE a = 1::TINYINT":                        "",
		"FROM t WHERE a = 'x' COLLATE nocase":                "",
		"FROM t WHERE a = 'x'\n'y'":                          "",
		"FROM t WHERE a = E'x'":                              "",
		"FROM t WHERE a = \"x\"":                             "",
		"FROM t WHERE a = 'x''":                              "",
		"FROM t /* it's */ WHERE a = 'no\u00a0break'":        "",
		"FROM t WHERE COLUMNS(*) = 1":                        "",
		"FROM t WHERE":                                       "",
	} {
		if got, _ := shapeOf(sqltext.One(sql)); got.lifted.SQL() != want {
			t.Errorf("%s has the shape %q", sql, got.lifted.SQL())
		}
	}
}

func TestOnlyAllOfAPrimaryKeyProvesOneRow(t *testing.T) {
	conn := ducktest.Connect(t, ducktest.Open(t, ""), `
		CREATE TABLE one (id INTEGER PRIMARY KEY, n INTEGER, l INTEGER[]);
		CREATE TABLE "t.wo" (a INTEGER, b VARCHAR, PRIMARY KEY (a, b));
		CREATE TABLE words (w VARCHAR COLLATE nocase PRIMARY KEY);
		CREATE TABLE loose (id INTEGER)`, "BEGIN")
	for sql, want := range map[string]bool{
		"SELECT n + 1 FROM one WHERE id = 1":           true,
		"FROM one WHERE n > 2 AND id = '1'":            true,
		`FROM "t.wo" WHERE b = 'x' AND a = 1`:          true,
		`FROM "t.wo" WHERE a = 1`:                      false,
		"FROM one WHERE id >= 1":                       false,
		"FROM one WHERE n = 1":                         false,
		"FROM one WHERE id = 1 AND n = 2 OR true":      false,
		"FROM one AS o(n, id) WHERE id = 1":            false,
		"SELECT unnest(l) FROM one WHERE id = 1":       false,
		"FROM one, loose l WHERE one.id = 1":           false,
		"FROM (SELECT n AS id FROM one) WHERE id = 1":  false,
		"WITH one AS (FROM loose) FROM one WHERE id=1": false,
		"FROM words WHERE w = 'a'":                     false,
		"FROM loose WHERE id = 1":                      false,
	} {
		if got := looksUpKey(conn, sqltext.One(sql)); got != want {
			t.Errorf("%s: %t", sql, got)
		}
	}
}

// shown returns a result as a client would get it, or its error.
func shown(conn duck.Conn, rows *duck.Rows, err error) string {
	if err != nil {
		return err.Error()
	}
	defer rows.Close()
	result := encode.NewResult(op.Caps{}, nil)
	if err := (&encode.Caster{Connect: func() (duck.Conn, error) { return conn, nil }}).Stream(rows,
		result); err != nil {
		return err.Error()
	}
	return string(result.Finish())
}

func TestAShapeAnswersAsItsLiteralsDoForEveryType(t *testing.T) {
	types := []string{
		"TINYINT", "UTINYINT", "INTEGER", "UINTEGER", "BIGINT", "UBIGINT", "HUGEINT", "UHUGEINT", "BIGNUM", "FLOAT",
		"DOUBLE", "DECIMAL(4, 2)", "DECIMAL(38, 30)", "BOOLEAN", "VARCHAR", "VARCHAR COLLATE nocase", "BLOB", "JSON",
		"ENUM('b', 'a', '1')", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "INTERVAL", "UUID", "INTEGER[]", "BIT",
	}
	literals := []string{
		"0", "1", "127", "128", "256", "16777217", "2147483647", "2147483648", "9007199254740993",
		"9223372036854775807", "''", "'1'", "'01'", "'1.005'", "'a'", "'A'", "'b'", "'it''s'", "'é'", `'\x41'`, "'nan'",
		"'2024-02-29'", "'2024-02-29 12:00:00+02'", "'1 day'", "'[1]'", "'00000000-0000-0000-0000-000000000001'",
	}
	operators := []string{"=", "<", ">", "<=", ">=", "<>", "!="}
	random, conn := rand.New(rand.NewPCG(1, 2)), ducktest.Connect(t, ducktest.Open(t, ""))
	for _, columnType := range types {
		stored, _, _ := strings.Cut(columnType, " COLLATE")
		if err := conn.Exec(fmt.Sprintf(`CREATE OR REPLACE TABLE t (n INTEGER, v %s);
			INSERT INTO t SELECT row_number() OVER (), TRY_CAST(v AS %s) FROM unnest([%s::VARCHAR]) u(v);
			BEGIN TRANSACTION READ ONLY`, columnType, stored, strings.Join(literals, "::VARCHAR, "))); err != nil {
			t.Fatal(err)
		}
		var cache Cache
		for _, operator := range []string{"=", operators[1+random.IntN(len(operators)-1)]} {
			for _, i := range random.Perm(len(literals)) {
				sql := "SELECT n, 1 FROM t WHERE v " + operator + " " + literals[i]
				var got, want string
				_ = conn.Attempt(func() error {
					rows, err := cache.Start(conn, sqltext.One(sql), 100)
					got = shown(conn, rows, err)
					return err
				})
				_ = conn.Attempt(func() error {
					rows, err := conn.Query(sql)
					want = shown(conn, rows, err)
					return err
				})
				if got != want {
					t.Errorf("%s: %s\n got %s\nwant %s", columnType, sql, got, want)
				}
			}
		}
		for _, e := range cache.entries {
			if e.prepared == nil {
				t.Errorf("%s: %s was not kept", columnType, e.key.sql)
			}
		}
		cache.Clear()
		if err := conn.Exec("ROLLBACK"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestACacheIsBoundedAndKeepsWhatIsInUse(t *testing.T) {
	conn := ducktest.Connect(t, ducktest.Open(t, ""), "CREATE TABLE t (id INTEGER PRIMARY KEY)", "BEGIN")
	var cache Cache
	for i := range 2 * maxStatements {
		for _, sql := range []string{"SELECT ", "SELECT ", "FROM t WHERE id = "} {
			rows, err := cache.Start(conn, sqltext.One(fmt.Sprint(sql, i)), 100)
			if err != nil {
				t.Fatal(err)
			}
			rows.Close()
		}
	}
	const kept = `SELECT count(*) || ' ' || count(*) FILTER (statement LIKE '%$1)') FROM duckdb_prepared_statements()`
	if got, err := conn.Probe(kept); err != nil || got[0][0] != fmt.Sprint(maxStatements, " 1") {
		t.Errorf("statements, and lookups without a LIMIT: %v, %v", got, err)
	}
	cache.Clear()
	if got, err := conn.Probe(kept); err != nil || got[0][0] != "0 0" {
		t.Errorf("after Clear: %v, %v", got, err)
	}
}
