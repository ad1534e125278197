package form

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAFormBecomesFlagsAndChoosesTheWorkingFolder(t *testing.T) {
	start, home, first, second := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	database, missing := filepath.Join(second, "a=b $$.duckdb"), filepath.Join(first, "missing")
	for name, c := range map[string]struct {
		args, want []string
		folder     string
	}{
		"no form": {[]string{"mcp", "--db-path", ""}, []string{"mcp", "--db-path", ""}, start},
		"blank in each way": {
			[]string{"mcp", "--form", "--db-path", "${user_config.database}", "--allow-dir", "--policy", ""},
			[]string{"mcp"}, home,
		},
		"a database": {
			[]string{"mcp", "--form", "--db-path", database, "--allow-dir", "--read-write", "false"},
			[]string{"mcp", "--db-path=" + database, "--read-write=false"}, second,
		},
		"several folders": {
			[]string{"mcp", "--form", "--db-path", database, "--allow-dir", first, "", second},
			[]string{"mcp", "--db-path=" + database, "--allow-dir=" + first, "--allow-dir=" + second}, first,
		},
		"a missing folder": {
			[]string{"mcp", "--form", "--allow-dir", missing}, []string{"mcp", "--allow-dir=" + missing}, home,
		},
		"a value like a flag": {
			[]string{"mcp", "--form", "--approve", "--no-sandbox", "--read-write", "true"},
			[]string{"mcp", "--read-write=true"}, home,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(start)
			got, err := Apply(c.args, home)
			if err != nil || !slices.Equal(got, c.want) {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
			working, _ := os.Stat(".")
			if wanted, _ := os.Stat(c.folder); !os.SameFile(working, wanted) {
				t.Errorf("the working folder is not %s", c.folder)
			}
		})
	}
}
