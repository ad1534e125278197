package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/control"
)

// ID shortens an id for a terminal.
func (s Screen) ID(id op.ID) string {
	if s.IsTerminal() {
		id = id[:min(len(id), ShortID)]
	}
	return Clean(string(id))
}

// when spells a time as briefly as its age allows.
func (s Screen) when(at time.Time) string {
	switch at, now := at.Local(), time.Now(); {
	case !s.IsTerminal():
		return at.Format(time.RFC3339)
	case at.Format(time.DateOnly) == now.Format(time.DateOnly):
		return at.Format(time.TimeOnly)
	default:
		return at.Format("Jan _2 15:04")
	}
}

// verdict says in a word how a call ended.
func (s Screen) verdict(e task.Entry) string {
	switch {
	case e.UndoneBy != "":
		return s.Faint("undone")
	// A call that rolled back has a ChangeID if it also made changes outside its transaction.
	case e.Outcome == op.PartlyCommitted, e.Outcome == op.RolledBack && e.ChangeID != "":
		return s.paint(yellow, "partly")
	case e.Outcome == op.Unknown:
		return s.paint(yellow, "unknown")
	case e.ChangeID != "":
		return s.paint(green, "committed")
	case e.ErrorType == task.WriteRejected:
		return s.paint(yellow, "rejected")
	case e.Reason == task.Timeout:
		return s.paint(red, "timeout")
	case e.Status != task.Completed:
		return s.paint(styleOf(string(e.Status)), string(e.Status))
	case e.Outcome == op.Uncommitted:
		return s.Faint("in transaction")
	case e.DryRun:
		return s.Faint("dry run")
	}
	return s.Faint("ok")
}

func who(client identity.Principal) string {
	if client.IsLocal() {
		return Clean(client.Name)
	}
	return Clean(client.User + " (" + client.Name + ")")
}

func whoExactly(client identity.Principal) string {
	text := fmt.Sprintf("%s, id %.8s", who(client), Clean(client.ID))
	if client.PID != 0 {
		text += fmt.Sprintf(", pid %d in %s", client.PID, Clean(client.Cwd))
	}
	return text
}

// what describes a call in one line: its SQL, or its tool and parameters.
func (s Screen) what(e task.Entry) string {
	switch {
	case e.Undoes != "":
		return "undo " + s.undoneIDs(e.Undoes, e.AlsoUndoes) + prefixed(": ", oneLine(e.UndoesSQL))
	case e.Tool == "undo" && strings.Count(e.SQL, " ") > 1:
		return "undo " + oneLine(strings.TrimPrefix(e.SQL, "UNDO "))
	case slices.Contains([]string{"branch", "diff", "merge", "lend"}, e.Tool) && strings.HasPrefix(e.SQL, "-- "):
		return oneLine(strings.TrimPrefix(e.SQL, "-- "))
	case e.Tool == "undo":
		return "undo " + s.ID(op.ID(strings.TrimPrefix(e.SQL, "UNDO ")))
	case e.Tool == "execute_query":
		return oneLine(e.SQL)
	case string(e.Params) == "[]":
		return Clean(e.Tool)
	}
	return Clean(e.Tool) + " " + oneLine(string(e.Params))
}

// undoneIDs names the newest change of an undo, and counts the others.
func (s Screen) undoneIDs(newest op.ID, others []op.ID) string {
	if len(others) == 0 {
		return s.ID(newest)
	}
	return s.ID(newest) + " and " + Count(len(others), "earlier change")
}

// History lists calls, one a line, and under each write what it changed.
func (s Screen) History(entries []task.Entry) string {
	const widthForClients = 72
	t := table{header: []string{"ID", "TIME", "CLIENT", "RESULT", "CALL"}}
	for _, e := range entries {
		t.rows = append(t.rows,
			[]string{s.ID(e.ID), s.when(e.Time), ansi.Truncate(who(e.Client), 16, "…"), s.verdict(e), s.what(e)})
	}
	if s.IsTerminal() && s.Width < widthForClients {
		t.header = slices.Delete(t.header, 2, 3)
		for i := range t.rows {
			t.rows[i] = slices.Delete(t.rows[i], 2, 3)
		}
	}
	drawn, _ := t.draw(Screen{Color: s.Color}) // only the last column is long, and Fit cuts that
	var out strings.Builder
	for i, line := range strings.Split(strings.TrimSuffix(drawn, "\n"), "\n") {
		out.WriteString(s.Fit(line) + "\n")
		if i == 0 {
			continue
		}
		e := entries[i-1]
		for _, check := range e.Checks {
			out.WriteString(s.Fit(s.Faint("  ! ")+s.paint(yellow, Clean(string(check.Kind)+": "+check.Message))) + "\n")
		}
		if e.ChangeID == "" {
			continue
		}
		changes := Clean(op.Summary(e.Changes))
		summary := s.paint(yellow, changes)
		switch {
		case e.UndoneBy != "":
			summary = s.Faint(changes + " (undone by " + s.ID(e.UndoneBy) + ")")
		case e.RedoneBy != "":
			summary += s.Faint(" (in force again by " + s.ID(e.RedoneBy) + ")")
		case !e.CanUndo():
			summary += s.Faint(" (cannot be undone)")
		}
		out.WriteString(s.Fit(s.Faint("  └ ")+summary) + "\n")
	}
	return out.String()
}

// card is labelled values, each wrapped beside its label.
type card struct {
	Screen
	strings.Builder
}

const labelWidth = 10

func (c *card) field(label, value string) { c.styled(label, plain, value) }

func (c *card) styled(label string, style lipgloss.Style, value string) {
	if value == "" {
		return
	}
	for line := range strings.SplitSeq(c.paintLines(style, c.beside(labelWidth).Wrap(value)), "\n") {
		c.WriteString(c.Faint(pad(label, labelWidth)) + line + "\n")
		label = ""
	}
}

// Entry shows all that is known of one call, and the rows that it changed.
func (s Screen) Entry(e control.Entry) string {
	c := &card{Screen: s}
	c.styled("id", bold, string(e.ID))
	c.field("time", e.Time.Local().Format(time.DateTime)+", took "+Span(e.ElapsedMS))
	c.field("client", whoExactly(e.Client))
	c.field("tool", Clean(e.Tool))
	c.field("branch", Clean(e.Branch))
	c.field("sql", strings.TrimSpace(e.SQL))
	if string(e.Params) != "[]" {
		c.field("params", string(e.Params))
	}
	result := string(e.Status)
	switch {
	case e.DryRun:
		result += ", as a dry run"
	case e.ChangeID != "" || e.Status != task.Completed:
		result += ", " + string(e.Outcome)
	}
	c.styled("result", styleOf(string(e.Status)), result)
	c.field("error", cmp.Or(e.Error, e.ErrorType, string(e.Reason)))
	c.findings(e.Findings)
	c.field("approved", prefixed("by ", Clean(e.ApprovedBy)))
	c.field("undoes", string(e.Undoes)+prefixed(": ", oneLine(e.UndoesSQL)))
	c.field("and", strings.Trim(fmt.Sprint(e.AlsoUndoes), "[]"))
	c.field("redone", prefixed("by ", string(e.RedoneBy)))
	switch {
	case e.ChangeID == "":
		return c.String()
	case e.UndoneBy != "":
		c.field("undone", "by "+string(e.UndoneBy))
	case e.CanUndo():
		c.field("to undo", "duckherd undo "+s.ID(e.ID))
	default:
		c.styled("to undo", yellow, "It cannot be undone. "+e.Warning)
	}
	c.WriteString("\n" + s.Changes(e.Changes))
	if e.NoRows != "" {
		c.WriteString("\n" + s.paintLines(faint, s.Wrap("The rows cannot be shown. "+e.NoRows)) + "\n")
	}
	return c.String()
}

func (c *card) findings(f op.Findings) {
	for _, check := range f.Checks {
		c.styled("check", yellow, Clean(string(check.Kind)+": "+check.Message))
	}
	for _, kind := range f.Skipped {
		c.field("check", string(kind)+" was skipped")
	}
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// UndoPlan shows the call that is to be taken back, and what that would do.
func (s Screen) UndoPlan(plan control.Undone) string {
	c := &card{Screen: s}
	c.styled("undo", bold, s.undoneIDs(plan.Undoes, plan.AlsoUndoes))
	if of := plan.Of; of != nil {
		c.field("call", ansi.Truncate(s.what(*of), 300, "…"))
		c.field("by", who(of.Client)+" at "+s.when(of.Time))
	}
	return c.String() + "\n" + s.Changes(plan.Changes)
}

// Undone says what an undo did.
func (s Screen) Undone(done control.Undone) string {
	text := fmt.Sprintf("Undid %s: %s.", s.undoneIDs(done.Undoes, done.AlsoUndoes), Clean(op.Summary(done.Changes)))
	if done.Undoable {
		return s.Wrap(text+"\nTo bring it back: duckherd undo "+s.ID(done.ID)) + "\n"
	}
	return s.Wrap(text+"\nThis undo cannot be undone. "+done.WhyNot) + "\n"
}

// WaitingWrite shows a write that waits for approval.
func (s Screen) WaitingWrite(w control.WaitingWrite) string {
	c := &card{Screen: s}
	c.styled("id", bold, s.ID(w.ID))
	c.field("client", whoExactly(w.Client))
	if w.Tool != "execute_query" {
		c.field("tool", Clean(w.Tool))
	}
	c.field("sql", ansi.Truncate(strings.TrimSpace(w.SQL), 2000, "…"))
	if string(w.Params) != "[]" {
		c.field("params", string(w.Params))
	}
	c.field("waits", Span(max(time.Until(w.Until).Milliseconds(), 0))+" more, and is then rolled back")
	if !w.Undoable {
		c.styled("warning", yellow, "It cannot be undone. "+w.Warning)
	}
	c.findings(w.Findings)
	return c.String() + "\n" + s.Changes(w.Changes)
}

// Decided describes the result of approving or rejecting a write.
func (s Screen) Decided(d control.Decided) string {
	id := s.ID(d.Task.ID)
	switch {
	case d.Status == task.Working:
		return fmt.Sprintf("%s was approved, and is not over: %s.", id, d.StatusMessage)
	case d.Status == task.Completed && d.Write != nil:
		return fmt.Sprintf("%s committed: %s.", id, op.Summary(d.Changes))
	case d.Status == task.Completed:
		return id + " completed, and changed nothing."
	case d.ErrorType == task.WriteRejected:
		return fmt.Sprintf("%s was rejected. %s", id, op.Effects{Outcome: d.Outcome, Statements: d.StatementsCommitted})
	}
	return fmt.Sprintf("%s %s (%s). %s", id, d.Status, d.Outcome, cmp.Or(d.Error, d.StatusMessage))
}
