package tools

import (
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/task"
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
	// SQLAt is where the SQL stands, for reporting its mistakes.
	SQLAt Place
}

func (d Declared) tool(s Settings) *Tool {
	access := task.ScratchOnly
	if d.Writes {
		access = task.ReadWrite
	}
	t := &Tool{
		Name: d.Name, Description: d.Description, ReadOnly: !d.Writes, Destructive: d.Writes, Task: d.Task, Timeout: d.Timeout,
		params: append(slices.Clone(d.Params), timeoutParam),
	}
	if d.Task != Never {
		t.params = append(t.params, backgroundParam)
	}
	t.invoke = func(args arguments) Invocation {
		query := s.query(d.SQL, access)
		for _, p := range d.Params {
			bound := task.Param{Name: p.Name, Value: args.json(p.Name), Type: p.Type}
			if p.Type == array {
				bound.Type, bound.Array = p.Items.Type, true
			}
			query.Params = append(query.Params, bound)
		}
		if d.Text {
			query.MaxRows = 1
		}
		return Invocation{Query: query, Text: d.Text}
	}
	return t
}
