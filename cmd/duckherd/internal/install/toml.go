package install

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlFormat is TOML. It writes only bare keys, since an entry has no others.
type tomlFormat struct{}

func (tomlFormat) decode(text string) (table, error) {
	values := table{}
	err := toml.Unmarshal([]byte(text), &values)
	if mistake, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := mistake.Position()
		return nil, fmt.Errorf("line %d: %s", line, strings.TrimPrefix(mistake.Error(), "toml: "))
	}
	return values, err
}

// definition is a table's header, or a key with its value.
type definition struct {
	// path is the whole path. The keys after the first depth are written at this place.
	path  []string
	depth int
	// The text is from start to end, and the value from value to end. A header has no value.
	start, value, end int
	// isInline says that the value is an inline table. inner is the end of its last value, or of its {.
	isInline bool
	inner    int
	comments []string
}

func (d definition) isHeader() bool { return d.value == 0 }

// definitions lists those of a valid text in order, also from within inline tables.
func definitions(text string) (all []definition) {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset([]byte(text))
	var header []string
	for parser.NextExpression() {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table, unstable.ArrayTable:
			d := defineKey(node, nil)
			all, header = append(all, d), d.path
		case unstable.KeyValue:
			all = definePair(all, text, node, header)
		}
	}
	return all
}

func defineKey(node *unstable.Node, parent []string) definition {
	d := definition{path: slices.Clone(parent), depth: len(parent)}
	for keys := node.Key(); keys.Next(); {
		key := keys.Node()
		if len(d.path) == d.depth {
			d.start = int(key.Raw.Offset)
		}
		d.path, d.end = append(d.path, string(key.Data)), endOf(key)
	}
	return d
}

func definePair(all []definition, text string, node *unstable.Node, parent []string) []definition {
	d := defineKey(node, parent)
	d.value, d.end = len(text)-len(strings.TrimLeft(text[d.end:], " \t=")), endOf(node)
	d.isInline, d.inner = node.Value().Kind == unstable.InlineTable, d.value+1
	d.comments = tomlComments(node.Value())
	var within []definition
	for children := node.Value().Children(); d.isInline && children.Next(); {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			within, d.inner = definePair(within, text, child, d.path), endOf(child)
		}
	}
	return append(append(all, d), within...)
}

func endOf(node *unstable.Node) int { return int(node.Raw.Offset + node.Raw.Length) }

// tomlComments returns the comments within a value.
func tomlComments(node *unstable.Node) (comments []string) {
	if node.Kind == unstable.Comment {
		comments = []string{strings.TrimSuffix(string(node.Data), "\r")}
	}
	for children := node.Children(); children.Next(); {
		comments = append(comments, tomlComments(children.Node())...)
	}
	return comments
}

func startsWith(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

func (tomlFormat) offset(text string, path []string) int {
	for _, d := range definitions(text) {
		if startsWith(d.path, path) {
			return d.start
		}
	}
	return 0
}

func (f tomlFormat) set(text string, path []string, value any) (string, error) {
	parent, encoded := path[:len(path)-1], encode(value)
	// inline is the innermost inline table that holds the path. neighbour is the last definition of the
	// parent or of a key in it, leaving out the sections of the parent's own sub-tables.
	var inline, neighbour *definition
	for _, d := range definitions(text) {
		switch {
		case !d.isHeader() && slices.Equal(d.path, path):
			return replace(text, d.value, d.end, value, d.comments), nil
		case d.isInline && startsWith(parent, d.path):
			inline = &d
		case d.isHeader() && slices.Equal(d.path, parent),
			!d.isHeader() && d.depth <= len(parent) && startsWith(d.path, parent):
			neighbour = &d
		}
	}

	switch {
	case inline != nil:
		return f.addInline(text, inline, path[len(inline.path):], encoded, neighbour != nil), nil
	case neighbour != nil:
		keys := path[neighbour.depth:]
		if neighbour.isHeader() {
			keys = path[len(parent):]
		}
		at := lineEnd(text, neighbour.end)
		line := indentAt(text, neighbour.start) + f.pair(strings.Join(keys, "."), encoded)
		return text[:at] + lineBreak(text) + line + text[at:], nil
	}
	text, br := endLine(text), lineBreak(text)
	if text != "" && !strings.HasSuffix(text, br+br) {
		text += br
	}
	return text + "[" + strings.Join(parent, ".") + "]" + br + f.pair(path[len(parent)], encoded) + br, nil
}

// addInline adds a value to an inline table. Several keys make a dotted key if their table is written
// that way already, and otherwise a new inline table.
func (f tomlFormat) addInline(text string, inline *definition, keys []string, encoded string, dotted bool) string {
	added := f.pair(strings.Join(keys, "."), encoded)
	if last := len(keys) - 1; last > 0 && !dotted {
		added = f.pair(strings.Join(keys[:last], "."), "{ "+f.pair(keys[last], encoded)+" }")
	}
	switch {
	case inline.inner > inline.value+1:
		added = ", " + added
	case text[inline.inner] == '}':
		added = " " + added + " "
	default:
		added = " " + added
	}
	return text[:inline.inner] + added + text[inline.inner:]
}

func (tomlFormat) pair(key, value string) string { return key + " = " + value }
