package watch

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/control"
)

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
