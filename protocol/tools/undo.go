package tools

import (
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

// Undo is the tool that takes a change back.
const Undo = "undo"

var dryRunParam = Param{Name: "dry_run", Type: task.Boolean, optional: true,
	Description: "Run it, show the rows before and after, and commit nothing."}

// undoTool is not listed for a client that can write only to herd_scratch, but
// that client too may call it for what it wrote there.
func undoTool(s Settings) *Tool {
	id := Param{Name: "change_id", Type: task.String, Description: "The changeId in the result of a write."}
	access := task.ReadOnly
	if s.Role == task.Reader {
		access = task.ScratchOnly
	} else if s.ReadWrite {
		access = task.ReadWrite
	}
	return &Tool{
		Name: Undo,
		Description: "Take back a committed write exactly: its rows, tables and files. " +
			"If later work would be lost, it changes nothing and names that work. An undo is itself a change that can be undone.",
		Destructive: true, Task: Auto, unlisted: access == task.ScratchOnly || (access == task.ReadOnly && !s.InMemory),
		params: []Param{id, dryRunParam, timeoutParam},
		invoke: func(args arguments) Invocation {
			change := task.ID(strings.TrimSpace(args.text(id.Name)))
			query := s.query("UNDO "+string(change), access)
			query.Undo, query.DryRun = &task.Undo{Change: change}, args.flag(dryRunParam.Name)
			return Invocation{Query: query}
		},
	}
}
