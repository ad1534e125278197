// Package policyfile reads policy files, follows their edits, and works out which rules bind a caller.
// The engine applies those rules, in the package lens.
package policyfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/sqltoken"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/toolsfile"
)

// maxFileSize bounds a file, and maxEntries what its aliases expand to.
const maxFileSize, maxEntries = 1 << 20, 20_000

// Rules is what a file holds.
type Rules []group

// group is one item of the list under the key rules.
type group struct {
	roles []identity.Role
	users []string
	// only is nil if it was not given.
	only, hide, masks, rows []identity.Rule
}

// IsPolicy reports whether a file is meant as a policy, and not as a tools file.
func IsPolicy(path string) bool {
	content, _ := disk.ReadWithin(path, maxFileSize) // the reader of tools files reports it
	return hasRules.Match(content)
}

var (
	hasRules = regexp.MustCompile(`(?m)^\x{FEFF}?\{?\s?"?rules"?\s*:`)
	namePart = regexp.MustCompile(`^(?:"((?:[^"]|"")+)"|([^".]+))(?:\.|$)`)
)

// Load reads a file. It returns no rules if there is any mistake.
func Load(path string) (Rules, toolsfile.Problems) {
	l := &loader{path: path}
	var rules Rules
	if root := l.document(); root != nil {
		list := l.mapping(root, "the file", "rules")["rules"]
		if list == nil && l.problems == nil {
			l.fail(root.Line, "the file needs a list under the key rules")
		}
		for _, item := range l.list(list, "rules") {
			rules = append(rules, l.group(item))
		}
	}
	if l.problems != nil {
		return nil, l.problems.Sorted()
	}
	return rules, nil
}

type loader struct {
	path     string
	problems toolsfile.Problems
	entries  int
}

func (l *loader) fail(line int, format string, args ...any) {
	problem := toolsfile.Problem{Place: tools.Place{File: l.path, Line: line}, Message: fmt.Sprintf(format, args...)}
	if len(l.problems) < 100 && !slices.Contains(l.problems, problem) {
		l.problems = append(l.problems, problem)
	}
}

// document returns the root of the file's one document, or nil.
func (l *loader) document() *yaml.Node {
	content, err := disk.ReadWithin(l.path, maxFileSize)
	if err != nil {
		l.fail(1, "the file cannot be read: %v", err)
		return nil
	}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	if err = decoder.Decode(&first); errors.Is(err, io.EOF) {
		l.fail(1, "the file is empty; it needs a list under the key rules")
		return nil
	} else if err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case errors.Is(err, io.EOF):
		return first.Content[0]
	case err == nil:
		l.fail(second.Line, "a second YAML document starts here; put all rules in one list")
	default:
		line, message := toolsfile.SplitSyntaxError(err)
		l.fail(line, "not valid YAML: %s. A name that starts with * needs quotes", message)
	}
	return nil
}

// content returns the children of a node that must be of some kind. A key that is absent has none.
func (l *loader) content(node *yaml.Node, kind yaml.Kind, mistake string) []*yaml.Node {
	if node == nil {
		return nil
	}
	line := node.Line
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch l.entries += len(node.Content); {
	case node.Kind != kind:
		l.fail(line, "%s", mistake)
	case l.entries > maxEntries:
		l.fail(1, "the file has over %d entries", maxEntries)
	default:
		return node.Content
	}
	return nil
}

func (l *loader) list(node *yaml.Node, key string) []*yaml.Node {
	return l.content(node, yaml.SequenceNode, key+" must be a list, such as [a, b]")
}

func (l *loader) mapping(node *yaml.Node, what string, known ...string) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	mistake := what + " must be a mapping with the keys " + strings.Join(known, ", ")
	for pair := range slices.Chunk(l.content(node, yaml.MappingNode, mistake), 2) {
		switch key := pair[0]; {
		case strings.HasPrefix(key.Value, "x-"): // it holds anchors
		case !slices.Contains(known, key.Value):
			l.fail(key.Line, "unknown key %.60q in %s.%s", key.Value, what, tools.Suggest(key.Value, known))
		case values[key.Value] != nil:
			l.fail(key.Line, "duplicate key %q in %s", key.Value, what)
		default:
			values[key.Value] = pair[1]
		}
	}
	return values
}

func (l *loader) text(node *yaml.Node) string {
	line := node.Line
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.ScalarNode || strings.TrimSpace(node.Value) == "" {
		l.fail(line, "a single value is needed here; put it in quotes if it holds a bracket, a comma or a colon")
	}
	return node.Value
}

func (l *loader) group(node *yaml.Node) (g group) {
	known := len(l.problems)
	values := l.mapping(node, "a rule", "roles", "users", "only", "hide", "mask", "rows")
	for _, item := range l.list(values["roles"], "roles") {
		role := identity.Role(l.text(item))
		if !role.IsValid() {
			l.fail(item.Line, "there is no role %.60q; the roles are %v", role, identity.Roles())
		}
		g.roles = append(g.roles, role)
	}
	for _, item := range l.list(values["users"], "users") {
		g.users = append(g.users, l.text(item))
	}
	if values["only"] != nil {
		g.only = append([]identity.Rule{}, l.names(values["only"], "only")...)
	}
	g.hide = l.names(values["hide"], "hide")
	g.masks, g.rows = l.expressions(values["mask"], "mask"), l.expressions(values["rows"], "rows")
	for _, mask := range g.masks {
		if len(mask.Name) == 1 {
			l.fail(mask.Line, "a mask is for a column: write table.column, or \"*.%s\"", mask.Name[0])
		}
	}
	switch {
	case len(l.problems) > known:
	case (values["roles"] != nil || values["users"] != nil) && g.roles == nil && g.users == nil:
		l.fail(node.Line, "the rule's roles and users are empty; leave them out to bind all but admin")
	case g.only == nil && g.hide == nil && g.masks == nil && g.rows == nil:
		l.fail(node.Line, "the rule restricts nothing; it needs only, hide, mask or rows")
	}
	return g
}

func (l *loader) names(node *yaml.Node, key string) (rules []identity.Rule) {
	for _, item := range l.list(node, key) {
		rules = append(rules, l.name(item))
	}
	return rules
}

func (l *loader) name(node *yaml.Node) identity.Rule {
	rule := identity.Rule{File: filepath.Base(l.path), Line: node.Line}
	name := strings.TrimSpace(l.text(node))
	for rest := name; rest != ""; {
		match := namePart.FindStringSubmatch(rest)
		if match == nil || (rest == match[0] && strings.HasSuffix(rest, ".")) {
			l.fail(node.Line, "%.80q is no name of a table or a column", name)
			break
		}
		rule.Name, rest = append(rule.Name, strings.ReplaceAll(match[1], `""`, `"`)+match[2]), rest[len(match[0]):]
	}
	return rule
}

func (l *loader) expressions(node *yaml.Node, key string) (rules []identity.Rule) {
	mistake := key + ` must map names to SQL, such as {name: "expression"}`
	for pair := range slices.Chunk(l.content(node, yaml.MappingNode, mistake), 2) {
		rule := l.name(pair[0])
		if rule.SQL = l.text(pair[1]); !isOneExpression(rule.SQL) {
			l.fail(rule.Line, "this must be one SQL expression, whose quotes and parentheses match, with no ; or ?")
		}
		rules = append(rules, rule)
	}
	return rules
}

// isOneExpression reports whether SQL stays within parentheses that are put around it.
func isOneExpression(sql string) bool {
	const end = "," // which a string or a comment without an end would take in
	depth, last := 0, ""
	for _, token := range sqltoken.All(sql + "\n" + end) {
		last = token
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		case ";", "?":
			return false
		}
		if depth < 0 {
			return false
		}
	}
	return depth == 0 && last == end
}
