package tools

import (
	"reflect"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

// Declared is a tool from a tools file.
type Declared struct {
	Name, Description, SQL string
	Params                 []Param
	Writes                 bool
	Task                   TaskMode
	Timeout                time.Duration
	// Text is `output: text`.
	Text bool
	// Roles, if set, are the only roles that may use the tool.
	Roles []identity.Role
	// SQLAt is where the SQL stands, for reporting its mistakes.
	SQLAt Place
	// WritesScratch says that the SQL writes herd_scratch.
	WritesScratch bool
}

// tool returns the tool for a caller that has the claims that it needs.
func (d Declared) tool(s Settings, claims Claims) *Tool {
	access := identity.ScratchOnly
	if d.Writes {
		access = identity.ReadWrite
	}
	writes := d.Writes || d.WritesScratch
	t := &Tool{
		Name: d.Name, Description: d.Description, ReadOnly: !writes, Destructive: writes, Task: d.Task,
		Timeout: d.Timeout,
		params:  append(unclaimed(d.Params), timeoutParam),
	}
	if d.Task != Never {
		t.params = append(t.params, backgroundParam)
	}
	takesKey := writes && !slices.ContainsFunc(d.Params, func(p Param) bool { return p.Name == keyParam.Name })
	if takesKey {
		t.params = append(t.params, keyParam)
	}
	hasDryRun := writes && !slices.ContainsFunc(d.Params, func(p Param) bool { return p.Name == dryRunParam.Name })
	if hasDryRun {
		dryRun := dryRunParam
		dryRun.withheld = s.policy != nil
		t.params = append(t.params, dryRun)
	}
	t.invoke = func(args arguments) (Invocation, error) {
		sql := op.SQL{Text: d.SQL}
		for _, p := range d.Params {
			bound := op.Param{Name: p.Name, Value: args.json(p.Name), Type: p.Type}
			if p.Claim != "" {
				bound.Value, _ = p.claimed(claims)
			}
			if p.Type == Array {
				bound.Type, bound.Array = p.Items.Type, true
			}
			sql.Params = append(sql.Params, bound)
		}
		request := s.asAuthor().request(sql, access)
		if takesKey {
			request.Key = args.text(keyParam.Name)
		}
		request.Notes.Deliver = s.deliversNotes() && !d.Text
		if d.Text {
			request.Caps.Rows = 1
		}
		request.DryRun = hasDryRun && args.flag(dryRunParam.Name)
		return Invocation{Request: request, Text: d.Text && !request.DryRun}, nil
	}
	return s.adapt(t)
}

// Place is a line of a file.
type Place struct {
	File string
	Line int
	// Folded says that the text here does not keep its lines.
	Folded bool
}

// Below returns the place of a later line of the text that starts here.
func (p Place) Below(lines int) Place {
	if !p.Folded {
		p.Line += lines
	}
	return p
}

// Source returns what a client's tools file holds now, which may change while the client is connected.
type Source func() Declarations

// Declarations is what a file held at one time. No reload alters it.
type Declarations struct {
	Tools     []Declared
	Prompts   []Prompt
	Resources []DeclaredResource

	// Paths are the tools file and the files that it names, and Version is a digest of their contents.
	Paths   []string
	Version string
	// Changed is closed when the tools, prompts or resources next change. It is nil if they never do.
	Changed chan struct{}
}

// List names one of a client's lists, as MCP's methods do.
type List string

// The lists that a tools file adds to.
const (
	ToolList     List = "tools"
	PromptList   List = "prompts"
	ResourceList List = "resources"
)

// Differences returns the lists that are not as they were before.
func (d Declarations) Differences(before Declarations) (lists []List) {
	if !reflect.DeepEqual(d.Tools, before.Tools) {
		lists = append(lists, ToolList)
	}
	if !reflect.DeepEqual(d.Prompts, before.Prompts) {
		lists = append(lists, PromptList)
	}
	if !reflect.DeepEqual(d.Resources, before.Resources) {
		lists = append(lists, ResourceList)
	}
	return lists
}
