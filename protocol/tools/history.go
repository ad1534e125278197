package tools

import (
	"cmp"
	"encoding/json"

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
