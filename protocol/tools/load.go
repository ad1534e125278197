package tools

import (
	"cmp"
	"encoding/json"
	"math/big"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/duckherd/duckherd/actors/task"
)

var (
	toolName  = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
	paramName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	typeNames = []string{"string", "integer", "number", "boolean", "date", "timestamp", "uuid", "array"}
	ruleKeys  = []string{"type", "description", "enum", "minimum", "maximum", "pattern", "max_length", "items"}
)

// Loaded is what a tools file holds. It is filled as far as the file could be
// read, even if there are problems.
type Loaded struct {
	Tools []Declared
	// Files are the tools file and the SQL files that it names.
	Files    []string
	Problems Problems
}

// Load reads a tools file, and makes every check that needs no database.
func Load(path string, readWrite bool) Loaded {
	l := &loader{reader: reader{path: path}, readWrite: readWrite, loaded: Loaded{Files: []string{path}}}
	if content, err := readLimited(path); err != nil {
		l.failAt(Place{File: path}, "cannot read the tools file: %v", err)
	} else {
		l.file(content)
	}
	l.loaded.Problems = l.problems.Sorted()
	return l.loaded
}

type loader struct {
	reader
	readWrite bool
	loaded    Loaded
}

func (l *loader) file(content []byte) {
	root := l.document(content)
	if root == nil {
		return
	}
	f := l.mapping(root, "the file", "tools")
	if f != nil && (f["tools"] == nil || isNull(f["tools"])) {
		l.fail(root, "the file needs a list under the key tools")
	}
	firstAt := map[string]int{}
	for _, node := range l.list(f, "tools") {
		f := l.mapping(node, "a tool", "name", "description", "sql", "sql_file", "params", "writes", "task", "timeout", "output")
		if f == nil {
			continue
		}
		d := l.tool(node, f)
		switch at := cmp.Or(f["name"], node); {
		case d.Name == "":
			l.fail(at, "the tool needs a name")
		case !toolName.MatchString(d.Name) || len(d.Name) > 128:
			l.fail(at, "the tool name %.60q may have only letters, digits, _, - and ., and at most 128 of them", d.Name)
		case slices.Contains(reservedNames, d.Name):
			l.fail(at, "the tool name %q is reserved for a built-in tool", d.Name)
		case firstAt[d.Name] > 0:
			l.fail(at, "duplicate tool name %q, first used on line %d", d.Name, firstAt[d.Name])
		default:
			firstAt[d.Name] = at.Line
		}
		l.loaded.Tools = append(l.loaded.Tools, d)
	}
}

func (l *loader) tool(node *yaml.Node, f fields) Declared {
	d := Declared{
		Name: l.text(f, "name"), Description: strings.TrimSpace(l.text(f, "description")),
		Writes: slices.Contains([]string{"true", "yes", "on"}, l.choice(f, "writes", "false", "true", "no", "yes", "off", "on")),
		Task:   TaskMode(l.choice(f, "task", string(Auto), string(Never), string(Always), string(Required))),
		Text:   l.choice(f, "output", "table", "text") == "text",
	}
	if d.Writes && !l.readWrite {
		l.fail(f["writes"], "the tool %q has writes: true, which needs --read-write", d.Name)
	}
	if text := l.text(f, "timeout"); text != "" {
		var err error
		if d.Timeout, err = task.ParseDuration(text); err != nil {
			l.fail(f["timeout"], "timeout: %v", err)
		} else if d.Timeout <= 0 {
			l.fail(f["timeout"], "timeout must be more than zero; leave it out for the default")
		}
	}
	declaredAt := map[string]*yaml.Node{}
	for _, node := range l.list(f, "params") {
		p := l.param(node)
		switch name := strings.ToLower(p.Name); {
		case name == "":
		case declaredAt[name] != nil:
			l.fail(node, "duplicate parameter %q, first declared on line %d", p.Name, declaredAt[name].Line)
		default:
			declaredAt[name], d.Params = node, append(d.Params, p)
		}
	}
	if l.readSQL(&d, node, f); d.SQL != "" {
		l.matchParams(d, declaredAt)
	}
	return d
}

func (l *loader) readSQL(d *Declared, tool *yaml.Node, f fields) {
	inline, file := l.text(f, "sql"), l.text(f, "sql_file")
	switch {
	case inline != "" && file != "":
		l.fail(f["sql_file"], "the tool %q has both sql and sql_file; keep one", d.Name)
	case strings.TrimSpace(inline) != "":
		d.SQL, d.SQLAt = inline, Place{File: l.path, Line: f["sql"].Line, folded: f["sql"].Style&yaml.LiteralStyle == 0}
		if f["sql"].Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			d.SQLAt.Line++
		}
	case file == "":
		l.fail(tool, "the tool %q needs sql or sql_file", d.Name)
	default:
		if !filepath.IsAbs(file) {
			file = filepath.Join(filepath.Dir(l.path), file)
		}
		l.loaded.Files = append(l.loaded.Files, file)
		switch content, err := readLimited(file); {
		case err != nil:
			l.fail(f["sql_file"], "cannot read the sql_file %s: %v", file, err)
		case !utf8.Valid(content) || strings.TrimSpace(string(content)) == "":
			l.fail(f["sql_file"], "the sql_file %s is empty, or not UTF-8", file)
		default:
			d.SQL, d.SQLAt = string(content), Place{File: file, Line: 1}
		}
	}
}

// matchParams checks that the SQL uses the declared parameters and no others.
func (l *loader) matchParams(d Declared, declaredAt map[string]*yaml.Node) {
	var names []string
	for _, p := range d.Params {
		names = append(names, "$"+p.Name)
	}
	used := map[string]bool{}
	for _, found := range placeholders(d.SQL) {
		name := strings.ToLower(found.text[1:])
		if used[name] = true; declaredAt[name] == nil {
			l.failAt(d.SQLAt.Below(found.lines),
				"the SQL of %q uses %s, which is undeclared: each parameter is a $name listed under params.%s", d.Name, found.text, suggest(found.text, names))
		}
	}
	for _, p := range d.Params {
		if name := strings.ToLower(p.Name); !used[name] {
			l.fail(declaredAt[name], "the parameter $%s is unused in the SQL of %q", p.Name, d.Name)
		}
	}
}

func (l *loader) param(node *yaml.Node) Param {
	f := l.mapping(node, "a parameter", append([]string{"name", "default"}, ruleKeys...)...)
	if f == nil {
		return Param{}
	}
	p, sound := l.rules(node, f)
	switch p.Name = l.text(f, "name"); {
	case !paramName.MatchString(p.Name):
		l.fail(node, "the parameter needs a name of letters, digits and _, not starting with a digit; it has %.60q", p.Name)
	case p.Name == timeoutParam.Name || p.Name == backgroundParam.Name:
		l.fail(node, "the parameter name %q is reserved: every tool has it already", p.Name)
	}
	if given := f["default"]; given != nil && sound {
		var err error
		if isNull(given) {
			p.Default = json.RawMessage("null")
		} else if p.Default, err = p.check(typed(given)); err != nil {
			l.fail(given, "the default of %q %v", p.Name, err)
		}
	}
	return p
}

// typed returns a node as JSON with every scalar a string, for check to read by its type.
func typed(node *yaml.Node) json.RawMessage {
	switch node = resolve(node); node.Kind {
	case yaml.ScalarNode:
		return marshal(node.Value)
	case yaml.SequenceNode:
		items := []json.RawMessage{}
		for _, item := range node.Content {
			items = append(items, typed(item))
		}
		return marshal(items)
	}
	return json.RawMessage("{}")
}

// rules reads a type and what limits it. sound says that values can be checked against them.
func (l *loader) rules(node *yaml.Node, f fields) (p Param, sound bool) {
	before := len(l.problems)
	if l.text(f, "type") == "" {
		l.fail(node, "the parameter needs a type: %s", strings.Join(typeNames, ", "))
	}
	p = Param{Type: task.ParamType(l.choice(f, "type", typeNames...)), Description: strings.TrimSpace(l.text(f, "description"))}
	if sound = len(l.problems) == before; !sound {
		return p, false
	}
	applies := func(key string, types ...task.ParamType) bool {
		if f[key] != nil && !slices.Contains(types, p.Type) {
			l.fail(f[key], "%s does not apply to the type %s", key, p.Type)
			return false
		}
		return f[key] != nil
	}
	if applies("minimum", task.Integer, task.Number) {
		p.Minimum = l.number(f, "minimum")
	}
	if applies("maximum", task.Integer, task.Number) {
		if p.Maximum = l.number(f, "maximum"); p.Minimum != nil && p.Maximum != nil && p.Minimum.Cmp(p.Maximum) > 0 {
			l.fail(f["maximum"], "maximum is below minimum, so no value is allowed")
		}
	}
	if applies("pattern", task.String) {
		var err error
		if p.Pattern, err = regexp.Compile(l.text(f, "pattern")); err != nil {
			l.fail(f["pattern"], "pattern: %v", err)
		}
	}
	if applies("max_length", task.String, array) {
		if n, err := strconv.Atoi(l.text(f, "max_length")); err != nil || n < 0 {
			l.fail(f["max_length"], "max_length must be a whole number, zero or more")
		} else {
			p.MaxLength = &n
		}
	}
	if applies("items", array) || p.Type == array {
		p.Items, sound = l.items(node, f["items"])
	}
	if applies("enum", task.String, task.Integer, task.Number, task.Boolean, task.Date, task.Timestamp, task.UUID) {
		p.Enum = l.enum(p, f)
	}
	return p, sound
}

func (l *loader) number(f fields, key string) *big.Rat {
	n, ok := parseNumber(l.text(f, key))
	if !ok || n.Num().BitLen() > 1000 {
		l.fail(f[key], "%s must be a number", key)
		return nil
	}
	return n
}

// items reads either `items: string` or `items: {type: string, …}`.
func (l *loader) items(param, node *yaml.Node) (*Param, bool) {
	if node == nil {
		l.fail(param, "an array needs items, such as items: string")
		return &Param{}, false
	}
	f := fields{"type": node}
	if node.Kind != yaml.ScalarNode {
		f = l.mapping(node, "items", ruleKeys...)
	}
	if strings.EqualFold(l.text(f, "type"), string(array)) {
		l.fail(node, "the items of an array cannot be arrays")
		return &Param{}, false
	}
	items, sound := l.rules(node, f)
	return &items, sound
}

func (l *loader) enum(p Param, f fields) []json.RawMessage {
	nodes := l.list(f, "enum")
	if len(nodes) == 0 && (f["enum"].Kind == yaml.SequenceNode || isNull(f["enum"])) {
		l.fail(f["enum"], "enum is empty, so no value is allowed")
	}
	var allowed []json.RawMessage
	for _, node := range nodes {
		if value, err := p.check(typed(node)); err != nil {
			l.fail(node, "an enum value %v", err)
		} else {
			allowed = append(allowed, value)
		}
	}
	return allowed
}
