// Package shell reads SQL from a terminal or a script, and runs it in one session on the daemon.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/redact"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/prompt"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/query"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/forward"
)

// Help lists the keys and the dot commands.
const Help = `End a statement with a semicolon. Tab completes, Up and Ctrl-R recall, Ctrl-C
cancels a query or clears the line, and Ctrl-D leaves.

.tables                 list the tables and views
.describe NAME          list the columns of a table, a view or a 'file'
.format table|csv|json  choose how results are printed
.help                   show this
.quit                   leave, rolling back an open transaction
`

var errQuit = errors.New("quit")

// Config is what a shell needs to run.
type Config struct {
	Settings *settings.Settings
	Client   *forward.Client
	// System names the back end: duckdb or trino.
	System string
	// Format is the first of the [query.Formats] to print in.
	Format string
	// Interactive is set if a person types at a terminal.
	Interactive bool
	// Interrupts receives each Ctrl-C.
	Interrupts <-chan os.Signal
}

type shell struct {
	printer query.Printer
	session session
	input   *prompt.Reader
	// name starts the prompt. It is empty unless the shell is interactive.
	name string
}

// Run runs the statements on standard input, and then closes the session.
func Run(ctx context.Context, c Config) error {
	sh := shell{
		printer: query.Printer{Format: c.Format},
		session: session{client: c.Client, interrupts: c.Interrupts, dialect: dialects[c.System]},
		input:   prompt.FromScript(os.Stdin),
	}
	defer sh.session.close()
	if c.Interactive {
		sh.greet(c.Settings)
		sh.input = prompt.FromTerminal(filepath.Join(c.Settings.StateDir, "shell_history"), sh.session.complete)
	}
	defer sh.input.Close()
	return sh.loop(ctx)
}

func (sh *shell) greet(s *settings.Settings) {
	database, mode := redact.Text(s.Database), "read-only"
	sh.name = "duckherd"
	if s.IsFile() {
		sh.name, _, _ = strings.Cut(render.Clean(filepath.Base(s.Database)), ".")
		sh.name = fmt.Sprintf("%.20s", sh.name)
	} else if s.Gave("socket") && !s.Gave("db-path") {
		database = s.Socket
	}
	if s.ReadWrite || database == link.InMemory {
		mode = "writable"
	}
	fmt.Println(render.ScreenOf(os.Stdout).Faint(render.Clean(database) + ", " + mode + ". Type .help for help."))
}

// loop runs statements until the input ends. It goes on after a failure, unless the rest of a
// script would then run without its transaction or its session.
func (sh *shell) loop(ctx context.Context) (failure error) {
	for {
		next, err := sh.read(ctx)
		if err != nil {
			if errors.Is(err, io.EOF) {
				return failure
			}
			return err
		}
		before := sh.session.SessionState
		err = sh.run(ctx, next)
		_, interrupted := errors.AsType[query.Interrupted](err)
		switch {
		case err == nil:
			continue
		case errors.Is(err, errQuit):
			return failure
		case ctx.Err() != nil, system.NoReader.Caused(err):
			return err
		case sh.name != "":
			sh.input.Skip()
		case interrupted:
			return err
		case before.InTransaction || (before.ID != "" && sh.session.ID == ""):
			return fmt.Errorf("%w\nThe rest of the script was not run", err)
		default:
			failure = errors.New("not every statement succeeded")
		}
		render.Warn(err.Error())
	}
}

// read returns the next statement. It reads in another goroutine, so that a signal can still end the shell cleanly.
func (sh *shell) read(ctx context.Context) (string, error) {
	mark := "> "
	if sh.session.InTransaction {
		mark = "*> "
	}
	var next string
	ended := make(chan error, 1)
	go func() {
		var err error
		next, err = sh.input.Next(sh.name + mark)
		ended <- err
	}()
	interrupts := sh.session.interrupts
	if sh.name != "" {
		interrupts = nil // the editor reads Ctrl-C as a key
	}
	select {
	case err := <-ended:
		for sh.name != "" && len(sh.session.interrupts) > 0 {
			<-sh.session.interrupts // this Ctrl-C was meant for the previous statement
		}
		if errors.Is(err, bufio.ErrTooLong) {
			err = query.ErrTooLong
		}
		return next, err
	case <-interrupts:
	case <-ctx.Done():
	}
	return "", query.Interrupted{Err: errors.New("interrupted")}
}

func (sh *shell) run(ctx context.Context, sql string) error {
	if strings.HasPrefix(sql, ".") {
		command, argument, _ := strings.Cut(sql, " ")
		switch argument = strings.TrimSpace(argument); {
		case command == ".quit":
			return errQuit
		case command == ".help":
			_, err := os.Stdout.WriteString(Help)
			return err
		case command == ".tables" && argument == "":
			sql = sh.session.dialect.tables
		case command == ".describe" && argument != "":
			sql = "DESCRIBE " + argument
		case command == ".format" && slices.Contains(query.Formats, argument):
			sh.printer.Format = argument
			return nil
		default:
			return fmt.Errorf("%.60q is no command. Type .help to see them", sql)
		}
	}
	result, err := sh.session.execute(ctx, sql)
	if result == nil {
		return err
	}
	return sh.printer.Print(result)
}
