package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
)

// Box is the tools of one client.
type Box struct {
	Settings
	builtIn []*Tool
	claims  Claims
}

// NewBox returns the built-in tools, and those of file if it is not nil.
func NewBox(settings Settings, file Source) *Box {
	if file == nil {
		file = func() Declarations { return Declarations{} }
	}
	settings.file = file
	b := &Box{Settings: settings, builtIn: taskTools()}
	if !settings.NoSQL {
		b.builtIn = slices.Concat([]*Tool{executeQuery(settings), undoTool(settings)}, catalogTools(settings),
			resultTools(settings), b.builtIn, []*Tool{closeSession(), listHistory(), noteTool(settings)},
			branchTools(settings))
	}
	for _, t := range b.builtIn {
		settings.addBranchArgument(t)
		settings.adaptBuiltIn(t)
	}
	return b
}

// List returns the declared tools in the file's order, and then the built-in ones.
func (b *Box) List() []*Tool {
	list := b.Declared()
	for _, t := range b.builtIn {
		// A declared tool hides the built-in one of its name, since a file may be older than that.
		if !t.unlisted && !slices.ContainsFunc(b.file().Tools, named(t.Name)) {
			list = append(list, t)
		}
	}
	return list
}

// Declared returns the tools of the file that the client may use.
func (b *Box) Declared() (list []*Tool) {
	for _, d := range b.file().Tools {
		if b.refusal(d) == nil {
			list = append(list, d.tool(b.Settings, b.claims))
		}
	}
	return list
}

// Find returns the tool of that name, or an error that suggests one. The error
// is a [*Forbidden] if the tool exists, but not for the caller's role or token.
func (b *Box) Find(name string) (*Tool, error) {
	declared := b.file().Tools
	if i := slices.IndexFunc(declared, named(name)); i >= 0 {
		switch refusal := b.refusal(declared[i]); {
		case refusal == nil:
			return declared[i].tool(b.Settings, b.claims), nil
		case b.Role != "" || !declared[i].Writes:
			return nil, refusal
		}
	} else if i := slices.IndexFunc(b.builtIn, func(t *Tool) bool { return t.Name == name }); i >= 0 {
		return b.builtIn[i], nil
	}
	var names []string
	for _, t := range b.List() {
		names = append(names, t.Name)
	}
	return nil, fmt.Errorf("Unknown tool %.80q.%s", name, Suggest(name, names)) //nolint:staticcheck // a sentence for the client
}

// Forbidden says why a caller may not use a declared tool.
type Forbidden struct{ Tool, Why string }

func (f *Forbidden) Error() string { return fmt.Sprintf("The tool %q %s.", f.Tool, f.Why) }

// refusal is nil for a tool that the client may use.
func (b *Box) refusal(d Declared) *Forbidden {
	role := b.Role
	switch {
	case !b.isAmong(d.Roles):
		return &Forbidden{d.Name, "is not for the role " + string(role)}
	case d.Writes && (!b.ReadWrite || role == identity.Reader):
		return &Forbidden{d.Name, "writes, and this client may only read"}
	}
	for _, p := range d.Params {
		if p.Claim == "" {
			continue
		}
		if _, err := p.claimed(b.claims); err != nil {
			return &Forbidden{d.Name, fmt.Sprintf("needs the claim %q of the caller's token, which %v", p.Claim, err)}
		}
	}
	return nil
}

func named(name string) func(Declared) bool { return func(d Declared) bool { return d.Name == name } }

// MayChange reports whether the lists follow a file.
func (b *Box) MayChange() bool { return b.file().Changed != nil }

// Follow returns a function that tells of each list that changes after the call
// of Follow, until its context ends.
func (b *Box) Follow() func(ctx context.Context, tell func(List)) {
	known := b.file()
	return func(ctx context.Context, tell func(List)) {
		for {
			select {
			case <-known.Changed:
			case <-ctx.Done():
				return
			}
			before := known
			known = b.file()
			for _, list := range known.Differences(before) {
				tell(list)
			}
		}
	}
}

// Version is the same for two boxes, also of two daemons, whose files read the same.
func (b *Box) Version() string { return b.file().Version }

// adapt fits the built-in arguments of a tool to the back end. What that cannot promise is not offered. A client
// that asks for it all the same gets the back end's refusal, which has the reason.
func (s Settings) adapt(t *Tool) *Tool {
	t.params = slices.Clone(t.params)
	for i, p := range t.params {
		t.params[i].withheld = p.withheld || !s.Backend.Has(p.needs)
		if wording := s.Backend.Wording; wording != nil && p.optional && p.Description != "" {
			t.params[i].Description = cmp.Or(wording.Descriptions[t.Name+"."+p.Name], wording.Descriptions[p.Name],
				p.Description)
		}
	}
	return t
}

// adaptBuiltIn fits a built-in tool to the back end.
func (s Settings) adaptBuiltIn(t *Tool) {
	s.adapt(t)
	t.unlisted = t.unlisted || !s.Backend.Has(t.needs)
	if wording := s.Backend.Wording; wording != nil {
		t.Description = cmp.Or(wording.Descriptions[t.Name], t.Description)
	}
	t.Description = strings.TrimSpace(t.Description + " " + t.mode)
}
