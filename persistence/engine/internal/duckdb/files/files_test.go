//go:build unix

// These tests need symbolic links and Unix paths. Those of Windows are in test/windows_test.go.

package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/persistence/layout"
)

func TestANameMeansWhatItWouldInTheClientsFolder(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	for name, want := range map[string]string{
		"a.csv": "/work/a.csv", "../a.csv": "/work/../a.csv", "/a.csv": "/a.csv", "~/a.csv": "/home/u/a.csv",
		"file:///a.csv": "/a.csv", "file://localhost/a.csv": "/a.csv", "c:a.csv": "/work/c:a.csv", "s3://b/a.csv": "",
	} {
		if path, local := Absolute(name, "/work/"); local != (want != "") || (local && path != want) {
			t.Errorf("%s is %s (local: %v), want %q", name, path, local, want)
		}
	}
}

func TestAWriteThatCouldDestroyOurFilesIsSeenByAnyName(t *testing.T) {
	root := layout.RealPath(t.TempDir())
	at := func(name string) string { return filepath.Join(root, name) }
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"state/journal.db", "data/db.duckdb", "plain/a.csv", "soft/a.csv", "loop/a.csv"} {
		check(os.MkdirAll(filepath.Dir(at(name)), 0o700))
		check(os.WriteFile(at(name), nil, 0o600))
	}
	check(os.Symlink(at("data/db.duckdb"), at("soft/b.csv")))
	check(os.Symlink(at("loop"), at("loop/again")))
	check(os.Link(at("state/journal.db"), at("hard.csv")))
	open := NewOpen(at("state"))
	release := open.Reserve(at("data/db.duckdb"))
	for name, want := range map[string]string{
		"state/new.csv": "state folder", "": "state folder", "hard.csv": "state folder",
		"data/db.duckdb": "open database", "data": "open database", "soft": "open database",
		"soft/b.csv":         "open database",
		"data/db.duckdb.wal": "write-ahead log", "data/other.csv": "", "plain": "", "loop": "",
	} {
		if got := open.Threatened(at(name)); !strings.Contains(got, want) || (want == "") != (got == "") {
			t.Errorf("a write to %q threatens %q, want %q", name, got, want)
		}
	}
	release()
	if open.Threatened(at("data/db.duckdb")) != "" {
		t.Error("a file is still protected after its release")
	}
}
