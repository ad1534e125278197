package task

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/op"
)

// maxScratchTables is how many of a task's tables are named when they have gone.
const maxScratchTables = 10

// Scratch is what a stored task has left in herd_scratch, which may not last as long as it does.
type Scratch struct {
	// ID tells that herd_scratch from those of other daemons.
	ID     op.ID    `json:"id"`
	Tables []string `json:"tables"`
}

// ScratchTables names the first objects in herd_scratch that a call has written and not dropped.
func (r Record) ScratchTables() (tables []string) {
	if r.Write == nil {
		return nil
	}
	for _, change := range r.Write.Changes {
		switch {
		case !change.Scratch:
		case change.Action == op.Drop:
			tables = slices.DeleteFunc(tables, func(table string) bool { return table == change.Table })
		case len(tables) < maxScratchTables && !slices.Contains(tables, change.Table):
			tables = append(tables, change.Table)
		}
	}
	return tables
}

// NotingScratch returns a task as it is stored by the daemon that has the herd_scratch of that id.
func (r Record) NotingScratch(id op.ID) Record {
	if tables := r.ScratchTables(); len(tables) > 0 {
		r.Scratch = &Scratch{ID: id, Tables: tables}
	}
	return r
}

// BesideScratch returns a stored task as it is shown by the daemon that has the
// herd_scratch of that id. If the task wrote to another, its result warns of it.
func (r Record) BesideScratch(id op.ID) Record {
	if r.Scratch == nil || r.Scratch.ID == id || r.End == nil || r.End.Outcome == op.RolledBack {
		return r
	}
	end := *r.End
	r.End, r.Warning = &end, fmt.Sprintf(
		"What it wrote to herd_scratch has gone with the daemon that ran it: %s. Run it again to have that.",
		strings.Join(r.Scratch.Tables, ", "))
	if end.Result != nil {
		end.Result = withWarning(end.Result, r.Warning)
	}
	return r
}

// withWarning puts a sentence at the start of a result object's warning.
func withWarning(result json.RawMessage, sentence string) json.RawMessage {
	earlier := gjson.GetBytes(result, "warning")
	text, _ := json.Marshal(strings.TrimSpace(sentence + " " + earlier.Str)) // it is a string
	if earlier.Exists() {
		return slices.Concat(result[:earlier.Index], text, result[earlier.Index+len(earlier.Raw):])
	}
	return slices.Concat(result[:len(result)-1], []byte(`,"warning":`), text, []byte("}"))
}
