//go:build unix

// These tests need symbolic links and Unix paths. Those of Windows are in test/windows_test.go.

package sandbox

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
)

func init() {
	_, _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "500"), flag.Set("rapid.nofailfile", "true")
}

// home is a user's folder with a project in it. Its files' contents say whether the project's client may read them.
type home string

func (h home) write(t *testing.T, content string, names ...string) {
	for _, name := range names {
		path := filepath.Join(string(h), name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// newHome returns one that has all that is open, and its links.
func newHome(t *testing.T) home {
	h := home(layout.RealPath(t.TempDir()))
	h.write(t, "open", "project/f", "project/data/f")
	for name, target := range map[string]string{
		"out": "../private", "in": "data", "dot": ".env", "data/up": "..", ".alias": "data",
	} {
		if err := os.Symlink(target, filepath.Join(string(h), "project", name)); err != nil {
			t.Fatal(err)
		}
	}
	return h
}

func (h home) sandbox() *Sandbox {
	project := string(h) + "/project"
	config := link.Config{StateDir: project + "/state", WorkDir: project + "/state/work"}
	return NewRules(config, SetUp{}, files.NewOpen(config.StateDir)).For(identity.Reach{Dirs: []string{project}},
		project)
}

func TestRandomPathsOpenNothingClosedAndShowNothingOfIt(t *testing.T) {
	bare, full := newHome(t), newHome(t)
	full.write(t, "closed", "f", "private/f", "private/data/f", "project/.env/f", "project/data/.env",
		"project/state/f")
	names := []string{
		"f", "data", "private", "project", "state", ".env", ".alias", "out", "in", "dot", "up", "..", ".", "*",
	}
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(rapid.SampledFrom(names), 1, 6).Draw(t, "path"), "/")
		answer := func(h home) string {
			_, err := h.sandbox().Resolve(name)
			return strings.ReplaceAll(fmt.Sprint(err, h.sandbox().CheckWrite(name),
				h.sandbox().CheckPattern(name, false)), string(h), "~")
		}
		// A link out counts only if it leads to a folder.
		if answer(bare) != answer(full) && !strings.Contains(name, "*/") {
			t.Fatalf("the answers differ:\n%s\n%s", answer(bare), answer(full))
		}
		content, _ := os.ReadFile(string(full) + "/project/" + name)
		if _, err := full.sandbox().Resolve(name); err == nil && string(content) == "closed" {
			t.Fatal("a closed file is open")
		}
	})
}

func TestOrdinarySpellingsOfAnOpenFileResolveToIt(t *testing.T) {
	h := newHome(t)
	want := string(h) + "/project/data/f"
	for _, name := range []string{
		"data/f", "./data//f", "in/f", "data/up/data/f", "../project/data/f", want, "file://" + want,
	} {
		if got, err := h.sandbox().Resolve(name); got != want || err != nil {
			t.Errorf("%s leads to %q: %v", name, got, err)
		}
	}
}

func TestAnExportIsItsWritersUntilAnotherTakesItsName(t *testing.T) {
	h := newHome(t)
	config := link.Config{
		StateDir: string(h) + "/state", WorkDir: string(h) + "/state/work", ExportDir: string(h) + "/state/exports",
	}
	rules, path := NewRules(config, SetUp{}, files.NewOpen(config.StateDir)), config.ExportDir+"/a.csv"
	mayRead := func(owner string) bool { return rules.For(identity.Reach{Owner: owner}, "/").Check(path) == nil }
	h.write(t, "ann's", "state/exports/a.csv")
	if err := rules.NoteExport("ann", path); err != nil || !mayRead("ann") || mayRead("bob") {
		t.Fatalf("ann may read it: %t, and bob: %t, after %v", mayRead("ann"), mayRead("bob"), err)
	}
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)); err != nil || mayRead("ann") {
		t.Errorf("ann may read a later file of that name, after %v", err)
	}
}
