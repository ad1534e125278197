package toolsfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/duckherd/duckherd/protocol/tools"
)

const (
	maxFileSize = 1 << 20
	// maxExpanded bounds a file with its aliases written out.
	maxExpanded = 8 * maxFileSize
)

// reader walks a YAML document, and gathers its mistakes as it goes. It reads
// scalars as the text that was typed, so that NO and 01 stay what they are.
type reader struct {
	path     string
	problems Problems
}

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	r.failAt(tools.Place{File: r.path, Line: at.Line}, format, args...)
}

func (r *reader) failAt(place tools.Place, format string, args ...any) {
	problem := Problem{place, fmt.Sprintf(format, args...)}
	if !slices.Contains(r.problems, problem) { // an alias is read at each use
		r.problems = append(r.problems, problem)
	}
}

var syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

// document returns the root of the file's one document, or nil.
func (r *reader) document(content []byte) *yaml.Node {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			r.failToParse(content, err)
			return nil
		}
		if !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
	switch budget := maxExpanded; {
	case len(documents) == 0:
		r.failAt(tools.Place{File: r.path}, "the file is empty; it needs a list under the key tools")
	case len(documents) > 1:
		r.fail(documents[1], "a second YAML document starts here; put all tools in one list")
	case !spend(documents[0], &budget, 0):
		r.fail(documents[0], "the file's aliases expand without bound, or to over 8 MiB")
	default:
		return documents[0]
	}
	return nil
}

// SplitSyntaxError returns the line of an error of the YAML parser, or zero, and what it says.
func SplitSyntaxError(err error) (line int, message string) {
	match := syntaxError.FindStringSubmatch(err.Error())
	if match == nil {
		return 0, err.Error()
	}
	line, _ = strconv.Atoi(match[1])
	return line, match[2]
}

func (r *reader) failToParse(content []byte, err error) {
	line, message := SplitSyntaxError(err)
	switch {
	case strings.Contains(message, "UTF-8"):
		message += "; save the file as UTF-8"
	case bytes.Contains(content, []byte("```")):
		message += "; remove the Markdown fence"
	case bytes.Contains(content, []byte("\u00a0")):
		line = 1 + bytes.Count(content[:bytes.Index(content, []byte("\u00a0"))], []byte("\n"))
		message += "; this line has a no-break space, so retype its spaces"
	case bytes.Contains(content, []byte("\n\t")):
		message += "; indent with spaces, as YAML forbids tabs"
	}
	r.failAt(tools.Place{File: r.path, Line: line}, "not valid YAML: %s", message)
}

// spend reports whether a node, with its aliases written out, fits in budget.
func spend(node *yaml.Node, budget *int, depth int) bool {
	const nodeCost, maxDepth = 8, 32
	*budget -= nodeCost + len(node.Value)
	if *budget < 0 || depth > maxDepth {
		return false
	}
	return !slices.ContainsFunc(resolve(node).Content,
		func(child *yaml.Node) bool { return !spend(child, budget, depth+1) }) &&
		(node.Alias == nil || spend(&yaml.Node{Value: node.Alias.Value}, budget, depth))
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// fields is a mapping's values by key.
type fields map[string]*yaml.Node

// mapping reads a mapping that may have only the known keys. Keys that start
// with x- are free, to hold anchors.
func (r *reader) mapping(node *yaml.Node, what string, known ...string) fields {
	node = resolve(node)
	if node.Kind != yaml.MappingNode {
		r.fail(node, "%s must be a mapping with the keys %s", what, strings.Join(known, ", "))
		return nil
	}
	own, merged := fields{}, fields{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], resolve(pair[1])
		switch {
		case key.Tag == "!!merge":
			sources := []*yaml.Node{value}
			if value.Kind == yaml.SequenceNode {
				sources = value.Content
			}
			for _, source := range sources {
				merged.fill(r.mapping(source, what, known...))
			}
		case strings.HasPrefix(key.Value, "x-"):
		case key.Value == "required" && slices.Contains(known, "default"):
			r.fail(key,
				`unknown key "required" in %s. A parameter is required unless it has a default, which may be null.`,
				what)
		case !slices.Contains(known, key.Value):
			r.fail(key, "unknown key %.60q in %s.%s", key.Value, what, tools.Suggest(key.Value, known))
		case own[key.Value] != nil:
			r.fail(key, "duplicate key %q in %s", key.Value, what)
		default:
			own[key.Value] = value
		}
	}
	own.fill(merged)
	return own
}

func (f fields) fill(from fields) {
	for key, value := range from {
		if f[key] == nil {
			f[key] = value
		}
	}
}

// text returns a key's scalar, or "" if it has none.
func (r *reader) text(f fields, key string) string {
	switch node := f[key]; {
	case node == nil || isNull(node):
	case node.Kind != yaml.ScalarNode:
		r.fail(node, "%s must be a single value; put it in quotes if it starts with a bracket or holds a colon", key)
	default:
		return node.Value
	}
	return ""
}

// choice returns a key's scalar, which must be one of choices. The first is the default.
func (r *reader) choice(f fields, key string, choices ...string) string {
	text := strings.ToLower(r.text(f, key))
	if slices.Contains(choices, text) {
		return text
	}
	if text != "" {
		r.fail(f[key], "%s cannot be %.60q.%s", key, f[key].Value, tools.Suggest(text, choices))
	}
	return choices[0]
}

func (r *reader) list(f fields, key string) []*yaml.Node {
	switch node := f[key]; {
	case node == nil || isNull(node):
	case node.Kind != yaml.SequenceNode:
		r.fail(node, "%s must be a list, each entry starting with a dash", key)
	default:
		return node.Content
	}
	return nil
}
