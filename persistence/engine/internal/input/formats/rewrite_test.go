package formats

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readerOf returns a reader on a DuckDB of its own, and the path of a file with some content.
func readerOf(t *testing.T, content string) (*Reader, string) {
	db, err := duck.Open(link.InMemory, nil)
	must(t, err)
	c, aside := db.Connect(), db.Connect()
	t.Cleanup(func() { c.Close(); aside.Close(); db.Close() })
	config := link.Config{StateDir: t.TempDir(), WorkDir: t.TempDir()}
	guard := &policy.Guard{
		Instance: &policy.Instance{Database: db, Config: config, Files: files.NewOpen(config.StateDir)},
		Conn:     c, Scope: policy.ScopeOf(op.Request{
			Op: op.SQL{}, Rights: identity.Rights{Reach: identity.Reach{Everywhere: true}},
		}),
	}
	path := filepath.Join(t.TempDir(), "a.csv")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	return new(Library).NewReader(Call{
		Guard: guard, Aside: func(use func(duck.Conn) error) error { return use(aside) },
	}), path
}

func answer(r *Reader, sql, path string) (string, error) {
	s, err := r.Rewrite(sqltext.One(strings.ReplaceAll(sql, "{}", sqltext.Literal(path))))
	if err != nil {
		return "", err
	}
	return r.Guard.Conn.Text(s.SQL())
}

func TestAFileThatChangesIsCheckedAgainThoughItKeepsItsSizeAndTime(t *testing.T) {
	r, path := readerOf(t, "n\n100\n")
	const sql = "SELECT sum(n)::TEXT FROM {}"
	_, err := answer(r, sql, path)
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	before, err := version.Of(path)
	must(t, err)
	for after := before; after == before; { // a file system's clock moves in steps
		must(t, errors.Join(os.WriteFile(path, []byte("n\n0.4\n"), 0o600),
			os.Chtimes(path, time.Time{}, info.ModTime())))
		after, err = version.Of(path)
		must(t, err)
	}
	if got, err := answer(r, sql, path); got != "0.4" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAStatementIsAmbiguousOnlyIfItUsesTheValues(t *testing.T) {
	r, path := readerOf(t, "k;n\na;1.200\n")
	for sql, depends := range map[string]bool{
		"SELECT n FROM {}": false, "SELECT max(k) FROM {}": false, "SELECT replace(n, '.', '') FROM {}": false,
		"SELECT sum(n)::TEXT FROM {}": true, "SELECT k FROM {} ORDER BY n": true, "SELECT k FROM {} WHERE n > 5": true,
	} {
		_, err := answer(r, sql, path)
		queryErr, _ := errors.AsType[*op.QueryError](err)
		isAmbiguous := queryErr != nil && queryErr.Type == AmbiguousFile
		if isAmbiguous != depends || (!depends && err != nil) {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}
