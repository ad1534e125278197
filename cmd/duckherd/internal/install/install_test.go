package install

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/layout"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func TestEachHostsFileIsFoundOnEachSystem(t *testing.T) {
	const packaged = "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/"
	const desktop = "claude_desktop_config.json"
	for _, c := range []struct{ host, os, variable, existing, want string }{
		{"claude-code", "darwin", "XDG_CONFIG_HOME", "", ".claude.json"},
		{"claude-code", "linux", "CLAUDE_CONFIG_DIR", "", "set/.claude.json"},
		{"claude-code", "linux", "", ".claude/.config.json", ".claude/.config.json"},
		{"claude-desktop", "darwin", "", "", "Library/Application Support/Claude/" + desktop},
		{"claude-desktop", "linux", "XDG_CONFIG_HOME", "", "set/Claude/" + desktop},
		{"claude-desktop", "windows", "APPDATA", "", "set/Claude/" + desktop},
		{"claude-desktop", "windows", "LOCALAPPDATA", "set/" + packaged + "config.json", "set/" + packaged + desktop},
		{"cursor", "windows", "APPDATA", "", ".cursor/mcp.json"},
		{"vscode", "linux", "", "", ".config/Code/User/mcp.json"},
		{"vscode", "darwin", "XDG_CONFIG_HOME", "", "Library/Application Support/Code/User/mcp.json"},
		{"vscode", "windows", "", "", "AppData/Roaming/Code/User/mcp.json"},
		{"vscode", "windows", "VSCODE_APPDATA", "", "set/Code/User/mcp.json"},
		{"vscode", "linux", "VSCODE_PORTABLE", "", "set/user-data/User/mcp.json"},
		{"codex", "windows", "", "", ".codex/config.toml"},
		{"codex", "linux", "CODEX_HOME", "", "set/config.toml"},
		{"gemini", "darwin", "", "", ".gemini/settings.json"},
		{"gemini", "linux", "GEMINI_CLI_HOME", "", "set/.gemini/settings.json"},
	} {
		home := t.TempDir()
		if c.existing != "" {
			write(t, filepath.Join(home, c.existing), "{}")
		}
		environment := map[string]string{c.variable: filepath.Join(home, "set")}
		m := machine{os: c.os, home: home, getenv: func(name string) string { return environment[name] }}
		if got, err := entryFor(c.host).host.file(m, Target{}, ""); err != nil || got != filepath.Join(home, c.want) {
			t.Errorf("%+v gave %s and %v", c, got, err)
		}
	}
}

func TestSettingsMeanTheSameInAnyFolder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it makes symbolic links")
	}
	home := layout.RealPath(t.TempDir())
	for _, name := range []string{"p/data/2026.duckdb", "p/init.sql", "p/ref.csv", "elsewhere/a.duckdb"} {
		write(t, filepath.Join(home, name), "SELECT 1")
	}
	must(t, os.Symlink("2026.duckdb", filepath.Join(home, "p/data/now.duckdb")))
	for _, c := range []struct{ host, dir, given, want string }{
		{"codex", "p", "--memory-limit|25%|--read-write|--db-path|data/now.duckdb|--undo-limit|1234567",
			"--db-path|H/p/data/now.duckdb|--read-write|--memory-limit|25%|--undo-limit|1234567"},
		{"codex", "p", "--allow-irreversible=no|--allow-dir|data|--allow-dir|.|--tools|~/t.yaml|--init-sql|init.sql",
			"--allow-irreversible=false|--allow-dir|H/p|--allow-dir|H/p/data|--tools|H/t.yaml|--init-sql|H/p/init.sql"},
		{"codex", "p", "--init-sql|/* a */ SELECT 'x'", "--init-sql|/* a */ SELECT 'x'"},
		{"codex", "p", "--init-sql|FROM '*.csv'", "--init-sql|FROM '*.csv'|--work-dir|H/p"},
		{"codex", "", "--work-dir|p|--db-path|ducklake:lake.db", "--db-path|ducklake:H/p/lake.db|--work-dir|H/p"},
		{"cursor", "p", "--db-path|data/now.duckdb", "--db-path|H/p/data/now.duckdb|--work-dir|H/p"},
		{"cursor", "p", "--db-path|../elsewhere/a.duckdb", "--db-path|H/elsewhere/a.duckdb|--work-dir|H/elsewhere"},
		{"cursor", "", "--db-path|elsewhere/a.duckdb", "--db-path|H/elsewhere/a.duckdb|--work-dir|H/elsewhere"},
		{"cursor", "p", "--threads|1", "--threads|1|--work-dir|H/p"},
		{"cursor", "p", "--allow-dir|data", "--allow-dir|H/p/data"},
		{"cursor", "p", "--db-path|trinos://ann:hunter2@host/lake", "--db-path|trinos://ann@host/lake"},
		{"cursor", "p", "--db-path|md:?motherduck_token=hunter2", "holds a credential"},
		{"cursor", "p", "--init-sql|CREATE SECRET (TYPE s3, SECRET 'hunter2')", "holds a credential"},
		{"cursor", "p", "--init-sql|SELECT '${x}'", "for a variable"},
		{"gemini", "p", "--init-sql|SELECT '$HOME'", "for a variable"},
		{"gemini", "p", "--init-sql|SELECT '$.a'", "--init-sql|SELECT '$.a'"},
	} {
		t.Chdir(filepath.Join(home, c.dir))
		t.Setenv("HOME", home)
		t.Setenv("TRINO_PASSWORD", "")
		s, flags := settings.Default(), pflag.NewFlagSet("", pflag.ContinueOnError)
		s.Register(flags, true)
		Record(flags)
		must(t, flags.Parse(strings.Split(c.given, "|")))
		must(t, s.Complete(flags))
		plan, err := NewPlan([]string{c.host}, Target{File: filepath.Join(home, "config")}, *s, flags)
		if err == nil {
			err = plan.Prepare()
		}
		if err != nil {
			if !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%+v gave %v", c, err)
			}
		} else if want := strings.ReplaceAll("mcp|"+c.want, "H/", home+"/"); strings.Join(plan.Args, "|") != want {
			t.Errorf("%+v gave %q", c, plan.Args)
		}
	}
}

func prepare(t *testing.T, file, home, binary string) *Plan {
	t.Helper()
	e := entryFor("claude-code")
	e.command = machine{home: home, binary: binary}.command()
	plan := &Plan{File: file, entry: e, binary: binary}
	must(t, plan.Prepare())
	return plan
}

func TestLinksAndPermissionsAreKept(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it makes symbolic links")
	}
	home := t.TempDir()
	link, target := filepath.Join(home, "link"), filepath.Join(home, "dotfiles", "mcp.json")
	must(t, os.Symlink("dotfiles/mcp.json", link))
	for i, mode := range []os.FileMode{0o600, 0o664, 0o444} { // at first the link leads nowhere
		if i > 0 {
			must(t, os.Chmod(target, mode))
		}
		binary := "/" + mode.String() + "/duckherd"
		err := prepare(t, link, home, binary).Apply()
		if writable := mode != 0o444; (err == nil) != writable ||
			strings.Contains(read(t, target), binary) != writable {
			t.Errorf("%v gave %v and %s", mode, err, read(t, target))
		}
		if info, err := os.Stat(target); err != nil || info.Mode() != mode {
			t.Errorf("%v became %v: %v", mode, info, err)
		}
	}
	if left, _ := os.ReadDir(filepath.Dir(target)); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestWhatAHostWritesWhileTheUserDecidesIsKept(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config")
	plan := prepare(t, file, "", "/bin/duckherd")
	write(t, file, `{"numStartups": 7}`)
	must(t, plan.Apply())
	if got := read(t, file); !strings.Contains(got, "numStartups") || !strings.Contains(got, "/bin/duckherd") {
		t.Errorf("got %s", got)
	}

	plan = prepare(t, file, "", "/new/duckherd")
	const other = `{"mcpServers": {"duckdb": {"command": "uvx"}}}`
	write(t, file, other)
	if err := plan.Apply(); err == nil || read(t, file) != other {
		t.Errorf("an edit that was not shown gave %v and %s", err, read(t, file))
	}
}

func TestABinaryInACacheIsCopied(t *testing.T) {
	for dir, isCopied := range map[string]bool{
		".npm/_npx/0f3c/node_modules/linux-x64/bin": true, "tmp/go-build123/b001/exe": true,
		"gocache/ab/" + strings.Repeat("ab", 32) + "-d": true, "pnpm/node_modules/.pnpm/linux-x64@1/bin": true,
		"go/bin": false, "lib/node_modules/duckherd/node_modules/linux-x64/bin": false, "go-builder": false,
	} {
		home := t.TempDir()
		binary, file := filepath.Join(home, dir, "duckherd"), filepath.Join(home, "config")
		for _, version := range []string{"one", "two"} {
			write(t, binary, version)
			plan := prepare(t, file, home, binary)
			must(t, plan.Apply())
			if (plan.Command != binary) != isCopied || read(t, plan.Command) != version {
				t.Errorf("%s gave %+v", dir, plan)
			}
			if again := prepare(t, file, home, binary); !again.IsEmpty() {
				t.Errorf("a second run from %s gave %+v", dir, again)
			}
		}
	}
}

func TestAnEntryThatHidesOursIsPointedOut(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config")
	write(t, file, `{"projects": {"/p": {"mcpServers": {"duckdb": {"command": "duckherd"}}}}}`)
	for dir, isHidden := range map[string]bool{"/p": true, "/q": false} {
		plan := &Plan{File: file, entry: entryFor("claude-code"), dir: dir}
		must(t, plan.Prepare())
		if slices.ContainsFunc(plan.Notes, func(n string) bool {
			return strings.Contains(n,
				"mcp remove")
		}) != isHidden {
			t.Errorf("%s gave %q", dir, plan.Notes)
		}
	}
}
