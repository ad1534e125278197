package install

import (
	"strings"
	"testing"
	"time"
)

func entryFor(id string, arguments ...string) entry {
	host, _ := find([]string{id})
	return entry{
		host: host, command: "/bin/duckherd", arguments: append([]string{"mcp"}, arguments...), maxTimeout: time.Hour,
	}
}

// checkEdit also checks that a second run changes nothing.
func checkEdit(t *testing.T, e entry, before, want string) {
	t.Helper()
	edited, err := e.into(before)
	if err != nil {
		t.Errorf("%q: %v", before, err)
		return
	}
	if got := edited.document.content(); got != want {
		t.Errorf("%q\nbecame %q\nnot    %q", before, got, want)
	}
	if again, err := e.into(want); err != nil || again.changes != nil || again.document.content() != want {
		t.Errorf("a second run on %q gave %v and %v", want, again.changes, err)
	}
}

// expand turns ' into ", and CMD and ARGS into the entry's values.
var expand = strings.NewReplacer("'", `"`, "CMD", `"/bin/duckherd"`, "ARGS", `["mcp"]`).Replace

func TestJSONIsEditedInItsOwnStyle(t *testing.T) {
	const fresh = "{\n  'mcpServers': {\n    'duckdb': {\n      'command': CMD,\n      'args': ARGS\n    }\n  }\n}"
	for before, want := range map[string]string{
		"":                   fresh + "\n",
		"{}":                 fresh,
		"\uFEFF":             "\uFEFF" + fresh + "\n",
		"// only this":       "// only this\n" + fresh + "\n",
		"/* a */\r\n":        "/* a */\r\n" + strings.ReplaceAll(fresh+"\n", "\n", "\r\n"),
		"{} // no line feed": fresh + " // no line feed",

		"{'a':1e999}":       "{'a':1e999, 'mcpServers': {'duckdb': {'command': CMD, 'args': ARGS}}}",
		"{'mcpServers':{}}": "{'mcpServers':{'duckdb': {'command': CMD, 'args': ARGS}}}",
		"{\n\t'mcpServers': {\n\t\t// none yet\n\t},\n}": "{\n\t'mcpServers': {\n\t\t// none yet\n" +
			"\t\t'duckdb': {\n\t\t\t'command': CMD,\n\t\t\t'args': ARGS\n\t\t}\n\t},\n}",
		"{'mcpServers': {\r\n 'a': {} // why \r\n\r\n}}": "{'mcpServers': {\r\n 'a': {}, // why \r\n" +
			" 'duckdb': {\r\n   'command': CMD,\r\n   'args': ARGS\r\n }\r\n\r\n}}",
		"{'mcpServers': {'a': {},}}": "{'mcpServers': {'a': {}, 'duckdb': {'command': CMD, 'args': ARGS},}}",
		"{'a': 1, 'a': 2, 'mcp\\u0053ervers': {}}": "{'a': 1, 'a': 2, " +
			"'mcp\\u0053ervers': {'duckdb': {'command': CMD, 'args': ARGS}}}",

		// Entries of ours, and one that is not.
		"{'mcpServers': {'duckdb': {'env': {'A': 'b'}, 'args': ['-y', 'duckherd@1', 'mcp'], 'command': 'npx'}}}": "" +
			"{'mcpServers': {'duckdb': {'env': {'A': 'b'}, 'args': ARGS, 'command': CMD}}}",
		"{'mcpServers': {'duckherd': {'command': 'C:\\\\bin\\\\Duckherd.EXE' /* old */}}}": "" +
			"{'mcpServers': {'duckherd': {'command': CMD, /* old */ 'args': ARGS}}}",
		"{'mcpServers': {'duckdb': {'command': 'ssh', 'args': ['a', 'duckherd', 'mcp']}}}": "" +
			"{'mcpServers': {'duckdb': {'command': 'ssh', 'args': ['a', 'duckherd', 'mcp']}, " +
			"'duckherd': {'command': CMD, 'args': ARGS}}}",
		"{'mcpServers': {'duckdb': {'command': 'uvx'}}}": "" +
			"{'mcpServers': {'duckdb': {'command': 'uvx'}, 'duckherd': {'command': CMD, 'args': ARGS}}}",
	} {
		checkEdit(t, entryFor("claude-desktop"), expand(before), expand(want))
	}
}

func TestTOMLIsEditedInItsOwnStyle(t *testing.T) {
	const (
		fresh  = "[mcp_servers.duckdb]\ncommand = CMD\nargs = ARGS\ntool_timeout_sec = 3660\n"
		inline = "duckdb = { command = CMD, args = ARGS, tool_timeout_sec = 3660 }"
		decoy  = "a = '''\n[mcp_servers.duckdb]\ncommand = 1\n'''\nb = nan\n"
	)
	for before, want := range map[string]string{
		"":                               fresh,
		"# only this":                    "# only this\n\n" + fresh,
		"\uFEFFa = 1\r\n":                "\uFEFFa = 1\r\n\r\n" + strings.ReplaceAll(fresh, "\n", "\r\n"),
		decoy:                            decoy + "\n" + fresh,
		"mcp_servers.a.command = 'x'\n":  "mcp_servers.a.command = 'x'\n\n" + fresh,
		"[mcp_servers.duckdb.env]\nA=''": "[mcp_servers.duckdb.env]\nA=''\n\n" + fresh,
		"mcp_servers = {}":               "mcp_servers = { " + inline + " }",
		"mcp_servers = { a = {} } # c":   "mcp_servers = { a = {}, " + inline + " } # c",
		"[mcp_servers]\nduckdb = { }":    "[mcp_servers]\n" + inline,

		"mcp_servers = {duckdb.command = 'duckherd'}": "" +
			"mcp_servers = {duckdb.command = CMD, duckdb.args = ARGS, duckdb.tool_timeout_sec = 3660}",
		"[mcp_servers]\n  'duckdb' . command='duckherd' # c\n  z.url = ''\n": "[mcp_servers]\n" +
			"  'duckdb' . command=CMD # c\n  duckdb.args = ARGS\n  duckdb.tool_timeout_sec = 3660\n  z.url = ''\n",
		"[ 'mcp_servers'.duckdb ] # c\r\n[z]": "[ 'mcp_servers'.duckdb ] # c\r\n" +
			"command = CMD\r\nargs = ARGS\r\ntool_timeout_sec = 3660\r\n[z]",
		"[mcp_servers.duckdb]\ntool_timeout_sec = 9.5\nenv = {A = ''}\n\n[mcp_servers.duckdb.tools.x]\ny = 1": "" +
			"[mcp_servers.duckdb]\ntool_timeout_sec = 9.5\nenv = {A = ''}\ncommand = CMD\nargs = ARGS\n\n" +
			"[mcp_servers.duckdb.tools.x]\ny = 1",
		"[mcp_servers.duckdb]\ncommand = '''\nduckherd'''": fresh[:len(fresh)-1],
	} {
		checkEdit(t, entryFor("codex"), expand(before), expand(want))
	}
}

func TestCommentsAmongTheArgumentsAreKept(t *testing.T) {
	const list = "[\n\t# off\n\t# why\n\t'mcp',\n\t'--db-path', 'b',\n\t'--no-sql'\n]"
	for host, file := range map[string]string{
		"codex":          "[mcp_servers.duckdb]\ntool_timeout_sec = 1\ncommand = CMD\nargs = LIST\n",
		"claude-desktop": "{'mcpServers': {'duckdb': {'command': CMD, 'args': LIST}}}",
	} {
		with := func(list string) string {
			if host != "codex" {
				list = strings.ReplaceAll(list, "#", "//")
			}
			return expand(strings.Replace(file, "LIST", list, 1))
		}
		checkEdit(t, entryFor(host, "--db-path", "b", "--no-sql"),
			with("[\n\t'mcp',\n\t# off\n\t'--db-path', 'a', # why\n]"), with(list))
	}
}

func TestCredentialsAreNamedAndNeverShown(t *testing.T) {
	for _, c := range []struct{ host, before, want string }{
		{"claude-code", "", `"TRINO_TOKEN": "${TRINO_TOKEN:-}"`},
		{"cursor", "", `"TRINO_TOKEN": "${env:TRINO_TOKEN}"`},
		{"gemini", "", `"TRINO_TOKEN": "$TRINO_TOKEN"`},
		{"vscode", `{"servers": {"duckdb": {"env": {"TRINO_TOKEN": "${input:t}"}}}}`, `"TRINO_TOKEN": "${input:t}"`},
		{"codex", `mcp_servers.duckdb.env_vars = [{name = "A"}]`, `env_vars = [{ "name" = "A" }, "TRINO_TOKEN"]`},
		{"claude-desktop", `{"mcpServers": {"duckdb": {"command": "duckherd", "args":
			["mcp", "--motherduck-token", "hunter2", "--db-path", "md:?token=hunter2"]}}}`, `["mcp"]`},
	} {
		e := entryFor(c.host)
		e.variables = []string{"TRINO_TOKEN"}
		edited, err := e.into(c.before)
		if err != nil || !strings.Contains(edited.document.text, c.want) {
			t.Fatalf("%s gave %+v and %v", c.host, edited.document, err)
		}
		checkEdit(t, e, c.before, edited.document.text)
		for _, change := range edited.changes {
			if strings.Contains(change.Old, "hunter2") {
				t.Errorf("%s shows %s", c.host, change.Old)
			}
		}
	}
}

func TestTheHostWaitsLongerThanAChosenDeadline(t *testing.T) {
	const file = "{'mcpServers': {'duckdb': {'command': CMD, 'args': ARGS, 'timeout': 3660000}}}"
	for longest, want := range map[time.Duration]string{
		time.Second: "3660000", 2 * time.Hour: "7260000", 1<<63 - 1: "2073660000",
	} {
		e := entryFor("gemini")
		e.maxTimeout, e.gaveMaxTimeout = longest, true
		checkEdit(t, e, expand(file), expand(strings.Replace(file, "3660000", want, 1)))
	}
}

func TestAFileThatCannotBeEditedIsRefusedWithItsLine(t *testing.T) {
	for host, cases := range map[string]map[string]string{
		"cursor": {
			"{\n'a': 1\n'b': 2}":                    "line 3, column 1",
			"{}\n/* open":                           "line 2",
			"\n[]":                                  "line 2: it must hold an object",
			"\xff\xfe{\x00}\x00":                    "line 1: it is in UTF-16",
			strings.Repeat("[", 1<<20):              "line 1: it is nested",
			"{\n'mcpServers': []}":                  "line 2: mcpServers must hold keys",
			"{\n'mcpServers': null}":                "line 2: mcpServers must hold keys",
			"{'mcpServers': {\n'duckdb': 1}}":       "line 2: mcpServers.duckdb must hold keys",
			"{'mcpServers': {},\n'mcpServers': {}}": `line 2: "mcpServers" is there twice`,
			"{'mcpServers': {'duckdb': {'url': 'x'},\n'duckherd': {'command': 'y'}}}": "" +
				"line 1: mcpServers.duckdb is another server",
		},
		"codex": {
			"a = 1\nb = \n":  "line 2",
			"a = 1\n\na = 2": "line 3",
			"[mcp_servers.duckdb]\n[mcp_servers.'duckdb']": "line 2",
			"\nmcp_servers = 'x'":                          "line 2: mcp_servers must hold keys",
			"\n[[mcp_servers]]":                            "line 2: mcp_servers must hold keys",
			"\n[mcp_servers.duckdb.args]":                  "line 2: mcp_servers.duckdb.args is written in a way",
		},
	} {
		for content, want := range cases {
			if _, err := entryFor(host).into(expand(content)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.80q gave %v, want %s", content, err, want)
			}
		}
	}
}
