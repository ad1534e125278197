package tools

import (
	"errors"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
)

// Undo is the tool that takes a change back.
const Undo = "undo"

var dryRunParam = Param{Name: "dry_run", Type: op.Boolean, optional: true, needs: op.DryRuns,
	Description: "Run it, show the rows before and after, and commit nothing."}

// undoTool is for a read-only client too, which may take back what it wrote on a branch or to herd_scratch.
func undoTool(s Settings) *Tool {
	id := Param{Name: "change_id", Type: op.String, optional: true}
	since := Param{Name: "since", Type: op.String, optional: true, Description: "Or all after this time or changeId."}
	return &Tool{
		Name: Undo,
		Description: "Take back a committed write exactly: its rows, tables and files. " +
			"If later work would be lost, it changes nothing and names that work. " +
			"It can itself be undone.",
		Destructive: true, Task: Auto, needs: op.Undoing,
		params: []Param{id, since, briefly(dryRunParam), briefly(timeoutParam)},
		check: func(args arguments) error {
			switch hasID, hasSince := args.text(id.Name) != "", args.text(since.Name) != ""; {
			case hasID && hasSince:
				return errors.New("give either change_id or since")
			case !hasID && !hasSince:
				return errors.New("argument change_id is required, or else since")
			}
			return nil
		},
		invoke: func(args arguments) Invocation {
			undo := op.Undo{Since: args.text(since.Name)}
			if undo.Since == "" {
				undo.Changes = []op.ID{op.ID(strings.TrimSpace(args.text(id.Name)))}
			}
			request := s.ownRequest(undo)
			request.DryRun = args.flag(dryRunParam.Name)
			return Invocation{Request: request}
		},
	}
}
