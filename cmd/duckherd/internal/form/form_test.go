package form

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestAFormBecomesFlagsAndChoosesTheWorkingFolder(t *testing.T) {
	home, first, second := t.TempDir(), t.TempDir(), t.TempDir()
	database, missing := filepath.Join(second, "a=b $$.duckdb"), filepath.Join(first, "missing")
	for name, c := range map[string]struct {
		fields, flags []string
		folder        string
	}{
		"blank in each way": {
			[]string{"--db-path", "${user_config.database}", "--allow-dir", "--policy", ""}, nil, home,
		},
		"a database": {
			[]string{"--db-path", database, "--allow-dir", "--read-write", "false"},
			[]string{"--db-path=" + database, "--read-write=false"}, second,
		},
		"several folders": {
			[]string{"--db-path", database, "--allow-dir", first, "", second},
			[]string{"--db-path=" + database, "--allow-dir=" + first, "--allow-dir=" + second}, first,
		},
		"a missing folder": {[]string{"--allow-dir", missing}, []string{"--allow-dir=" + missing}, home},
		"a value like a flag": {
			[]string{"--approve", "--no-sandbox", "--read-write", "true"}, []string{"--read-write=true"}, home,
		},
	} {
		got := Translate(append([]string{"mcp", "--form"}, c.fields...), home)
		if want := append([]string{"mcp", "--work-dir=" + c.folder}, c.flags...); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestOtherCommandLinesStayAsTheyAre(t *testing.T) {
	for _, args := range [][]string{nil, {"mcp"}, {"mcp", "--db-path", ""}, {"query", "--form"}} {
		if got := Translate(args, "/"); !slices.Equal(got, args) {
			t.Errorf("%q became %q", args, got)
		}
	}
}
