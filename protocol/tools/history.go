package tools

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// ListHistory is the tool that lists past calls, and runs no SQL.
const ListHistory = "list_history"

func listHistory() *Tool {
	const usualLimit = 20
	return &Tool{
		Name: ListHistory,
		Description: "List past calls of all clients, newest first: who ran what, what it changed, " +
			"and its changeId for undo.",
		ReadOnly: true, Task: Never,
		params: []Param{
			optional("writes_only", op.Boolean, ""),
			optional("table", op.String, "Only calls that changed this table or file."),
			atLeast(1, "limit", "Default 20."),
			optional("before", op.String, "An id: list the calls older than it."),
		},
		invoke: func(args arguments) (Invocation, error) {
			return Invocation{History: &task.HistoryFilter{
				Writes: args.flag("writes_only"), Table: args.text("table"), Before: args.text("before"),
				Limit: int(min(cmp.Or(args.integer("limit"), usualLimit), task.MaxEntries)),
			}}, nil
		},
	}
}

// HistoryPage returns the result object of [ListHistory], within maxChars unless that is zero.
func (b *Box) HistoryPage(entries []task.Entry, maxChars int) json.RawMessage {
	const closing = 200 // for all but the calls
	page := struct {
		Success   bool              `json:"success"`
		Calls     []json.RawMessage `json:"calls"`
		Truncated bool              `json:"truncated,omitempty"`
		Warning   string            `json:"warning,omitempty"`
	}{Success: true, Calls: []json.RawMessage{}}
	size := closing
	for i, entry := range entries {
		if entry.Unconfined && !b.Reach.Everywhere {
			entry.Error, entry.Findings = "", op.Findings{}
		}
		call := op.Marshal(entry.Brief())
		size += len(call) + 1
		if i > 0 && maxChars > 0 && size > maxChars {
			page.Truncated, page.Warning = true,
				"The page is cut to the cap on a result. For the rest, pass its last id as before."
			break
		}
		page.Calls = append(page.Calls, call)
	}
	return op.Marshal(page)
}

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
