package toolsfile

import (
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/sqltoken"
	"github.com/duckherd/duckherd/protocol/tools"
)

// matchParams checks that the SQL uses the declared parameters and no others.
func (l *loader) matchParams(d tools.Declared, declaredAt map[string]*yaml.Node) {
	var names []string
	for _, p := range d.Params {
		names = append(names, "$"+p.Name)
	}
	used := map[string]bool{}
	for _, found := range placeholders(d.SQL) {
		name := strings.ToLower(found.text[1:])
		used[name] = true
		if declaredAt[name] == nil {
			l.failAt(d.SQLAt.Below(found.lines),
				"the SQL of %q uses %s, which is undeclared: each parameter is a $name listed under params.%s",
				d.Name, found.text, tools.Suggest(found.text, names))
		}
	}
	for _, p := range d.Params {
		if name := strings.ToLower(p.Name); !used[name] {
			l.fail(declaredAt[name], "the parameter $%s is unused in the SQL of %q", p.Name, d.Name)
		}
	}
}

// params reads each parameter with read. declaredAt has their nodes, by their names in lower case.
func (l *loader) params(
	f fields, read func(*yaml.Node) tools.Param,
) (params []tools.Param, declaredAt map[string]*yaml.Node) {
	declaredAt = map[string]*yaml.Node{}
	for _, node := range l.list(f, "params") {
		p := read(node)
		switch name := strings.ToLower(p.Name); {
		case name == "":
		case declaredAt[name] != nil:
			l.fail(node, "duplicate parameter %q, first declared on line %d", p.Name, declaredAt[name].Line)
		default:
			declaredAt[name], params = node, append(params, p)
		}
	}
	return params, declaredAt
}

// param reads a parameter of a tool.
func (l *loader) param(node *yaml.Node) tools.Param {
	f := l.mapping(node, "a parameter", paramKeys...)
	if f == nil {
		return tools.Param{}
	}
	p := l.paramOf(node, f)
	if tools.ReservedParam(p.Name) {
		l.fail(node, "the parameter name %q is reserved: every tool has it already", p.Name)
	}
	return p
}

func (l *loader) paramOf(node *yaml.Node, f fields) tools.Param {
	p, sound := l.rules(node, f)
	p.Name, p.Claim = l.text(f, "name"), l.text(f, "claim")
	if f["claim"] != nil && p.Claim == "" {
		l.fail(f["claim"], "claim needs the name of a claim, such as sub or email")
	}
	if !paramName.MatchString(p.Name) {
		l.fail(node, "the parameter needs a name of letters, digits and _, not starting with a digit; it has %.60q",
			p.Name)
	}
	if given := f["default"]; given != nil && sound {
		var err error
		if isNull(given) {
			p.Default = json.RawMessage("null")
		} else if p.Default, err = p.Check(typed(given)); err != nil {
			l.fail(given, "the default of %q %v", p.Name, err)
		}
	}
	return p
}

// typed returns a node as JSON with every scalar a string, for check to read by its type.
func typed(node *yaml.Node) json.RawMessage {
	node = resolve(node)
	switch node.Kind {
	case yaml.ScalarNode:
		return op.Marshal(node.Value)
	case yaml.SequenceNode:
		items := []json.RawMessage{}
		for _, item := range node.Content {
			items = append(items, typed(item))
		}
		return op.Marshal(items)
	}
	return json.RawMessage("{}")
}

// rules reads a type and what limits it. sound says that values can be checked against them.
func (l *loader) rules(node *yaml.Node, f fields) (p tools.Param, sound bool) {
	before := len(l.problems)
	if l.text(f, "type") == "" {
		l.fail(node, "the parameter needs a type: %s", strings.Join(typeNames, ", "))
	}
	p = tools.Param{
		Type: op.ParamType(l.choice(f, "type", typeNames...)), Description: strings.TrimSpace(l.text(f, "description")),
	}
	if len(l.problems) > before {
		return p, false
	}
	sound = true
	applies := func(key string, types ...op.ParamType) bool {
		if f[key] != nil && !slices.Contains(types, p.Type) {
			l.fail(f[key], "%s does not apply to the type %s", key, p.Type)
			return false
		}
		return f[key] != nil
	}
	if applies("minimum", op.Integer, op.Number) {
		p.Minimum = l.number(f, "minimum")
	}
	if applies("maximum", op.Integer, op.Number) {
		p.Maximum = l.number(f, "maximum")
		if p.Minimum != nil && p.Maximum != nil && p.Minimum.Cmp(p.Maximum) > 0 {
			l.fail(f["maximum"], "maximum is below minimum, so no value is allowed")
		}
	}
	if applies("pattern", op.String) {
		var err error
		if p.Pattern, err = regexp.Compile(l.text(f, "pattern")); err != nil {
			l.fail(f["pattern"], "pattern: %v", err)
		}
	}
	if applies("max_length", op.String, tools.Array) {
		if n, err := strconv.Atoi(l.text(f, "max_length")); err != nil || n < 0 {
			l.fail(f["max_length"], "max_length must be a whole number, zero or more")
		} else {
			p.MaxLength = &n
		}
	}
	if applies("items", tools.Array) || p.Type == tools.Array {
		p.Items, sound = l.items(node, f["items"])
	}
	if applies("enum", op.String, op.Integer, op.Number, op.Boolean, op.Date, op.Timestamp, op.UUID) {
		p.Enum = l.enum(p, f)
	}
	return p, sound
}

func (l *loader) number(f fields, key string) *big.Rat {
	n, ok := tools.ParseNumber(l.text(f, key))
	if !ok || n.Num().BitLen() > 1000 {
		l.fail(f[key], "%s must be a number", key)
		return nil
	}
	return n
}

// items reads either `items: string` or `items: {type: string, …}`.
func (l *loader) items(param, node *yaml.Node) (*tools.Param, bool) {
	if node == nil {
		l.fail(param, "an array needs items, such as items: string")
		return &tools.Param{}, false
	}
	f := fields{"type": node}
	if node.Kind != yaml.ScalarNode {
		f = l.mapping(node, "items", ruleKeys...)
	}
	if strings.EqualFold(l.text(f, "type"), string(tools.Array)) {
		l.fail(node, "the items of an array cannot be arrays")
		return &tools.Param{}, false
	}
	items, sound := l.rules(node, f)
	return &items, sound
}

func (l *loader) enum(p tools.Param, f fields) []json.RawMessage {
	nodes := l.list(f, "enum")
	if len(nodes) == 0 && (f["enum"].Kind == yaml.SequenceNode || isNull(f["enum"])) {
		l.fail(f["enum"], "enum is empty, so no value is allowed")
	}
	var allowed []json.RawMessage
	for _, node := range nodes {
		if value, err := p.Check(typed(node)); err != nil {
			l.fail(node, "an enum value %v", err)
		} else {
			allowed = append(allowed, value)
		}
	}
	return allowed
}

// placeholder is a parameter in SQL, with the number of lines before it.
type placeholder struct {
	text  string
	lines int
}

// placeholders finds the parameters of a script without a database, which the
// start of a server must not need.
func placeholders(sql string) (found []placeholder) {
	lines, previous := 0, ""
	for gap, text := range sqltoken.All(sql) {
		lines += strings.Count(gap, "\n")
		switch {
		case text == "?":
			found = append(found, placeholder{text, lines})
		case previous == "$":
			found = append(found, placeholder{"$" + text, lines})
		}
		lines, previous = lines+strings.Count(text, "\n"), text
	}
	return found
}

// writesScratch reports whether SQL that may write nothing else writes herd_scratch.
func writesScratch(sql string) bool {
	var names, writes bool
	for _, text := range sqltoken.All(strings.ToLower(sql)) {
		names = names || strings.Trim(text, `"`) == "herd_scratch"
		writes = writes || slices.Contains([]string{
			"insert", "update", "delete", "merge", "truncate", "create", "alter", "drop", "copy",
		}, text)
	}
	return names && writes
}
