// Package watch is `tree --watch`: the live tree, with keys to pick a task,
// read its SQL and cancel it, and to approve or reject a write.
package watch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/protocol/control"
)

const refreshEvery = 250 * time.Millisecond

// Run shows the tree until the user quits or the daemon goes away.
func Run(ctx context.Context, daemon control.Client, screen render.Screen) error {
	final, err := tea.NewProgram(&model{ctx: ctx, daemon: daemon, screen: screen, height: 24},
		tea.WithContext(ctx)).Run()
	if err != nil {
		return err
	}
	return final.(*model).err
}

type (
	refreshed struct {
		tree    control.Tree
		waiting control.Waiting
		err     error
	}
	// statusLine is a message for the bottom of the screen.
	statusLine string
)

type model struct {
	ctx    context.Context
	daemon control.Client
	screen render.Screen
	height int

	tree    control.Tree
	waiting control.Waiting
	calls   []*task.CallNode
	// selected stays on a call even after it has ended, so that a key meant for it cannot cancel another.
	selected *task.CallNode
	// reading is set while the selected call's details are shown instead of the tree.
	reading bool
	// top is the first line shown, of the tree or of the SQL.
	top        int
	statusLine statusLine
	err        error
}

func (m *model) Init() tea.Cmd { return func() tea.Msg { return m.fetch(time.Time{}) } }

func (m *model) fetch(time.Time) tea.Msg {
	tree, err := m.daemon.Tree(m.ctx)
	var waiting control.Waiting
	if err == nil && awaitsApproval(tree.Root) {
		waiting, err = m.daemon.Waiting(m.ctx)
	}
	return refreshed{tree, waiting, err}
}

func (m *model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		m.screen.Width, m.height = max(message.Width, 1), message.Height
	case statusLine:
		m.statusLine = message
	case refreshed:
		if message.err != nil {
			m.err = message.err
			return m, tea.Quit
		}
		m.waiting = message.waiting
		m.show(message.tree)
		return m, tea.Tick(refreshEvery, m.fetch)
	case tea.KeyPressMsg:
		return m, m.press(message.String())
	}
	return m, nil
}

func (m *model) show(tree control.Tree) {
	m.tree, m.calls = tree, nil
	for _, parent := range tree.Root.Children {
		for _, child := range parent.Children {
			if child.CallNode != nil {
				m.calls = append(m.calls, child.CallNode)
			}
		}
	}
	if at := m.position(); at >= 0 {
		m.selected = m.calls[at]
	} else if m.selected == nil && len(m.calls) > 0 {
		m.selected = m.calls[0]
	}
}

// position returns where the selected call is, or -1.
func (m *model) position() int {
	return slices.IndexFunc(m.calls, func(call *task.CallNode) bool {
		return m.selected != nil && call.ID == m.selected.ID
	})
}

func (m *model) press(key string) tea.Cmd {
	m.statusLine = ""
	switch key {
	case "q", "ctrl+c":
		return tea.Quit
	case "up", "k":
		m.move(-1)
	case "down", "j":
		m.move(+1)
	case "pgup":
		m.move(-m.height / 2)
	case "pgdown":
		m.move(+m.height / 2)
	case "enter", "space":
		m.reading, m.top = !m.reading && m.selected != nil, 0
	case "esc":
		m.reading, m.top = false, 0
	case "a", "r":
		return m.decide(key == "a")
	case "c", "x":
		if m.position() < 0 {
			m.statusLine = "No running task is selected."
			return nil
		}
		id := m.selected.ID
		return func() tea.Msg {
			cancellation, err := m.daemon.Cancel(m.ctx, string(id))
			if err != nil {
				return statusLine(err.Error())
			}
			cancellation.ID = id[:render.ShortID]
			return statusLine(render.Cancellation(cancellation))
		}
	}
	return nil
}

func (m *model) move(by int) {
	if m.reading || len(m.calls) == 0 {
		m.top += by
	} else {
		m.selected = m.calls[min(max(m.position()+by, 0), len(m.calls)-1)]
	}
}

func (m *model) View() tea.View {
	head, body, keys := m.treeView()
	if write, waits := m.question(); waits && m.reading {
		head, body, keys = m.questionView(write)
	} else if waits {
		keys = "↑↓ pick   a see and approve   r reject   q quit"
	} else if m.reading {
		head, body, keys = m.sqlView()
	}
	room := m.room(len(head))
	m.top = max(min(m.top, len(body)-room), 0)
	shown := make([]string, room)
	if hidden := len(body) - copy(shown, body[m.top:]); hidden > 0 {
		keys += fmt.Sprintf("   (%d more lines)", hidden)
	}
	foot := m.screen.Faint(keys)
	if m.statusLine != "" {
		foot = m.screen.Bold(render.Clean(string(m.statusLine)))
	}
	view := tea.NewView(strings.Join(slices.Concat(head, shown, []string{m.screen.Fit(foot)}), "\n"))
	view.AltScreen = true
	return view
}

// room is how many lines fit between a head and the foot.
func (m *model) room(head int) int { return max(m.height-head-1, 1) }

func (m *model) treeView() (head, body []string, keys string) {
	if m.tree.PID == 0 {
		return nil, nil, "q quit"
	}
	var selected op.ID
	if m.selected != nil {
		selected = m.selected.ID
	}
	var lines []string
	for i, line := range m.screen.Tree(m.tree, selected) {
		lines = append(lines, line.Text)
		if at := i - render.TreeHead; line.Call != nil && line.Call.ID == selected && !m.reading { // keep it in sight
			m.top = max(min(m.top, at), at-m.room(render.TreeHead)+1)
		}
	}
	if m.position() == 0 && !m.reading && m.room(render.TreeHead) > 8 {
		m.top = 0
	}
	return lines[:render.TreeHead], lines[render.TreeHead:], "↑↓ pick   enter SQL   c cancel   q quit"
}

func (m *model) sqlView() (head, body []string, keys string) {
	call := m.selected
	age := render.Span(call.ElapsedMS) + " of " + render.Span(call.DeadlineMS)
	if m.position() < 0 {
		age = "has ended"
	} else if call.Progress != nil {
		age += "  " + m.screen.Bar(*call.Progress, 20)
	}
	head = []string{
		m.screen.Fit(m.screen.Bold("task/"+string(call.ID)) + "  " + age),
		m.screen.Fit(m.screen.Faint(render.Clean(call.Tool + " from " + call.Client))),
		"",
	}
	return head, strings.Split(m.screen.Wrap(strings.TrimSpace(call.SQL)), "\n"),
		"↑↓ scroll   enter back   c cancel   q quit"
}

// awaitsApproval reports whether any call of a tree waits for approval.
func awaitsApproval(node task.Node) bool {
	return node.State == string(task.AwaitingApproval) || slices.ContainsFunc(node.Children, awaitsApproval)
}

// question returns the selected call, if it waits for approval.
func (m *model) question() (control.WaitingWrite, bool) {
	if m.selected == nil {
		return control.WaitingWrite{}, false
	}
	write, err := m.waiting.Find(string(m.selected.ID))
	return write, err == nil
}

// decide approves or rejects the selected call. So that nothing is approved unseen, the first press of
// the approve key only shows the rows.
func (m *model) decide(approve bool) tea.Cmd {
	write, ok := m.question()
	if !ok {
		m.statusLine = "No write that waits for approval is selected."
		return nil
	}
	if approve && !m.reading {
		m.reading, m.top = true, 0
		return nil
	}
	m.reading, m.top, m.selected = false, 0, nil
	screen := m.screen
	return func() tea.Msg {
		decided, err := m.daemon.Decide(m.ctx,
			control.Decision{Prefix: string(write.ID), Question: write.Question, Approve: approve})
		if err != nil {
			return statusLine(err.Error())
		}
		return statusLine(screen.Decided(decided))
	}
}

func (m *model) questionView(write control.WaitingWrite) (head, body []string, keys string) {
	head = []string{m.screen.Fit(m.screen.Bold("This write waits for your approval")), ""}
	return head, strings.Split(strings.TrimRight(m.screen.WaitingWrite(write), "\n"), "\n"),
		"a approve   r reject   ↑↓ scroll   enter back   q quit"
}
