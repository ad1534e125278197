package duckdb

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/link"
)

// twin is one of two back ends that get the same calls.
type twin struct {
	*Backend
	daemon *daemon
}

func openTwin(t *testing.T) twin {
	t.Helper()
	d := &daemon{t: t, answers: map[link.Kind]link.Kind{link.AskCommit: link.Grant}}
	b, _ := Open(link.Config{
		Database: ":memory:", ReadWrite: true, NoAutoinstall: true, MemoryLimit: 1 << 28, Threads: 1,
		Dir: t.TempDir(), StateDir: t.TempDir(), WorkDir: t.TempDir(), UndoDir: t.TempDir(),
	}, d)
	t.Cleanup(b.Close)
	return twin{b.(*Backend), d}
}

func requestOf(sql op.SQL) op.Request {
	return op.Request{
		Op: sql, Rights: identity.Rights{Access: identity.ReadWrite}, Caps: op.Caps{Rows: 5}, Checks: true,
		Gate: op.Gate{AllowIrreversible: true},
	}
}

func (w twin) answer(sql op.SQL) string {
	w.daemon.job = backend.NewJob(op.NewID(), requestOf(sql), w.daemon)
	w.Serve(w.daemon.job)
	if failure := w.daemon.last.QueryError; failure != nil {
		return failure.Type + ": " + failure.Message
	}
	return string(w.daemon.last.Result)
}

// hasShapes reports whether the connection of the next call has a prepared statement with a parameter.
func (w twin) hasShapes(t *testing.T) bool {
	t.Helper()
	c, err := w.db.BorrowAsLeft(files.PlaceOf(requestOf(op.SQL{})), "")
	if err != nil {
		t.Fatal(err)
	}
	defer c.GiveBack()
	shapes, _ := c.Probe("SELECT name FROM duckdb_prepared_statements() WHERE contains(statement, '$')")
	return shapes != nil
}

// forget ends the snapshots, and with them all that was kept.
func (w twin) forget() {
	_ = w.db.BetweenCommits(func(string) bool { return false }, func() error { return nil })
}

func TestKeptStatementsAnswerAsNewOnesDoAmongRandomChanges(t *testing.T) {
	t.Chdir(t.TempDir())
	const rows = " SELECT n %% 7, 'name ' || n %% 4, n, DATE '2024-01-01' + n::INTEGER FROM range(%d) r(n)"
	create := func(id, key string, n int) string {
		return fmt.Sprintf("CREATE OR REPLACE TABLE t (grp INTEGER, name VARCHAR, id %s %s, day DATE); INSERT INTO "+
			"t"+rows,
			id, key, n)
	}
	changes := []string{
		create("INTEGER", "PRIMARY KEY", 30),
		"INSERT INTO t SELECT 1, 'new', 100, NULL",
		"DELETE FROM t WHERE grp = 2 OR name = 'name 1'",
		create("TINYINT", "", 40) + "; UPDATE t SET id = id % 3",
		"ALTER TABLE t ALTER name TYPE VARCHAR COLLATE nocase",
		create("VARCHAR", "PRIMARY KEY", 12),
		"CREATE OR REPLACE TABLE t AS SELECT day, 2147483648 AS id, 'NAME 1' AS name, grp, 0 AS more FROM t",
		"ALTER TABLE t RENAME id TO other",
	}
	shapes := []string{
		"FROM t WHERE id = %s",
		"SELECT id, 1, name = 'name 1' FROM t WHERE t.id = %s AND grp < 5",
		"FROM t WHERE name = %s",
		"SELECT grp, count(*) FROM t WHERE day <= %s GROUP BY 1 ORDER BY 1",
		"SELECT day, grp FROM t WHERE id > %s ORDER BY grp LIMIT 2",
	}
	numbers := []string{"0", "1", "2", "8", "29", "100", "300", "2147483648"}
	texts := []string{"'name 1'", "'NAME 1'", "'name 2'", "'nmae 3'", "'new'"}
	literals := [][]string{numbers, numbers, texts, {"'2024-01-03'", "'2024-02-01'"}, numbers}

	random, reusing, fresh := rand.New(rand.NewPCG(3, 4)), openTwin(t), openTwin(t)
	withShapes, seen := 0, map[string]bool{}
	for round, next := range append([]int{0}, random.Perm(len(changes))...) {
		for _, w := range []twin{reusing, fresh} {
			w.answer(op.SQL{Text: changes[next]})
			for range 50 { // until the definitions have been read again
				w.answer(op.SQL{Text: "SELECT 1"})
			}
		}
		for i, shape := range shapes {
			for call := range 20 {
				literal := literals[i][random.IntN(len(literals[i]))]
				if call == 19 { // an error ends the connection
					literal = "'neither'"
				}
				sql := op.SQL{Text: fmt.Sprintf(shape, literal)}
				if (round+i)%3 == 0 {
					value := json.RawMessage(strings.ReplaceAll(literal, "'", `"`))
					sql = op.SQL{Text: fmt.Sprintf(shape, "$v"), Params: []op.Param{{Name: "v", Value: value}}}
				}
				fresh.forget()
				got, want := reusing.answer(sql), fresh.answer(sql)
				if got != want {
					t.Fatalf("after %s: %s with %s\n got %s\nwant %s", changes[next], sql.Text, literal, got, want)
				}
				if call >= 2 && reusing.hasShapes(t) {
					withShapes++
					for _, mark := range []string{"no_match", "tied_limit", "truncated"} {
						seen[mark] = seen[mark] || strings.Contains(got, mark)
					}
				}
			}
		}
	}
	if fresh.hasShapes(t) || withShapes < 300 || !seen["no_match"] || !seen["tied_limit"] || !seen["truncated"] {
		t.Errorf("%d calls had kept statements, and met %v", withShapes, seen)
	}
}
