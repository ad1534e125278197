package plan

import (
	"bytes"
	"errors"
	"testing"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck/ducktest"
)

func FuzzAPlanIsRefusedOrIsATreeThatCanBeSpelled(f *testing.F) {
	c := ducktest.Connect(f, ducktest.Open(f, ":memory:"), "CREATE TABLE t (a INT, b TEXT); BEGIN")
	for _, sql := range []string{
		"SELECT a + 1 FROM t WHERE b IN ('x', 'y')",
		"SELECT b, sum(a) FROM t JOIN t u USING (a, b) GROUP BY b ORDER BY 2 LIMIT 3",
		"WITH c AS (VALUES (1.5)) FROM c UNION FROM c", "UPDATE t SET a = 1 WHERE a NOT IN (SELECT 2)",
		"INSERT INTO t VALUES (1, 'x')",
	} {
		serialized, err := Serialize(c.Probe, sql)
		if _, unread := Read(serialized, sql); err != nil || unread != nil {
			f.Fatal(sql, err, unread)
		}
		f.Add(serialized, sql)
		f.Add(bytes.ReplaceAll(serialized, []byte(`"children":[{"expression`), []byte(`"lost":[{"expression`)), sql)
	}
	f.Fuzz(func(t *testing.T, serialized []byte, sql string) {
		p, err := Read(serialized, sql)
		if err != nil {
			if !errors.Is(err, ErrNoPlan) && !errors.Is(err, ErrTooLarge) {
				t.Errorf("got %v", err)
			}
			return
		}
		scans := 0
		for n := range p.Nodes() {
			if n.Kind == Scan {
				scans++
			}
			if n.IsRepeatable() && n.SQL() == "" {
				t.Errorf("%+v has no SQL", n)
			}
		}
		if p.ReadsWhatItWrites() && scans == 0 {
			t.Error("it reads what it writes, and reads nothing")
		}
	})
}
