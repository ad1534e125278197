package test

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/test/drive"
)

// storedRoot is where testdata/stored/write ran. A state folder names its
// database by its absolute path, so it opens only in the same place.
const storedRoot = "/tmp/duckherd-stored"

var storedDatabase = []string{"--db-path", "shop.duckdb", "--read-write"}

// storedItems is the table items, as the script first filled it.
const storedItems = `[[1,"tea","3.50","small",["hot",null],{"shelf":1,"room":"a"},"2024-01-02 03:04:05.678+00",-0,"a\\x00b"],` +
	`[2,"jam","4.00","large",[],{"shelf":2,"room":null},null,"nan",""],` +
	`[3,"蜂蜜",null,null,null,null,"infinity",1e-300,null]]`

func TestWhatAReleaseStoredStillOpens(t *testing.T) {
	needUnix(t, "earlier release")
	t.Parallel()
	// Other runs of this test on the machine need the same folder, and take turns.
	turn, err := system.LockPath(t.Context(), filepath.Dir(storedRoot))
	must(t, err)
	defer turn.Close()

	for name, check := range map[string]func(*world){
		"history": checkStoredHistory,
		"keys":    checkStoredKeys,
		"undo":    checkStoredChanges,
		"results": checkStoredResults,
		"tasks":   checkStoredTasks,
		"tokens":  checkStoredTokens,
	} {
		t.Run(name, func(t *testing.T) { check(storedWorld(t, "testdata/stored/d6eac7b.tar.gz")) })
	}
}

// storedWorld unpacks an archive as if it had been written a minute ago. What is
// stored expires by the times of its files, so those are moved to today.
func storedWorld(t *testing.T, archive string) *world {
	w := &world{t: t, root: storedRoot, dir: filepath.Join(storedRoot, "work"), env: environment(storedRoot)}
	remove := func() {
		killDaemons(w.stateDir())
		must(t, os.RemoveAll(w.root))
	}
	remove()
	t.Cleanup(remove)

	file, err := os.Open(archive)
	must(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must(t, err)
	var shift time.Duration
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return w
		}
		must(t, err)
		if shift == 0 {
			shift = time.Since(header.ModTime) - time.Minute
		}
		path := filepath.Join(w.root, header.Name)
		if header.Typeflag == tar.TypeDir {
			must(t, os.MkdirAll(path, 0o700))
			continue
		}
		content, err := io.ReadAll(entries)
		must(t, err)
		must(t, os.WriteFile(path, content, header.FileInfo().Mode()))
		must(t, os.Chtimes(path, time.Time{}, header.ModTime.Add(shift)))
	}
}

// storedAnswer is a tool's result, as the release gave it.
type storedAnswer struct{ ResultID, TaskID, URI string }

func (w *world) storedAnswer(name string) storedAnswer {
	type response struct {
		Result struct{ StructuredContent storedAnswer }
	}
	return decode[response](w.t, []byte(w.read(name+".json"))).Result.StructuredContent
}

// holdsAll reports whether decoded JSON has all that want has. It may have more keys.
func holdsAll(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for key, value := range want {
			if !holdsAll(got[key], value) {
				return false
			}
		}
		return got != nil
	case []any:
		got, _ := got.([]any)
		if len(got) != len(want) {
			return false
		}
		for i := range want {
			if !holdsAll(got[i], want[i]) {
				return false
			}
		}
		return true
	}
	return reflect.DeepEqual(got, want)
}

func checkStoredHistory(w *world) {
	t := w.t
	type listing struct{ Calls []map[string]any }
	want := decode[listing](t, []byte(w.read("history.json"))).Calls
	got := decode[listing](t, []byte(w.mustRun("history", "--db-path", "shop.duckdb", "--json", "--limit", "0"))).Calls
	equal(t, len(got), 20)
	for i := range want {
		if !holdsAll(got[i], want[i]) {
			t.Errorf("got  %v\nwant %v", got[i], want[i])
		}
	}

	// These searches go through the index, and the rows come from the undo log.
	equal(t, len(w.history("--db-path", "shop.duckdb", "--client", "agent")), 6)
	ofItems := w.history("--db-path", "shop.duckdb", "--table", "items")
	equal(t, len(ofItems), 4)
	contains(t, w.mustRun("history", "--db-path", "shop.duckdb", string(ofItems[1].ID)), "DELETE FROM items", "jam",
		"蜂蜜")
}

func checkStoredKeys(w *world) {
	c := w.mcp(storedDatabase...)
	for rows, arguments := range map[string]object{
		`[[1]]`: {"idempotency_key": "plain", "sql": "INSERT INTO visits VALUES ('plain')"},
		`[["placed"]]`: {
			"idempotency_key": "placed", "sql": "INSERT INTO visits VALUES (?) RETURNING who",
			"params": []any{"placed"},
		},
		`[["<named>2"]]`: {
			"idempotency_key": "named", "sql": "INSERT INTO visits VALUES ($who || $n) RETURNING who",
			"params": json.RawMessage(`{"who":"<named>","n":2}`),
		},
	} {
		contains(w.t, string(c.object(c.Tool("execute_query", arguments))), `"rows":`+rows, `"replayed":true`)
	}
	other := c.Tool("execute_query", object{"idempotency_key": "plain", "sql": "INSERT INTO visits VALUES ('other')"})
	equal(w.t, c.queryErr(other).ErrorType, "IdempotencyConflict")
	c.expect("SELECT count(*) FROM visits", "[[4]]")
}

// checkStoredChanges takes back every change, the newest first.
func checkStoredChanges(w *world) {
	t := w.t
	c := w.mcp(storedDatabase...)
	undo := func(sql string) drive.Call {
		for _, entry := range w.history("--writes") {
			if strings.HasPrefix(entry.SQL, sql) {
				return c.Tool("undo", object{"change_id": entry.ChangeID})
			}
		}
		t.Fatalf("the history lacks %s", sql)
		return drive.Call{}
	}
	equal(t, c.queryErr(undo("TRUNCATE visits")).ErrorType, "NotUndoable") // the release has undone it
	equal(t, c.queryErr(undo("UPDATE items")).ErrorType, "UndoConflict")

	for _, step := range []struct{ change, query, rows string }{
		{"INSERT INTO visits VALUES (?)", "FROM visits ORDER BY who", `[["<named>2"],["plain"],["shop"]]`},
		{"INSERT INTO visits VALUES ($who", "FROM visits ORDER BY who", `[["plain"],["shop"]]`},
		{"INSERT INTO visits VALUES ('plain')", "FROM visits", `[["shop"]]`},
		{"COPY", "FROM 'report.csv'", `[[1]]`},
		{"CREATE OR REPLACE VIEW", "SELECT name, twice(2) FROM cheap", `[["chai",4]]`},
		{"ALTER TABLE wide RENAME", "SELECT a FROM wide", `[[1]]`},
		{"ALTER TABLE wide DROP", "FROM wide", `[[1,"x",2.5]]`},
		{"CREATE OR REPLACE TABLE", "SELECT total FROM totals", `[[10]]`},
		{"DROP TABLE old", "SELECT comment, index_count, check_constraint_count, (SELECT sum(n) FROM old) " +
			"FROM duckdb_tables() WHERE table_name = 'old'", `[["kept for the audit",1,1,3]]`},
		{"DELETE FROM visits", "FROM visits ORDER BY who", `[["shop"],["web"],["web"]]`},
		{"INSERT INTO items", "SELECT id, name FROM items", `[[1,"tea"]]`},
		{"DELETE FROM items", "SELECT id, tags FROM items ORDER BY id", `[[1,["sale"]],[2,["sale"]],[3,null]]`},
		{"UPDATE items", "FROM items ORDER BY id", storedItems},
	} {
		c.object(undo(step.change))
		c.expect(step.query, step.rows)
	}
}

func checkStoredResults(w *world) {
	c := w.mcp(storedDatabase...)
	equal(w.t, string(c.table(c.fetch(w.storedAnswer("kept").ResultID, 0, 10)).Rows), storedItems)
	contains(w.t, string(c.result("resources/read", object{"uri": w.storedAnswer("export").URI})), `n\n7\n`)
}

func checkStoredTasks(w *world) {
	c := w.mcp(storedDatabase...)
	for name, part := range map[string]string{"task": `"rows":[[42]]`, "failed": "no luck"} {
		answer := c.wait(c.Tool("get_task", object{"task_id": w.storedAnswer(name).TaskID}))
		contains(w.t, string(answer.Line), part)
	}
	contains(w.t, w.mustRun("tasks"), "SELECT 42 AS answer", "completed", "failed")
}

func checkStoredTokens(w *world) {
	server := w.listen(storedDatabase...)
	send := func(user, sql string) reply {
		token := strings.TrimSpace(w.read(user + ".token"))
		return server.http("POST /api/tools/execute_query", token, `{"sql":"`+sql+`"}`)
	}
	const write = "INSERT INTO visits VALUES ('new')"
	send("ana", write).is(w.t, http.StatusOK)
	send("bo", "SELECT count(*) FROM visits").is(w.t, http.StatusOK, "[[5]]")
	contains(w.t, send("bo", write).body, "the role reader is read-only")
	send("cy", "SELECT 1").is(w.t, http.StatusUnauthorized) // revoked
}
