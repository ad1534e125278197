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
	id := optional("change_id", op.String, "")
	since := optional("since", op.String, "Or all after this time or changeId.")
	return &Tool{
		Name: Undo,
		Description: "Take back a committed write exactly: its rows, tables and files. " +
			"If later work would be lost, it changes nothing and names that work. " +
			"It can itself be undone.",
		Destructive: true, Task: Auto, needs: op.Undoing,
		params: []Param{id, since, briefly(dryRunParam), briefly(timeoutParam)},
		invoke: func(args arguments) (Invocation, error) {
			undo := op.Undo{Since: args.text(since.Name)}
			switch hasID, hasSince := args.text(id.Name) != "", undo.Since != ""; {
			case hasID && hasSince:
				return Invocation{}, errors.New("give either change_id or since")
			case hasID:
				undo.Changes = []op.ID{op.ID(strings.TrimSpace(args.text(id.Name)))}
			case !hasSince:
				return Invocation{}, errors.New("argument change_id is required, or else since")
			}
			request := s.ownRequest(undo)
			request.DryRun = args.flag(dryRunParam.Name)
			return Invocation{Request: request}, nil
		},
	}
}
