package tools

import (
	"fmt"
	"slices"
)

// Box is the tools of one client.
type Box struct {
	settings Settings
	builtIn  []*Tool
	file     *File
}

// NewBox returns the built-in tools, and those of file if it is not nil.
func NewBox(settings Settings, file *File) *Box {
	b := &Box{settings: settings, file: file, builtIn: taskTools()}
	if !settings.NoSQL {
		b.builtIn = slices.Concat([]*Tool{executeQuery(settings)}, catalogTools(settings), b.builtIn)
	}
	return b
}

// List returns the declared tools in the file's order, and then the built-in ones.
func (b *Box) List() []*Tool {
	var list []*Tool
	for _, d := range b.declared() {
		if b.mayUse(d) {
			list = append(list, d.tool(b.settings))
		}
	}
	return append(list, b.builtIn...)
}

// Find returns the tool of that name, or an error that suggests one.
func (b *Box) Find(name string) (*Tool, error) {
	if i := slices.IndexFunc(b.builtIn, func(t *Tool) bool { return t.Name == name }); i >= 0 {
		return b.builtIn[i], nil
	}
	for _, d := range b.declared() {
		if d.Name == name && b.mayUse(d) {
			return d.tool(b.settings), nil
		}
	}
	var names []string
	for _, t := range b.List() {
		names = append(names, t.Name)
	}
	return nil, fmt.Errorf("Unknown tool %.80q.%s", name, suggest(name, names)) //nolint:staticcheck // a sentence for the client
}

// mayUse hides a writing tool from a read-only client that inherited its file.
func (b *Box) mayUse(d Declared) bool { return !d.Writes || b.settings.ReadWrite }

func (b *Box) declared() []Declared {
	if b.file == nil {
		return nil
	}
	return b.file.Tools()
}

// Changed returns a channel that is closed when the list next changes. It is
// nil if the list never does.
func (b *Box) Changed() <-chan struct{} {
	if b.file == nil {
		return nil
	}
	return b.file.Changed()
}
