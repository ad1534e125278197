package prompt

import (
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/peterh/liner"

	"github.com/duckherd/duckherd/actors/redact"
	"github.com/duckherd/duckherd/persistence/system"
)

// maxRemembered is the longest line of the history, in bytes.
const maxRemembered = 4000

type editor struct {
	*liner.State
	historyFile string
	names       func(prefix string) []string
}

func newEditor(historyFile string, names func(prefix string) []string) *editor {
	e := &editor{State: liner.NewLiner(), historyFile: historyFile, names: names}
	e.SetCtrlCAborts(true)
	e.SetMultiLineMode(true)
	e.SetTabCompletionStyle(liner.TabPrints)
	e.SetWordCompleter(e.complete)

	saved, _ := system.ReadFile(historyFile) // no file, no history
	lines := slices.Collect(strings.Lines(string(saved)))
	if len(lines) > 2*liner.HistoryLimit {
		lines = lines[len(lines)-liner.HistoryLimit:]
		_ = os.WriteFile(historyFile, []byte(strings.Join(lines, "")), 0o600)
	}
	for _, line := range lines {
		e.AppendHistory(strings.TrimSuffix(line, "\n"))
	}
	return e
}

// remember adds a line to the history, and to the history file unless the line holds a secret. A
// failure to write the file is ignored. On a nil editor it does nothing.
func (e *editor) remember(line string) {
	if e == nil || len(line) > maxRemembered || strings.ContainsFunc(line, unicode.IsControl) {
		return
	}
	e.AppendHistory(line)
	if redact.Text(line) != line {
		return
	}
	if file, err := system.OpenFile(e.historyFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = file.WriteString(line + "\n")
		_ = file.Close()
	}
}

// complete returns the completions of the word before the cursor. Where there is no word, a tab
// inserts a space, so that indented SQL can be pasted.
func (e *editor) complete(line string, cursor int) (head string, choices []string, tail string) {
	before, tail := string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
	head = strings.TrimRightFunc(before, isWordChar)
	if strings.Count(before, `"`)%2 == 1 {
		head = before[:strings.LastIndexByte(before, '"')]
	}
	if head == "." {
		head = ""
	}
	if head == before {
		return head, []string{" "}, tail
	}
	return head, matchCase(before[len(head):], e.names(before[len(head):])), tail
}

// matchCase rewrites the start of each choice in the case that was typed, because the editor replaces
// the word with the choices' common prefix. Choices that start with a quote are dropped if there are
// others.
func matchCase(word string, choices []string) (matched []string) {
	for _, choice := range choices {
		if len(choices) > 1 && len(choice) >= len(word) && strings.EqualFold(choice[:len(word)], word) {
			matched = append(matched, word+choice[len(word):])
		}
	}
	if matched == nil {
		return choices
	}
	return matched
}

func isWordChar(r rune) bool { return r == '_' || unicode.In(r, unicode.L, unicode.M, unicode.N) }
