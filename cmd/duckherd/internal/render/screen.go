// Package render draws results, tasks and the tree for people. Everything that
// came from a client or a database passes through [Clean].
package render

import (
	"fmt"
	"os"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
	"github.com/dustin/go-humanize/english"

	"github.com/duckherd/duckherd/persistence/system"
)

// Screen is where output goes. The zero value is a pipe: no colour, and no
// limit to a line.
type Screen struct {
	Width int
	Color bool
}

// ScreenOf returns the screen for a file, which is the zero Screen unless the file is a terminal.
func ScreenOf(file *os.File) Screen {
	if !term.IsTerminal(file.Fd()) {
		return Screen{}
	}
	width, _, err := term.GetSize(file.Fd())
	if err != nil || width <= 0 {
		width = 80
	}
	wanted := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return Screen{Width: width, Color: wanted && system.EnableEscapes(file)}
}

// IsTerminal reports whether the screen is a terminal.
func (s Screen) IsTerminal() bool { return s.Width > 0 }

// beside returns the screen that is left beside a margin.
func (s Screen) beside(margin int) Screen {
	if s.IsTerminal() {
		s.Width = max(s.Width-margin, 1)
	}
	return s
}

// Fit cuts a line to the screen's width.
func (s Screen) Fit(line string) string {
	line = strings.TrimRight(line, " ")
	if s.IsTerminal() {
		return ansi.Truncate(line, s.Width, "…")
	}
	return line
}

// Wrap cleans text of several lines, and breaks it to the screen's width.
func (s Screen) Wrap(text string) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text), "\n")
	for i, line := range lines {
		lines[i] = s.fold(Clean(line))
	}
	return strings.Join(lines, "\n")
}

// fold breaks a line to the screen's width. The line must be clean, and may be styled.
func (s Screen) fold(line string) string {
	if s.IsTerminal() {
		return ansi.Wrap(line, s.Width, "")
	}
	return line
}

// Lines cleans lines, and ends each.
func Lines(lines []string) (text string) {
	for _, line := range lines {
		text += Clean(line) + "\n"
	}
	return text
}

var (
	plain  = lipgloss.NewStyle()
	bold   = plain.Bold(true)
	faint  = plain.Faint(true)
	green  = plain.Foreground(lipgloss.Green)
	yellow = plain.Foreground(lipgloss.Yellow)
	red    = plain.Foreground(lipgloss.Red)
)

func (s Screen) paint(style lipgloss.Style, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return style.Render(text)
}

// Faint draws text that matters less.
func (s Screen) Faint(text string) string { return s.paint(faint, text) }

// Bold draws text that matters more.
func (s Screen) Bold(text string) string { return s.paint(bold, text) }

func styleOf(state string) lipgloss.Style {
	switch state {
	case "running", "connected", "completed", "writing", "working", "committing", "at_gate":
		return green
	case "stuck", "killed", "failed", "failing", "backing off":
		return red
	case "queued", "released", "done":
		return faint
	}
	return yellow
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

// Span formats a number of milliseconds in a few characters.
func Span(ms int64) string {
	switch d := time.Duration(ms) * time.Millisecond; {
	case d < time.Second:
		return fmt.Sprintf("%dms", ms)
	case d < 10*time.Second:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", d.Seconds()), ".0") + "s"
	case d < time.Minute:
		return fmt.Sprintf("%ds", ms/1000)
	case d < time.Hour:
		return strings.TrimSuffix(fmt.Sprintf("%dm%02ds", ms/60000, ms/1000%60), "00s")
	default:
		return strings.TrimSuffix(fmt.Sprintf("%dh%02dm", ms/3600000, ms/60000%60), "00m")
	}
}

// Bar draws progress in percent, with a bar of the given width.
func (s Screen) Bar(percent float64, width int) string {
	filled := min(max(int(percent/100*float64(width)), 0), width)
	return s.paint(green, strings.Repeat("█", filled)) + s.Faint(strings.Repeat("░", width-filled)) +
		fmt.Sprintf("%3d%%", int(percent))
}

// Count formats a count with its noun, such as "2 rows".
func Count(n int, thing string) string { return english.Plural(n, thing, "") }

// Warn tells the user something on standard error.
func Warn(message string) { fmt.Fprintln(os.Stderr, Screen{}.Wrap("duckherd: "+message)) }
