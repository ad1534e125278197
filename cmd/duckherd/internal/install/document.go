package install

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// table is a decoded JSON object or TOML table.
type table = map[string]any

// format is the syntax of a configuration file. A path is the keys that lead from the top to a value.
type format interface {
	// decode returns the file's values, or an error that names a line.
	decode(text string) (table, error)
	// offset returns where a path is defined.
	offset(text string, path []string) int
	// set gives a path a string, a whole number or a list of strings, and changes no other text.
	set(text string, path []string, value any) (string, error)
	// pair writes a key and its value, for a person to read.
	pair(key, value string) string
}

const byteOrderMark = "\uFEFF"

// document is a configuration file, as text and as values.
type document struct {
	format     format
	mark, text string
	values     table
}

func parse(f format, content string) (*document, error) {
	if strings.HasPrefix(content, "\xff\xfe") || strings.HasPrefix(content, "\xfe\xff") {
		return nil, errors.New("line 1: it is in UTF-16, and must be in UTF-8")
	}
	text := strings.TrimPrefix(content, byteOrderMark)
	values, err := f.decode(text)
	return &document{f, content[:len(content)-len(text)], text, values}, err
}

func (d *document) content() string { return d.mark + d.text }

// get returns the value at a path, or nil.
func (d *document) get(path ...string) any {
	var value any = d.values
	for _, key := range path {
		parent, _ := value.(table)
		value = parent[key]
	}
	return value
}

// errorAt says what is wrong with the value at a path.
func (d *document) errorAt(path []string, problem string) error {
	return fmt.Errorf("line %d: %s %s", lineOf(d.text, d.format.offset(d.text, path)), strings.Join(path, "."), problem)
}

// checkTables returns an error if a path leads through anything but tables. They need not exist.
func (d *document) checkTables(path []string) error {
	parent := d.values
	for i, key := range path {
		value, present := parent[key]
		if !present {
			break
		}
		var isTable bool
		if parent, isTable = value.(table); !isTable {
			return d.errorAt(path[:i+1], "must hold keys and their values")
		}
	}
	return nil
}

// set edits the text, and then checks that it decodes to the old values but for this one.
func (d *document) set(path []string, value any) error {
	tables, key := path[:len(path)-1], path[len(path)-1]
	if err := d.checkTables(tables); err != nil {
		return err
	}
	text, err := d.format.set(d.text, path, value)
	if err != nil {
		return err
	}
	edited := document{d.format, d.mark, text, nil}
	edited.values, err = d.format.decode(text)

	parent := d.values
	for _, name := range tables {
		if parent[name] == nil {
			parent[name] = table{}
		}
		parent = parent[name].(table)
	}
	parent[key] = edited.get(path...)
	// Values are compared as they print, because TOML's nan is not equal to itself.
	if err != nil || encode(parent[key]) != encode(value) ||
		fmt.Sprintf("%#v", d.values) != fmt.Sprintf("%#v", edited.values) {
		return d.errorAt(path, "is written in a way that duckherd cannot edit")
	}
	*d = edited
	return nil
}

// encode writes a value on one line, as TOML. That is also JSON, for all but a table.
func encode(value any) string {
	switch value := value.(type) {
	case string:
		return strings.ReplaceAll(string(hujson.String(value)), "\x7f", `\u007f`)
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = encode(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	case table: // as in the env_vars of Codex
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(value)) {
			pairs = append(pairs, encode(key)+" = "+encode(value[key]))
		}
		return "{ " + strings.Join(pairs, ", ") + " }"
	}
	return fmt.Sprint(value)
}

// replace puts a value in the place of text[start:end]. A list that had several lines still has, with
// the comments that were in it first, and then a flag to a line.
func replace(text string, start, end int, value any, comments []string) string {
	items, isList := value.([]any)
	old := text[start:end]
	if !isList || !strings.Contains(old, "\n") && len(comments) == 0 {
		return text[:start] + encode(value) + text[end:]
	}
	outer := lineBreak(text) + indentAt(text, start)
	inner := outer + "  "
	if first := strings.IndexByte(old, '\n') + 1; first > 0 && strings.Count(old, "\n") > 1 {
		inner = lineBreak(text) + indentAt(text, start+first)
	}
	list := "["
	for _, comment := range comments {
		list += inner + comment
	}
	for i, item := range items {
		switch {
		case i == 0:
			list += inner
		case isFlag(items[i-1]) && !isFlag(item):
			list += ", "
		default:
			list += "," + inner
		}
		list += encode(item)
	}
	return text[:start] + list + outer + "]" + text[end:]
}

func isFlag(argument any) bool {
	text, _ := argument.(string)
	return strings.HasPrefix(text, "--")
}

// lineBreak returns the ending of the text's first line.
func lineBreak(text string) string {
	if first, _, found := strings.Cut(text, "\n"); found && strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// endLine ends the last line of a text, unless it is ended or there is none.
func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + lineBreak(text)
}

func lineOf(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// lineEnd returns the offset of the line break that follows an offset, or the end of the text.
func lineEnd(text string, offset int) int {
	rest, _, _ := strings.Cut(text[offset:], "\n")
	return offset + len(strings.TrimSuffix(rest, "\r"))
}

// indentAt returns the indentation of the line that holds an offset.
func indentAt(text string, offset int) string {
	line := text[lineStart(text, offset):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
