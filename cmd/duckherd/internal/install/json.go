package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFormat is JSON that may have comments and trailing commas. An edit adds neither to a file that
// has none, since some hosts refuse them.
type jsonFormat struct{}

// maxDepth keeps the parser, which has no limit, within its stack.
const maxDepth = 10000

// parseJSON returns the text with an empty object added if it has no value, and its tree.
func parseJSON(text string) (string, hujson.Value, error) {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		}
		if depth > 10*maxDepth { // brackets in strings are counted too
			return "", hujson.Value{}, fmt.Errorf("line %d: it is nested over %d deep", lineOf(text, i), maxDepth)
		}
	}
	if hujson.Extra(endLine(text)).IsValid() {
		text = endLine(text) + "{}" + lineBreak(text)
	}
	root, err := hujson.Parse([]byte(endLine(text))) // the parser wants a last comment to be ended
	if err != nil {
		return "", root, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if root.Value.Kind() != '{' {
		return "", root, fmt.Errorf("line %d: it must hold an object", lineOf(text, root.StartOffset))
	}
	return text, root, nil
}

func (jsonFormat) decode(text string) (values table, _ error) {
	_, root, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	root.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(root.Pack()))
	decoder.UseNumber()
	if err := decoder.Decode(&values); err != nil {
		return nil, fmt.Errorf("line %d: %w", lineOf(text, root.StartOffset), err)
	}
	return values, nil
}

// member returns the value of an object's key, or nil. Hosts differ on a key that is there twice.
func member(text string, parent *hujson.Value, key string) (found *hujson.Value, _ error) {
	object, _ := parent.Value.(*hujson.Object)
	for i := 0; object != nil && i < len(object.Members); i++ {
		name := object.Members[i].Name
		if name.Value.(hujson.Literal).String() != key {
			continue
		}
		if found != nil {
			return found, fmt.Errorf("line %d: %s is there twice", lineOf(text, name.StartOffset), encode(key))
		}
		found = &object.Members[i].Value
	}
	return found, nil
}

func (jsonFormat) offset(text string, path []string) int {
	_, root, _ := parseJSON(text) // it has been decoded
	value := &root
	for _, key := range path {
		next, _ := member(text, value, key)
		value = cmp.Or(next, value)
	}
	return min(value.StartOffset, len(text))
}

func (f jsonFormat) set(text string, path []string, value any) (string, error) {
	text, root, err := parseJSON(text)
	if err != nil {
		return "", err
	}
	parent := &root
	for i, key := range path {
		child, err := member(text, parent, key)
		switch {
		case err != nil:
			return "", err
		case child == nil && i == len(path)-1:
			return addMember(text, &root, parent, f.pair(key, encode(value))), nil
		case child == nil:
			return f.set(addMember(text, &root, parent, f.pair(key, "{}")), path, value)
		}
		parent = child
	}
	return replace(text, parent.StartOffset, parent.EndOffset, value, jsonComments(parent)), nil
}

func (jsonFormat) pair(key, value string) string { return encode(key) + ": " + value }

// addMember adds the text of a member at the end of an object, laid out as its neighbours are.
func addMember(text string, root, parent *hujson.Value, added string) string {
	members, closing := parent.Value.(*hujson.Object).Members, parent.EndOffset-1
	at := len(strings.TrimRight(text[:closing], " \t\r\n"))
	closesOnNewLine := strings.Contains(text[at:closing], "\n")
	if closesOnNewLine {
		at = lineEnd(text, at)
	}
	outer := lineBreak(text) + indentAt(text, parent.StartOffset)
	inner := outer + indentUnit(text, root)
	if len(members) == 0 {
		isOneLine := !strings.Contains(text[root.StartOffset:root.EndOffset], "\n")
		switch {
		case closesOnNewLine:
			return text[:at] + inner + added + text[at:]
		case isOneLine && parent != root:
			return text[:at] + added + text[at:]
		}
		return text[:at] + inner + added + outer + text[closing:]
	}

	last := members[len(members)-1]
	switch {
	case bytes.Contains(last.Name.BeforeExtra, []byte("\n")):
		added = lineBreak(text) + indentAt(text, last.Name.StartOffset) + added
	case closesOnNewLine:
		added = inner + added
	default:
		added = " " + added
	}
	if hasTrailingComma := last.Value.AfterExtra != nil; hasTrailingComma {
		return text[:at] + added + "," + text[at:]
	}
	return text[:last.Value.EndOffset] + "," + text[last.Value.EndOffset:at] + added + text[at:]
}

// indentUnit returns what the file indents each level by.
func indentUnit(text string, root *hujson.Value) string {
	for _, m := range root.Value.(*hujson.Object).Members {
		if bytes.Contains(m.Name.BeforeExtra, []byte("\n")) {
			return strings.TrimPrefix(indentAt(text, m.Name.StartOffset), indentAt(text, root.StartOffset))
		}
	}
	return "  "
}

// jsonComments returns the comments within a value.
func jsonComments(outer *hujson.Value) (comments []string) {
	add := func(extra hujson.Extra) {
		if comment := strings.Trim(string(extra), " \t\r\n"); comment != "" {
			comments = append(comments, comment)
		}
	}
	if list, ok := outer.Value.(*hujson.Array); ok {
		for _, item := range list.Elements {
			add(item.BeforeExtra)
			add(item.AfterExtra)
		}
		add(list.AfterExtra)
	}
	return comments
}
