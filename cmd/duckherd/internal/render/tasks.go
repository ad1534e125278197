package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/control"
)

// Tasks lists tasks, one a line. Only a terminal gets shortened ids.
func (s Screen) Tasks(tasks []control.Task) string {
	t := table{header: []string{"ID", "STATUS", "AGE", "TOOK", "CLIENT", "SQL"}}
	for _, each := range tasks {
		status := string(each.Status)
		if each.Status == task.Working && each.Progress != nil {
			status += fmt.Sprintf(" %d%%", int(*each.Progress))
		}
		t.rows = append(t.rows, []string{
			s.ID(each.ID), s.paint(styleOf(string(each.Status)), status),
			Span(time.Since(each.CreatedAt).Milliseconds()), Span(each.ElapsedMS),
			ansi.Truncate(Clean(each.Client), 16, "…"), oneLine(each.SQL),
		})
	}
	return s.list(t, "No tasks.")
}

// Task shows all that is known of one task.
func (s Screen) Task(t control.Task) string {
	var out strings.Builder
	field := func(name, value string) {
		if value != "" {
			out.WriteString(s.Fit(s.Faint(pad(name, 10))+value) + "\n")
		}
	}
	section := func(name, body string) {
		if body != "" {
			out.WriteString("\n" + s.Bold(name) + "\n" + strings.TrimRight(body, "\n") + "\n")
		}
	}
	field("id", string(t.ID))
	field("status", s.paint(styleOf(string(t.Status)), string(t.Status)))
	field("reason", string(t.Reason))
	field("outcome", string(t.Outcome))
	field("client", Clean(t.Client))
	if t.Caller.PID != 0 {
		field("from", fmt.Sprintf("pid %d in %s", t.Caller.PID, Clean(t.Caller.Cwd)))
	}
	field("tool", Clean(t.Tool))
	field("took", Span(t.ElapsedMS)+" of "+Span(t.DeadlineMS))
	if t.Status == task.Working && t.Progress != nil {
		field("progress", s.Bar(*t.Progress, 20))
	}
	section("SQL", s.Wrap(strings.TrimSpace(t.SQL)))

	var history strings.Builder
	for _, moment := range t.History {
		history.WriteString(s.Fit(s.Faint(moment.At.Local().Format("2006-01-02 15:04:05.000"))+gutter+moment.What) +
			"\n")
	}
	section("History", history.String())

	var result Result
	if json.Unmarshal(t.Result, &result) == nil {
		table, _ := s.Table(result)
		section("Result", table+s.Wrap(result.Warning))
	} else if t.Status != task.Working {
		section("Error", s.Wrap(cmp.Or(t.Error, t.StatusMessage)))
	}
	return out.String()
}

// Cancellation says what became of a cancel.
func Cancellation(c control.Cancellation) string {
	effects := op.Effects{Outcome: c.Outcome, Statements: c.StatementsCommitted}
	switch {
	case c.Status == task.Working:
		return fmt.Sprintf("%s is still committing, which cannot be cancelled.", c.ID)
	case c.Late:
		return fmt.Sprintf("%s had already ended: %s (%s).", c.ID, c.Status, c.Outcome)
	case c.Status == task.StatusCancelled:
		return fmt.Sprintf("%s cancelled (%s). %s", c.ID, c.Outcome, effects)
	}
	return fmt.Sprintf("%s %s (%s) before the cancel could stop it.", c.ID, c.Status, c.Outcome)
}
