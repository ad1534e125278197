package tools

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

// maxCompletions is the most that MCP allows in one answer.
const maxCompletions = 100

// blank matches a place in a prompt's text that a parameter may fill: $name as in a
// tool's SQL, or a name in braces.
var blank = regexp.MustCompile(`\{\{\s*\.?\w+\s*\}\}|\$?\{\w+\}|\$\w+`)

// NameIn returns the name in one of a prompt's blanks.
func NameIn(match string) string { return strings.Trim(match, "${}. \t\r\n") }

// Prompt is a message from a tools file that a user can fill in and send.
type Prompt struct {
	Name, Description, Text string
	Params                  []Param
	// Roles, if set, are the only roles that get it.
	Roles []identity.Role
}

// Blanks returns the places in the text that a parameter may fill.
func (p Prompt) Blanks() []string { return blank.FindAllString(p.Text, -1) }

// ListedPrompt is a prompt as MCP lists it.
type ListedPrompt struct {
	Name        string           `json:"name"`
	Description string           `json:"description,omitempty"`
	Arguments   []listedArgument `json:"arguments,omitempty"`
}

type listedArgument struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Required    bool   `json:"required"`
}

// ListPrompts lists the caller's prompts, each with what a user fills in.
func (b *Box) ListPrompts() []ListedPrompt {
	list := []ListedPrompt{}
	for _, p := range b.prompts() {
		listed := ListedPrompt{Name: p.Name, Description: p.Description}
		for _, param := range unclaimed(p.Params) {
			listed.Arguments = append(listed.Arguments, listedArgument{param.Name, param.Description, param.required()})
		}
		list = append(list, listed)
	}
	return list
}

// unclaimed returns the parameters that the caller gives, and not their token.
func unclaimed(params []Param) []Param {
	return slices.DeleteFunc(slices.Clone(params), func(p Param) bool { return p.Claim != "" })
}

func paramNamed(params []Param, name string) int {
	return slices.IndexFunc(params, func(p Param) bool { return strings.EqualFold(p.Name, name) })
}

// prompts returns those that the caller's role and token allow.
func (b *Box) prompts() []Prompt {
	return slices.DeleteFunc(slices.Clone(b.file().Prompts), func(p Prompt) bool {
		return b.refusal(Declared{Roles: p.Roles, Params: p.Params}) != nil
	})
}

// Prompt returns the prompt of that name, or an error that suggests one.
func (b *Box) Prompt(name string) (Prompt, error) {
	var names []string
	for _, p := range b.prompts() {
		names = append(names, p.Name)
		if p.Name == name {
			return p, nil
		}
	}
	return Prompt{}, fmt.Errorf("there is no prompt %.80q.%s", name, Suggest(name, names))
}

// Fill returns a prompt's text with its arguments in it. A value is never searched for blanks.
func (b *Box) Fill(p Prompt, given json.RawMessage) (string, error) {
	if object := gjson.ParseBytes(given); object.IsObject() {
		values := map[string]json.RawMessage{}
		for name, value := range object.ForEach {
			if value.Raw != `""` { // as a host's form sends a field that was left alone
				values[name.Str] = json.RawMessage(value.Raw)
			}
		}
		given = op.Marshal(values)
	}
	filled, err := readArguments(unclaimed(p.Params), given)
	if err != nil {
		return "", fmt.Errorf("%s: %w", p.Name, err)
	}
	return blank.ReplaceAllStringFunc(p.Text, func(match string) string {
		at := paramNamed(p.Params, NameIn(match))
		if at < 0 {
			return match
		}
		value := filled[p.Params[at].Name]
		if p.Params[at].Claim != "" {
			claimed, _ := p.Params[at].claimed(b.claims) // or the caller would not have the prompt
			value = gjson.ParseBytes(claimed)
		}
		return spoken(value)
	}), nil
}

// spoken returns a value as it stands in a sentence.
func spoken(value gjson.Result) string {
	switch {
	case value.IsArray():
		var items []string
		for _, item := range value.Array() {
			items = append(items, spoken(item))
		}
		return strings.Join(items, ", ")
	case value.Type == gjson.Number:
		return value.Raw
	}
	return value.String()
}

// Completion is the values that fit what a user has typed.
type Completion struct {
	Values  []string `json:"values"`
	Total   int      `json:"total"`
	HasMore bool     `json:"hasMore"`
}

func completionOf(values []string, total int) Completion {
	values = append([]string{}, values[:min(len(values), maxCompletions)]...)
	return Completion{values, total, total > len(values)}
}

// CompleteResource completes a variable of a template. Only tables have values to offer.
func (b *Box) CompleteResource(template, variable, typed string, run Runner) (Completion, error) {
	switch {
	case !slices.ContainsFunc(b.Templates(), func(r Resource) bool { return r.Template == template }) &&
		!slices.ContainsFunc(b.declaredResources(), func(r DeclaredResource) bool { return r.URI == template }):
		return Completion{}, &NotFound{fmt.Sprintf("There is no resource template %.200q.", template)}
	case strings.HasPrefix(template, TableURI) && variable == "name":
		return b.completeTable(typed, run)
	}
	return completionOf(nil, 0), nil
}

// CompletePrompt completes an argument from its enum, or one named table from the catalog.
func (b *Box) CompletePrompt(p Prompt, argument, typed string, run Runner) (Completion, error) {
	asked := unclaimed(p.Params)
	at := paramNamed(asked, argument)
	if at < 0 {
		return completionOf(nil, 0), nil
	}
	var choices []string
	switch param := asked[at]; {
	case param.Enum != nil:
		for _, value := range param.Enum {
			choices = append(choices, spoken(gjson.ParseBytes(value)))
		}
	case param.Type == op.Boolean:
		choices = []string{"true", "false"}
	case param.Name == "table" && !b.NoSQL:
		return b.completeTable(typed, run)
	}
	choices = slices.DeleteFunc(choices, func(choice string) bool {
		return !strings.HasPrefix(strings.ToLower(choice), strings.ToLower(typed))
	})
	return completionOf(choices, len(choices)), nil
}

func (b *Box) completeTable(typed string, run Runner) (Completion, error) {
	const maxTyped = 500
	if len(typed) > maxTyped {
		return completionOf(nil, 0), nil
	}
	tables, err := b.tableNames(typed, maxCompletions, run)
	var names []string
	for _, table := range tables.Names {
		names = append(names, table.Name)
	}
	return completionOf(names, tables.Total), err
}
