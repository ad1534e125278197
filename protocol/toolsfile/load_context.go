package toolsfile

import (
	"cmp"
	"errors"
	"mime"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/protocol/tools"
)

// This file reads what a tools file gives a model besides tools: prompts and resources.

func (l *loader) prompts(file fields) {
	firstAt := map[string]int{}
	for _, node := range l.list(file, "prompts") {
		f := l.mapping(node, "a prompt", "name", "description", "params", "text", "roles")
		if f == nil {
			continue
		}
		p := tools.Prompt{
			Name: l.text(f, "name"), Description: strings.TrimSpace(l.text(f, "description")), Text: l.text(f, "text"),
			Roles: l.roles(f),
		}
		l.checkName("prompt", p.Name, cmp.Or(f["name"], node), firstAt)
		var declaredAt map[string]*yaml.Node
		p.Params, declaredAt = l.params(f, l.promptParam)
		if strings.TrimSpace(p.Text) == "" {
			l.fail(node, "the prompt %q needs text", p.Name)
		} else {
			l.matchBlanks(p, f["text"], declaredAt)
		}
		l.loaded.Prompts = append(l.loaded.Prompts, p)
	}
}

// promptParam reads a parameter that is a string unless it says otherwise, and may be only a name.
func (l *loader) promptParam(node *yaml.Node) tools.Param {
	f := fields{"name": resolve(node)}
	if f["name"].Kind != yaml.ScalarNode {
		if f = l.mapping(node, "a parameter", paramKeys...); f == nil {
			return tools.Param{}
		}
	}
	f.fill(fields{"type": {Kind: yaml.ScalarNode, Value: string(op.String)}})
	return l.paramOf(node, f)
}

// matchBlanks checks that the text uses every parameter. A $ or one brace that names none is just text.
func (l *loader) matchBlanks(p tools.Prompt, text *yaml.Node, declaredAt map[string]*yaml.Node) {
	var names []string
	for _, param := range p.Params {
		names = append(names, param.Name)
	}
	used := map[string]bool{}
	for _, match := range p.Blanks() {
		name := strings.ToLower(tools.NameIn(match))
		used[name] = true
		if declaredAt[name] == nil && strings.HasPrefix(match, "{{") {
			l.fail(text, "the text of %q uses %s, which is not listed under params.%s", p.Name, match,
				tools.Suggest(name, names))
		}
	}
	for _, name := range names {
		if !used[strings.ToLower(name)] {
			l.fail(declaredAt[strings.ToLower(name)], "the parameter $%s is unused in the text of %q", name, p.Name)
		}
	}
}

func (l *loader) resources(file fields) {
	firstAt := map[string]int{}
	for _, node := range l.list(file, "resources") {
		f := l.mapping(node, "a resource", "uri", "name", "description", "mime_type", "text", "file", "sql", "roles")
		if f == nil {
			continue
		}
		r := tools.DeclaredResource{
			Roles: l.roles(f), Resource: tools.Resource{
				URI: l.text(f, "uri"), Description: strings.TrimSpace(l.text(f, "description")),
			},
		}
		r.Name = cmp.Or(l.text(f, "name"), r.URI)
		l.checkURI(r.URI, cmp.Or(f["uri"], node), firstAt)
		r.MimeType = l.source(&r, node, f)
		if given := l.text(f, "mime_type"); given != "" {
			var err error
			if r.MimeType, _, err = mime.ParseMediaType(given); err != nil || !strings.Contains(r.MimeType, "/") {
				l.fail(f["mime_type"], "mime_type must be like text/markdown, and is %.60q", given)
			}
		}
		l.loaded.Resources = append(l.loaded.Resources, r)
	}
}

func (l *loader) checkURI(uri string, at *yaml.Node, firstAt map[string]int) {
	isBuiltIn := func(start string) bool { return strings.HasPrefix(uri, start) }
	switch parsed, err := url.Parse(uri); {
	case err != nil || !parsed.IsAbs() || strings.ContainsAny(uri, " {}"):
		l.fail(at,
			"the resource needs a uri with a scheme and no spaces or braces, such as docs://glossary; it has %.60q",
			uri)
	case slices.ContainsFunc([]string{tools.TableURI, op.ResultURI, op.ExportURI}, isBuiltIn):
		l.fail(at, "the uri %.60q is among those of duckherd's own resources", uri)
	case firstAt[uri] > 0:
		l.fail(at, "duplicate uri %.60q, first used on line %d", uri, firstAt[uri])
	default:
		firstAt[uri] = at.Line
	}
}

// source reads where a resource's contents come from, and returns their likely type.
func (l *loader) source(r *tools.DeclaredResource, node *yaml.Node, f fields) (mimeType string) {
	given := slices.DeleteFunc([]string{"text", "file", "sql"}, func(key string) bool {
		return strings.TrimSpace(l.text(f, key)) == ""
	})
	switch {
	case len(given) != 1:
		l.fail(node, "the resource %.60q needs exactly one of text, file and sql", r.URI)
		return ""
	case given[0] == "text":
		r.Text = l.text(f, "text")
		return "text/plain"
	case given[0] == "sql":
		r.SQL, r.SQLAt = l.text(f, "sql"), l.placeOf(f["sql"])
		for _, found := range placeholders(r.SQL) {
			l.failAt(r.SQLAt.Below(found.lines),
				"the SQL of %q uses %s, and a resource has no parameters: make it a tool", r.URI, found.text)
		}
		if writesScratch(r.SQL) {
			l.fail(f["sql"], "the SQL of %q writes, and a resource may only read: make it a tool", r.URI)
		}
		return "application/json"
	}
	r.File = l.beside(l.text(f, "file"))
	if info, err := os.Stat(r.File); err != nil {
		l.fail(f["file"], "cannot read the file %s: %v", r.File, errors.Unwrap(err))
	} else if !info.Mode().IsRegular() || info.Size() > tools.MaxResourceFile {
		l.fail(f["file"], "%s must be a regular file of at most %d MiB", r.File, tools.MaxResourceFile>>20)
	}
	ending := strings.ToLower(filepath.Ext(r.File))
	if ending == ".md" { // which few systems know
		return "text/markdown"
	}
	known, _, _ := strings.Cut(mime.TypeByExtension(ending), ";")
	return cmp.Or(known, "text/plain")
}
