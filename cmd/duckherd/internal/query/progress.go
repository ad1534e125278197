package query

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/protocol/forward"
)

// progressLine shows a running call on standard error.
type progressLine struct {
	screen       render.Screen
	started      time.Time
	drawn, asked bool
}

func (l *progressLine) draw(progress forward.Progress) {
	waits := strings.HasPrefix(progress.Message, task.AwaitsPerson)
	if !l.screen.IsTerminal() {
		if waits && !l.asked {
			render.Warn(progress.Message)
		}
		l.asked = waits
		return
	}
	line := "running"
	if waits {
		line = render.Clean(progress.Message)
	} else if progress.Total > 0 {
		line = l.screen.Bar(progress.Progress, 30)
	}
	line += "  " + render.Span(time.Since(l.started).Milliseconds()) + l.screen.Faint("  Ctrl-C cancels")
	fmt.Fprint(os.Stderr, "\r"+l.screen.Fit(line)+ansi.EraseLineRight)
	l.drawn = true
}

func (l *progressLine) erase() {
	if l.drawn {
		fmt.Fprint(os.Stderr, "\r"+ansi.EraseLineRight)
	}
}
