// Package prompt reads SQL a statement at a time: from a terminal with line
// editing, history and completion, and from anything else as it comes.
package prompt

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/peterh/liner"

	"github.com/duckherd/duckherd/persistence/sqltoken"
)

// maxStatement is the size limit of a request.
const maxStatement = 16 << 20

// Reader reads statements, and commands that start with a dot.
type Reader struct {
	// editor is nil unless a person types, and lines is nil if one does.
	editor *editor
	lines  *bufio.Scanner
	// ready holds the statements that the last line completed, and pending the unfinished one.
	ready   []string
	pending strings.Builder
}

// FromScript returns a reader that shows no prompt.
func FromScript(in io.Reader) *Reader {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxStatement)
	lines.Split(scanWholeLines)
	return &Reader{lines: lines}
}

// scanWholeLines is [bufio.ScanLines], but keeps line ends. A carriage return may be part of a string literal.
func scanWholeLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if advance, _, err = bufio.ScanLines(data, atEOF); advance > 0 {
		line = data[:advance]
	}
	return advance, line, err
}

// FromTerminal returns a reader of standard input, which keeps its history in a
// file. complete returns the names and keywords that start with a prefix.
func FromTerminal(historyFile string, complete func(prefix string) []string) *Reader {
	return &Reader{editor: newEditor(historyFile, complete)}
}

// Close restores the terminal's mode.
func (r *Reader) Close() {
	if r.editor != nil {
		_ = r.editor.Close()
	}
}

// Next returns the next statement or command, or [io.EOF]. A script's last
// statement needs no semicolon, while one that a person leaves unfinished is dropped.
func (r *Reader) Next(prompt string) (string, error) {
	for len(r.ready) == 0 {
		line, err := r.line(prompt)
		switch {
		case errors.Is(err, liner.ErrPromptAborted): // Ctrl-C
			r.pending.Reset()
		case errors.Is(err, io.EOF) && r.editor == nil && hasTokens(r.pending.String()):
			defer r.pending.Reset()
			return r.pending.String(), nil
		case err != nil:
			return "", err
		case r.pending.Len()+len(line) > maxStatement:
			return "", bufio.ErrTooLong
		default:
			r.add(line)
		}
	}
	next := r.ready[0]
	r.ready = r.ready[1:]
	return next, nil
}

// Skip drops the remaining statements of the last line.
func (r *Reader) Skip() { r.ready = nil }

func (r *Reader) line(prompt string) (string, error) {
	if r.editor != nil {
		if r.pending.Len() > 0 {
			prompt = fmt.Sprintf("%*s", len([]rune(prompt)), "... ")
		}
		line, err := r.editor.Prompt(prompt)
		if errors.Is(err, io.EOF) {
			fmt.Fprintln(os.Stdout)
		}
		return line + "\n", err
	}
	if r.lines.Scan() {
		return r.lines.Text(), nil
	}
	if err := r.lines.Err(); err != nil {
		return "", err
	}
	return "", io.EOF
}

func (r *Reader) add(line string) {
	if r.pending.Len() == 0 {
		line = strings.TrimPrefix(line, "\uFEFF")
		if command, ok := asCommand(line); ok {
			r.ready = []string{command}
			r.editor.remember(command)
			return
		} else if !hasTokens(line) {
			return
		}
	}
	r.pending.WriteString(line)
	if !strings.Contains(line, ";") && !strings.Contains(line, "*/") {
		return // this line cannot end a statement or a block comment
	}
	var rest string
	if r.ready, rest = split(r.pending.String()); r.ready != nil {
		r.editor.remember(onOneLine(strings.Join(r.ready, ";") + ";"))
	}
	r.pending.Reset()
	if hasTokens(rest) {
		r.pending.WriteString(rest)
	}
}

// asCommand returns the dot command on a line. It also accepts other shells' words for quit and help.
func asCommand(line string) (command string, ok bool) {
	switch command = strings.TrimRight(strings.TrimSpace(line), ";"); strings.ToLower(command) {
	case "exit", "quit", `\q`, ".exit":
		return ".quit", true
	case "help", `\?`:
		return ".help", true
	}
	return command, strings.HasPrefix(command, ".")
}

func hasTokens(sql string) bool {
	for range sqltoken.All(sql) {
		return true
	}
	return false
}

// split returns the statements that semicolons end, and what follows the last.
func split(sql string) (statements []string, rest string) {
	// The tokenizer may rewrite the gaps between tokens, so offsets are found by counting semicolons.
	at, start := 0, 0
	for gap, text := range sqltoken.All(sql) {
		for range strings.Count(gap, ";") + strings.Count(text, ";") {
			at += strings.IndexByte(sql[at:], ';') + 1
		}
		if text == ";" {
			if statement := sql[start : at-1]; hasTokens(statement) {
				statements = append(statements, statement)
			}
			start = at
		}
	}
	return statements, sql[start:]
}

// onOneLine joins SQL into one line. It drops comments, since a line comment would hide all that follows.
func onOneLine(sql string) string {
	var line strings.Builder
	for gap, text := range sqltoken.All(sql) {
		if gap != "" && line.Len() > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(text)
	}
	return line.String()
}
