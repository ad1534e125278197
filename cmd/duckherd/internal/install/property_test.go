package install

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// writer makes up configurations in many styles. kept has the pieces that an edit must leave, in order.
type writer struct {
	*rand.Rand
	lineBreak, unit string
	kept            []string
}

func (w *writer) oneOf(texts ...string) string { return texts[w.IntN(len(texts))] }

func (w *writer) keep(format string) string {
	w.kept = append(w.kept, fmt.Sprintf(format, len(w.kept)))
	return w.kept[len(w.kept)-1]
}

// gap is what may come between two tokens of JSON.
func (w *writer) gap(depth int) string {
	newLine := w.lineBreak + strings.Repeat(w.unit, depth)
	switch w.IntN(8) {
	case 0:
		return " " + w.keep(`// %d "duckdb": },`) + newLine
	case 1:
		return w.keep("/* %d }, */")
	}
	return w.oneOf("", " ", newLine, newLine, w.lineBreak+newLine)
}

// object writes some of the members, in any order.
func (w *writer) object(depth int, members ...func() string) string {
	text := "{"
	order := w.Perm(len(members))[:w.IntN(len(members)+1)]
	for i, index := range order {
		text += w.gap(depth+1) + members[index]() + w.oneOf("", "", " ")
		if i < len(order)-1 || w.IntN(3) == 0 {
			text += ","
		}
	}
	return text + w.gap(depth) + "}"
}

func (w *writer) json() string {
	other := func() string { return w.keep(`"k%d": {"command": "a // b", "args": [1.50, "\u00e9 }"]}`) }
	ours := func() string {
		return `"duckdb":` + w.gap(2) + w.object(2, other,
			func() string { return `"command": "duckherd"` },
			func() string { return `"args": [` + w.gap(3) + `"mcp",` + w.gap(3) + `"-x"` + w.gap(3) + "]" })
	}
	servers := func() string { return `"mcpServers": ` + w.object(1, other, other, ours) }
	return w.gap(0) + w.object(0, other, servers) + w.gap(0)
}

func (w *writer) key(name string) string { return w.oneOf(name, name, `"`+name+`"`, "'"+name+"'") }

func (w *writer) endOfLine() string {
	if w.IntN(3) == 0 {
		return " " + w.keep("# %d [mcp_servers.duckdb] }") + w.lineBreak
	}
	return w.oneOf("", "", " ", w.lineBreak) + w.lineBreak
}

// pairs writes some keys of our entry, each with a prefix, and with a separator between them.
func (w *writer) pairs(prefix string, separator func() string) (text string) {
	for i, index := range w.Perm(3)[:1+w.IntN(3)] {
		if i > 0 {
			text += separator()
		}
		switch text += w.unit + prefix; index {
		case 0:
			text += w.key("command") + w.oneOf("=", " = ") + w.oneOf(`"duckherd"`, `'''duckherd'''`)
		case 1:
			text += w.key("args") + " = [" + w.endOfLine() + `'mcp',` + w.endOfLine() + `"-x"]`
		case 2:
			text += w.keep("env.k%d = '''" + w.lineBreak + "args = []'''")
		}
	}
	return text
}

func (w *writer) toml() string {
	comma := func() string { return "," }
	text := w.keep("k%d = 1979-05-27T07:32:00-07:00") + w.endOfLine()
	servers, name := w.key("mcp_servers"), w.key("duckdb")
	switch w.IntN(8) {
	case 0:
		text += "[" + servers + " . " + name + "]" + w.endOfLine() + w.pairs("", w.endOfLine)
	case 1:
		text += "[" + servers + "]" + w.endOfLine() + w.pairs(name+".", w.endOfLine)
	case 2:
		text += w.pairs(servers+"."+name+".", w.endOfLine)
	case 3:
		text += "[" + servers + "]" + w.endOfLine() + name + " = {" + w.pairs("", comma) + "}"
	case 4:
		text += servers + " = {" + name + " = {" + w.pairs("", comma) + " }, " + w.keep("k%d = {}") + "}"
	case 5:
		text += servers + " = { " + w.pairs(name+".", comma) + " }"
	case 6:
		text += servers + w.keep(".k%d.command = 'x'")
	case 7:
		text += "[" + servers + "." + name + w.keep(".tools.k%d]")
	}
	if w.IntN(2) == 0 {
		text += w.endOfLine() + w.keep("[[k%d]]") + w.endOfLine() + w.keep("command = %d")
	}
	return text + w.oneOf("", w.lineBreak)
}

func TestAnEditKeepsAllElseInRandomFiles(t *testing.T) {
	for seed := range uint64(2000) {
		w := writer{Rand: rand.New(rand.NewPCG(seed, 1))}
		w.lineBreak, w.unit = w.oneOf("\n", "\r\n"), w.oneOf("  ", "    ", "\t")
		host, write := "gemini", w.json
		if seed%2 == 0 {
			host, write = "codex", w.toml
		}
		before := w.oneOf("", byteOrderMark) + w.lineBreak + write()
		e := entryFor(host, "--db-path", w.oneOf(`C:\a "b"\c`, "é\n\x7f", "'''#//"))
		e.variables = []string{"TRINO_TOKEN"}
		after, err := checkInvariants(t, e, before)
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, before)
		}
		rest := after
		for _, piece := range w.kept {
			var found bool
			if _, rest, found = strings.Cut(rest, piece); !found {
				t.Fatalf("seed %d: %s is lost from\n%s\nin\n%s", seed, piece, before, after)
			}
		}
		if strings.Count(after, "\n") != strings.Count(after, w.lineBreak) || after[0] != before[0] {
			t.Fatalf("seed %d: %q became %q", seed, before, after)
		}
	}
}

// checkInvariants checks what holds of every edit, and of every refusal.
func checkInvariants(t *testing.T, e entry, before string) (after string, _ error) {
	edited, err := e.into(before)
	if err != nil {
		if !strings.HasPrefix(err.Error(), "line ") {
			t.Fatalf("the refusal of %q names no line: %v", before, err)
		}
		return "", err
	}
	after = edited.document.content()
	old, _ := parse(e.host.format, before)
	now, err := parse(e.host.format, after)
	if err != nil {
		t.Fatalf("%q became %q: %v", before, after, err)
	}
	arguments, _ := now.get(e.host.servers, edited.name, "args").([]any)
	if now.get(e.host.servers, edited.name, "command") != e.command || !slices.Equal(arguments, listOf(e.arguments)) {
		t.Fatalf("%q became %q", before, after)
	}
	if again, err := e.into(after); err != nil || again.document.content() != after {
		t.Fatalf("a second run changed %q: %v", after, err)
	}
	for _, d := range []*document{old, now} {
		servers, _ := d.get(e.host.servers).(table)
		delete(servers, edited.name)
		if len(servers) == 0 {
			delete(d.values, e.host.servers)
		}
	}
	if fmt.Sprint(old.values) != fmt.Sprint(now.values) {
		t.Fatalf("other values of %q changed in %q", before, after)
	}
	return after, nil
}

func FuzzEdit(f *testing.F) {
	for seed := range uint64(8) {
		w := writer{Rand: rand.New(rand.NewPCG(seed, 1)), lineBreak: "\n", unit: " "}
		f.Add(w.json(), false)
		f.Add(w.toml(), true)
	}
	f.Fuzz(func(t *testing.T, content string, isTOML bool) {
		e := entryFor(map[bool]string{false: "gemini", true: "codex"}[isTOML], "--read-write")
		e.variables = []string{"TRINO_TOKEN"}
		_, _ = checkInvariants(t, e, content)
	})
}
