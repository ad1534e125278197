package toolsfile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/protocol/tools"
)

func parse(content string) (Loaded, Problems) {
	l := &loader{reader: reader{path: "f"}, readWrite: true}
	l.file([]byte(content))
	return l.loaded, l.problems
}

func withParam(param string) string {
	return "tools:\n  - name: t\n    sql: SELECT $p\n    params:\n      - {name: p, " + param + "}\n"
}

func TestEachMistakeIsNamedWithItsLine(t *testing.T) {
	bomb := "x-0: &a0 [x]\n"
	for n := range 20 {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", n+1, n+1, strings.Repeat(fmt.Sprintf("*a%d,", n), 9))
	}
	for content, want := range map[string]string{
		"":                                       "f:1: the file is empty",
		"tool: []":                               `f:1: unknown key "tool" in the file. Did you mean "tools"?`,
		"tools:\n\t- name: t":                    "f:2: not valid YAML",
		"tools: []\n---\ntools: []":              "f:3: a second YAML document",
		"tools: &loop [*loop]":                   "aliases expand without bound",
		bomb:                                     "aliases expand without bound",
		"tools: [{name: a b, sql: x}]":           "may have only letters",
		"tools: [{name: t}]":                     "needs sql or sql_file",
		"tools: [{name: t, sql: x, sql: y}]":     `duplicate key "sql"`,
		"tools: [{name: t, sql: x, task: nevr}]": `Did you mean "never"?`,
		"tools: [{name: t, sql: x, timeout: 0}]": "timeout must be more than zero",
		"tools: [{name: t, sql: 'SELECT ?'}]":    "uses ?, which is undeclared",

		withParam("type: int"):                                       `f:5: type cannot be "int"`,
		withParam("type: array"):                                     "an array needs items",
		withParam("type: string, minimum: 1"):                        "minimum does not apply to the type string",
		withParam("type: string, pattern: '('"):                      "pattern: error parsing regexp",
		withParam("type: string, required: true"):                    "required unless it has a default",
		withParam("type: integer, minimum: 2, maximum: 1"):           "maximum is below minimum",
		withParam("type: integer, enum: [1, x]"):                     "an enum value must be an integer",
		withParam("type: integer, maximum: 5, default: 6"):           `the default of "p" must be at most 5`,
		withParam("type: array, items: date, default: [2023-02-29]"): "item 1 must be a date",
	} {
		if _, problems := parse(content); !strings.Contains(problems.Error(), want) {
			t.Errorf("%.80q\ngave %q, want %q", content, problems.Error(), want)
		}
	}
}

func TestAFileMayBeTypedAsPeopleTypeIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tools.yaml")
	content := "\uFEFF# Tools\r\nx-code: &code {type: string, enum: [NO, 01, " +
		"1.10]}\r\ntools:\r\n  - name: t\r\n    timeout: 30\r\n    writes: yes\r\n" +
		"    sql: |\r\n      SELECT $Code, '$not', \"$nor\", $$ $this $$, a$b -- $or\r\n      /* /* $that */ ? */\r\n" +
		"    params:\r\n      - {name: code, <<: *code, default: NO}\r\n"
	for size, wantProblem := range map[int]bool{maxFileSize: false, maxFileSize + 1: true} {
		if err := os.WriteFile(path, []byte(content+strings.Repeat("#", size-len(content))), 0o600); err != nil {
			t.Fatal(err)
		}
		loaded := Load(path, true)
		if wantProblem != strings.Contains(loaded.Problems.Error(), "over the limit of 1 MiB") ||
			wantProblem != (loaded.Problems != nil) {
			t.Fatalf("%d bytes: %v", size, loaded.Problems)
		}
		if wantProblem {
			continue
		}
		d := loaded.Tools[0]
		schema := op.Marshal(toolOf(d).InputSchema().Properties[d.Params[0].Name])
		const want = `30s true {"type":"string","default":"NO","enum":["NO","01","1.10"]}`
		if got := fmt.Sprintf("%v %v %s", d.Timeout, d.Writes, schema); got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestEachRuleOfAnArgumentIsNamed(t *testing.T) {
	for _, c := range []struct{ param, given, want string }{
		{"type: integer", `"3"`, `3`},
		{"type: integer", `1e3`, `1000`},
		{"type: integer", `1e9999`, "must be an integer"},
		{"type: integer, maximum: 9007199254740992", `9007199254740993`, "must be at most 9007199254740992 (maximum)"},
		{"type: number, minimum: 0.5", `0.25`, "must be at least 0.5 (minimum)"},
		{"type: number, enum: [1.50]", `1.5`, `1.5`},
		{"type: boolean", `"True"`, `true`},
		{"type: boolean", `1`, "must be a boolean"},
		{"type: string", `7`, "must be a string"},
		{"type: string, enum: [EU]", `"eu"`, `must be one of ["EU"]`},
		{"type: string, pattern: '^a+$'", `"ab"`, "must match the pattern ^a+$"},
		{"type: string, max_length: 2", `"éé"`, `"éé"`},
		{"type: string, max_length: 2", `"abc"`, "at most 2 characters (max_length)"},
		{"type: string, default: null", `null`, `null`},
		{"type: date", `"01/02/2024"`, "must be a date"},
		{"type: timestamp", `"2024-01-02 03:04"`, `"2024-01-02T03:04:00"`},
		{"type: uuid", `"not-one"`, "must be a uuid"},
		{"type: array, items: {type: integer, minimum: 1}", `[1, 0]`, "item 2 must be at least 1"},
		{"type: array, items: integer, max_length: 1", `[1, 2]`, "at most 1 items"},
		{"type: array, items: integer", `"[1, \"2\"]"`, `[1,2]`},
	} {
		loaded, problems := parse(withParam(c.param))
		if problems != nil {
			t.Fatal(problems)
		}
		invocation, err := toolOf(loaded.Tools[0]).Invoke([]byte(`{"p":` + c.given + `}`))
		if err == nil && string(invocation.Request.Params()[0].Value) != c.want {
			t.Errorf("%s: %s is bound as %s, want %s", c.param, c.given, invocation.Request.Params()[0].Value, c.want)
		} else if err != nil &&
			(!strings.Contains(err.Error(), "argument p ") || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: %s gave %q, want %q", c.param, c.given, err, c.want)
		}
	}
}

func FuzzAToolsFileHasProblemsOrValidSchemas(f *testing.F) {
	f.Add(withParam("type: array, items: {type: integer, enum: [1], minimum: 0}, default: [1]"))
	f.Add("x-a: &a {type: string, pattern: a}\n" + withParam("<<: [*a], max_length: 3"))
	f.Fuzz(func(t *testing.T, content string) {
		if strings.Contains(content, "sql_file") {
			return // it would read the file that the fuzzer names
		}
		loaded, problems := parse(content)
		for _, d := range loaded.Tools {
			if problems == nil && !json.Valid(op.Marshal(toolOf(d).InputSchema())) {
				t.Fatalf("%q has no valid schema", content)
			}
		}
	})
}

func FuzzArgumentsAreRefusedOrBoundAsJSON(f *testing.F) {
	loaded, problems := parse(`tools: [{name: t, sql: "SELECT $a, $b, $c, $d", params: [{name: a, type: number, default: 1},
		{name: b, type: timestamp, default: null}, {name: c, type: array, items: uuid, default: []}, {name: d, type: string, default: x}]}]`)
	if problems != nil {
		f.Fatal(problems)
	}
	all := append(tools.NewBox(tools.Settings{}, nil).List(), toolOf(loaded.Tools[0]))
	f.Add(`{"sql": "SELECT ?", "params": "[1, {}]", "timeout_ms": "1e2", "background": "true"}`)
	f.Add(`{"a": -0.5e-3, "b": "2024-01-01T00:00:00+01:00", "c": [], "d": "\ud800"}`)
	f.Fuzz(func(t *testing.T, arguments string) {
		if !json.Valid([]byte(arguments)) { // every transport has refused it
			return
		}
		for _, tool := range all {
			invocation, _ := tool.Invoke([]byte(arguments))
			for _, param := range invocation.Request.Params() {
				if !json.Valid(param.Value) {
					t.Fatalf("%s binds %q", tool.Name, param.Value)
				}
			}
		}
	})
}

func TestATimestampHasTheFormatOnlyIfItsOwnValuesFitIt(t *testing.T) {
	for param, wantFormat := range map[string]bool{
		"type: timestamp": true, "type: timestamp, default: null": true,
		"type: timestamp, default: 2024-01-01T10:00:00+02:00":  true,
		"type: timestamp, default: 2024-01-01":                 false,
		"type: timestamp, enum: [2024-01-01 10:00]":            false,
		"type: array, items: timestamp, default: []":           true,
		"type: array, items: timestamp, default: [2024-01-01]": false,
	} {
		loaded, problems := parse(withParam(param))
		if problems != nil {
			t.Fatal(problems)
		}
		d := loaded.Tools[0]
		schema := string(op.Marshal(toolOf(d).InputSchema().Properties[d.Params[0].Name]))
		if strings.Contains(schema, "date-time") != wantFormat {
			t.Errorf("%s is published as %s", param, schema)
		}
	}
}

// toolOf returns a declared tool as a client that may write gets it.
func toolOf(d tools.Declared) *tools.Tool {
	d.Params = slices.Clone(d.Params)
	for i := range d.Params {
		d.Params[i].Claim = ""
	}
	file := &watchedFile{declared: tools.Declarations{Tools: []tools.Declared{d}}}
	return tools.NewBox(tools.Settings{ReadWrite: true}, file.current).Declared()[0]
}
