// Package toolsfile reads the YAML file that declares tools, prompts and resources, and follows its edits.
package toolsfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/protocol/tools"
)

var (
	toolName  = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
	paramName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	typeNames = []string{"string", "integer", "number", "boolean", "date", "timestamp", "uuid", "array"}
	ruleKeys  = []string{"type", "description", "enum", "minimum", "maximum", "pattern", "max_length", "items"}
	paramKeys = append([]string{"name", "default", "claim"}, ruleKeys...)
)

// Loaded is what a tools file holds. It is filled as far as the file could be
// read, even if there are problems.
type Loaded struct {
	tools.Declarations
	Problems Problems
}

// Load reads a tools file, and makes every check that needs no database.
func Load(path string, readWrite bool) Loaded {
	l := &loader{reader: reader{path: path}, readWrite: readWrite}
	l.loaded.Paths = []string{path}
	if content, err := l.read(path); err != nil {
		l.failAt(tools.Place{File: path}, "cannot read the tools file: %v", err)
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

// read reads the tools file or an SQL file.
func (l *loader) read(path string) ([]byte, error) {
	content, err := disk.ReadWithin(path, maxFileSize)
	content = bytes.TrimPrefix(content, []byte("\uFEFF"))
	l.loaded.Version = fmt.Sprintf("%x", sha256.Sum256(append([]byte(l.loaded.Version), content...)))
	return content, err
}

func (l *loader) file(content []byte) {
	root := l.document(content)
	if root == nil {
		return
	}
	f := l.mapping(root, "the file", "tools", "prompts", "resources")
	if f != nil && (f["tools"] == nil || isNull(f["tools"])) && f["prompts"] == nil && f["resources"] == nil {
		l.fail(root, "the file needs a list under the key tools")
	}
	l.prompts(f)
	l.resources(f)
	firstAt := map[string]int{}
	for _, node := range l.list(f, "tools") {
		f := l.mapping(node, "a tool", "name", "description", "sql", "sql_file", "params", "writes", "task", "timeout",
			"output", "roles")
		if f == nil {
			continue
		}
		d := l.tool(node, f)
		if at := cmp.Or(f["name"], node); tools.ReservedName(d.Name) {
			l.fail(at, "the tool name %q is reserved for a built-in tool", d.Name)
		} else {
			l.checkName("tool", d.Name, at, firstAt)
		}
		l.loaded.Tools = append(l.loaded.Tools, d)
	}
}

// checkName checks the name of a tool or a prompt, and notes its line in firstAt.
func (l *loader) checkName(kind, name string, at *yaml.Node, firstAt map[string]int) {
	switch {
	case name == "":
		l.fail(at, "the %s needs a name", kind)
	case !toolName.MatchString(name) || len(name) > 128:
		l.fail(at, "the %s name %.60q may have only letters, digits, _, - and ., and at most 128 of them", kind, name)
	case firstAt[name] > 0:
		l.fail(at, "duplicate %s name %q, first used on line %d", kind, name, firstAt[name])
	default:
		firstAt[name] = at.Line
	}
}

func (l *loader) tool(node *yaml.Node, f fields) tools.Declared {
	d := tools.Declared{
		Name: l.text(f, "name"), Description: strings.TrimSpace(l.text(f, "description")),
		Writes: slices.Contains([]string{"true", "yes", "on"},
			l.choice(f, "writes", "false", "true", "no", "yes", "off", "on")),
		Task: tools.TaskMode(l.choice(f, "task", string(tools.Auto), string(tools.Never), string(tools.Always),
			string(tools.Required))),
		Text:  l.choice(f, "output", "table", "text") == "text",
		Roles: l.roles(f),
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
	var declaredAt map[string]*yaml.Node
	d.Params, declaredAt = l.params(f, l.param)
	l.readSQL(&d, node, f)
	if d.SQL != "" {
		l.matchParams(d, declaredAt)
		d.WritesScratch = writesScratch(d.SQL)
	}
	return d
}

// placeOf returns where the text of a scalar starts.
func (l *loader) placeOf(text *yaml.Node) tools.Place {
	place := tools.Place{File: l.path, Line: text.Line, Folded: text.Style&yaml.LiteralStyle == 0}
	if text.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		place.Line++
	}
	return place
}

// beside returns the path of a file that the tools file names, and has it watched.
func (l *loader) beside(file string) string {
	if !filepath.IsAbs(file) {
		file = filepath.Join(filepath.Dir(l.path), file)
	}
	l.loaded.Paths = append(l.loaded.Paths, file)
	return file
}

func (l *loader) readSQL(d *tools.Declared, tool *yaml.Node, f fields) {
	inline, file := l.text(f, "sql"), l.text(f, "sql_file")
	switch {
	case inline != "" && file != "":
		l.fail(f["sql_file"], "the tool %q has both sql and sql_file; keep one", d.Name)
	case strings.TrimSpace(inline) != "":
		d.SQL, d.SQLAt = inline, l.placeOf(f["sql"])
	case file == "":
		l.fail(tool, "the tool %q needs sql or sql_file", d.Name)
	default:
		file = l.beside(file)
		switch content, err := l.read(file); {
		case err != nil:
			l.fail(f["sql_file"], "cannot read the sql_file %s: %v", file, err)
		case !utf8.Valid(content) || strings.TrimSpace(string(content)) == "":
			l.fail(f["sql_file"], "the sql_file %s is empty, or not UTF-8", file)
		default:
			d.SQL, d.SQLAt = string(content), tools.Place{File: file, Line: 1}
		}
	}
}

// roles reads the roles that a tool is for, which are nil for all.
func (l *loader) roles(f fields) (roles []identity.Role) {
	var names []string
	for _, role := range identity.Roles() {
		names = append(names, string(role))
	}
	node := f["roles"]
	if node == nil {
		return nil
	}
	if isNull(node) || (node.Kind == yaml.SequenceNode && len(node.Content) == 0) {
		l.fail(node, "roles is empty, so nobody could use this; leave it out for every role")
	}
	for _, item := range l.list(f, "roles") {
		if name := strings.ToLower(resolve(item).Value); slices.Contains(names, name) {
			roles = append(roles, identity.Role(name))
		} else {
			l.fail(item, "a role cannot be %.60q.%s", name, tools.Suggest(name, names))
		}
	}
	return roles
}
