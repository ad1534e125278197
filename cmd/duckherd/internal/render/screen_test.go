package render

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/control"
)

func TestEverythingFitsTheScreenAndNoTextSteersIt(t *testing.T) {
	hostile := strings.Repeat("\x1b]0;title\a\u009b2J\r\u202e東京 ", 12)
	cell, _ := json.Marshal(hostile)
	result := Result{
		Columns: []string{hostile, "n"}, ColumnTypes: []string{"VARCHAR", "INTEGER"},
		Rows: [][]json.RawMessage{{cell, []byte("1")}},
	}
	id := op.NewID()
	stored := control.Task{ID: id, Status: task.Failed, Client: hostile, Tool: hostile, SQL: hostile, Error: hostile}
	tree := control.Tree{Database: hostile, Root: task.Node{Name: "root", Children: []task.Node{
		{Name: "engine", EngineNode: &task.EngineNode{LastExit: hostile}},
		{
			Name: "task", CallNode: &task.CallNode{
				ID: id, Client: hostile, Tool: hostile, SQL: hostile, Progress: new(42.0),
			},
		},
		{Name: "client/1", Peer: hostile},
	}}}
	for _, screen := range []Screen{{}, {Width: 20}, {Width: 80}, {Width: 80, Color: true}} {
		shown, _ := screen.Table(result)
		shown += screen.Tasks([]control.Task{stored}) + screen.Task(stored)
		for _, line := range screen.Tree(tree, id) {
			shown += line.Text + "\n"
		}
		if screen.Color == (ansi.Strip(shown) == shown) || strings.ContainsAny(shown, "\a\r\u009b\u202e") {
			t.Errorf("%+v shows %q", screen, shown)
		}
		for line := range strings.Lines(shown) {
			if screen.IsTerminal() && ansi.StringWidth(line) > screen.Width {
				t.Errorf("%+v: too wide: %s", screen, line)
			}
		}
	}
}

func TestAConflictsHeadingIsStyledAndItsTextIsEscaped(t *testing.T) {
	conflict := op.Conflict{Table: "t", Why: "a\x07", Main: []byte("null"), Branch: []byte("null")}
	drawn := Screen{Width: 80, Color: true}.Conflicts(control.Merged{Conflicts: []op.Conflict{conflict}})
	if text := ansi.Strip(drawn); text != `t: a\a`+"\n\n" || text == drawn {
		t.Errorf("it is drawn as %q", drawn)
	}
}
