package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/protocol/control"
)

// Branches lists branches, one a line.
func (s Screen) Branches(list op.BranchList) string {
	t := table{header: []string{"NAME", "BY", "CREATED", "CHANGES", "SIZE", "MERGED"}, right: []bool{3: true, 4: true}}
	for _, b := range list.Branches {
		t.rows = append(t.rows, []string{
			Clean(b.Name), Clean(b.By), s.when(b.Created), humanize.Comma(int64(b.Changes)),
			humanize.IBytes(uint64(b.Bytes)), s.ID(b.Merged),
		})
	}
	return s.list(t, "No branches.")
}

// BranchAnswer says that a branch was made or dropped.
func (s Screen) BranchAnswer(answer op.BranchAnswer) string {
	name, past := Clean(answer.Name), ""
	if answer.Dropped {
		return "Dropped the branch " + name + ".\n"
	}
	if !answer.At.IsZero() {
		past = ", as the database was at " + s.when(answer.At)
	}
	return s.Wrap(fmt.Sprintf("Created the branch %s%s. To work there, add --branch %[1]s.", name, past)) + "\n"
}

// Difference shows a net effect: first a line for each object, and then its definition and rows.
func (s Screen) Difference(d op.Difference) string {
	t := table{header: []string{"NAME", "CHANGE", "INSERTED", "UPDATED", "DELETED"},
		right: []bool{2: true, 3: true, 4: true}}
	var details strings.Builder
	for _, o := range d.Tables {
		t.rows = append(t.rows, []string{
			Clean(o.Table), verbOf(o), s.tally(green, "+", o.Inserted), s.tally(yellow, "~", o.Updated),
			s.tally(red, "-", o.Deleted),
		})
		if text := s.text(o.Sample) + s.netRows(o); text != "" {
			details.WriteString("\n" + s.Fit(s.Bold(Clean(o.Table))+s.Faint("  "+verbOf(o))) + "\n" + text)
		}
	}
	return s.list(t, "No differences.") + details.String()
}

func verbOf(o op.ObjectDiff) string {
	switch {
	case o.RenamedFrom != "":
		return "rename from " + Clean(o.RenamedFrom)
	case o.Action == op.Update:
		return "rows"
	}
	return string(o.Action) + " " + cmp.Or(o.Object, "table")
}

func (s Screen) tally(style lipgloss.Style, sign string, rows int64) string {
	if rows == 0 {
		return ""
	}
	return s.paint(style, sign+humanize.Comma(rows))
}

func (s Screen) netRows(o op.ObjectDiff) string {
	if o.Sample == nil || len(o.Before)+len(o.After) == 0 {
		return ""
	}
	text := s.diff(newDiff(o.Columns, o.Before, o.After, o.Paired))
	if o.ColumnsAfter != nil {
		text = s.diff(newDiff(o.Columns, o.Before, nil, 0)) + s.diff(newDiff(o.ColumnsAfter, nil, o.After, 0))
	}
	return text + s.moreRows(o.Inserted+o.Updated+o.Deleted-int64(len(o.Before)+len(o.After)-o.Paired))
}

// MergePlan shows what a merge would do.
func (s Screen) MergePlan(plan control.Merged) string {
	return cmp.Or(s.Changes(plan.Changes), "It would change nothing.\n") + s.caution("\n", plan.Warning)
}

func (s Screen) caution(before, warning string) string {
	if warning == "" {
		return ""
	}
	return before + s.paintLines(yellow, s.Wrap(Clean(warning))) + "\n"
}

// Merged says what a merge did.
func (s Screen) Merged(merged control.Merged) string {
	text := fmt.Sprintf("Merged %s: %s.", Clean(merged.Branch), Clean(op.Summary(merged.Changes)))
	if len(merged.Changes) == 0 {
		text = fmt.Sprintf("Merged %s, which changed nothing.",
			Clean(merged.Branch))
	} else if merged.Undoable {
		text += "\nTo take it back: duckherd undo " + s.ID(merged.ChangeID)
	}
	return s.Wrap(text) + "\n" + s.caution("", merged.Warning)
}

// Conflicts shows what both sides of a merge have for each of its conflicts.
func (s Screen) Conflicts(merged control.Merged) string {
	c := &card{Screen: s}
	for _, conflict := range merged.Conflicts {
		where := conflict.Table + prefixed(" ", string(conflict.Key)) + prefixed(", column ", conflict.Column)
		c.WriteString(s.fold(s.Bold(Clean(where))+s.Faint(": "+Clean(conflict.Why))) + "\n")
		if !isAbsent(conflict.Main) || !isAbsent(conflict.Branch) || conflict.Column != "" {
			c.styled("  main", red, conflictValue(conflict, conflict.Main))
			c.styled("  branch", green, conflictValue(conflict, conflict.Branch))
		}
		c.WriteString("\n")
	}
	return c.String()
}

func isAbsent(value json.RawMessage) bool { return string(value) == "null" }

func conflictValue(conflict op.Conflict, value json.RawMessage) string {
	if isAbsent(value) && conflict.Column == "" {
		return "(absent)"
	}
	return diffCells(slices.Concat([]byte("["), value, []byte("]")), 1)[0]
}
