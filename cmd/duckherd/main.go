// Command duckherd serves DuckDB over MCP, so that every request ends, every
// answer is true, and one query never costs another client its data.
package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/daemon"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/form"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/query"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/tune"
)

// Exit codes.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// exit is an error with its exit code. Any other error is cobra's, about usage.
type exit struct {
	code int
	error
}

func usageError(format string, args ...any) error {
	return exit{exitUsage, fmt.Errorf(format, args...)}
}

func main() {
	tune.Process()
	args := form.Translate(os.Args[1:], settings.Home())
	root := rootCommand(args)
	root.SetArgs(shieldComments(args))
	cmd, err := root.ExecuteC()
	if err == nil {
		return
	}
	failure, ok := errors.AsType[exit](err)
	if !ok {
		failure = exit{exitUsage, err}
	}
	warn(failure.Error())
	if failure.code == exitUsage {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	}
	os.Exit(failure.code)
}

// rootCommand returns the command that reads args.
func rootCommand(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:   "duckherd",
		Short: "DuckDB over MCP, where every query can be stopped and every write taken back",
		Long: `duckherd serves DuckDB over MCP. Every write can be seen and taken back, every
request ends, every answer is true, and one query never costs another client its
connection or its data.

Each setting is also an environment variable: --query-timeout is
DUCKHERD_QUERY_TIMEOUT. Durations are 500ms, 2m, or a number of seconds.`,
		Example: `  duckherd install claude-code                add it to an MCP host
  duckherd mcp --db-path shop.duckdb          serve an MCP host on stdio
  duckherd query "FROM 'sales.csv' LIMIT 5"   run one query
  duckherd tree --watch                       see and cancel what is running`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(commandsFor(args)...)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd == root { // as in a host's entry that was written for another server
			return fmt.Errorf("%w. Flags follow a command, which for an MCP host is mcp: duckherd mcp --db-path FILE",
				err)
		}
		return err
	})
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		// Without a RunE, cobra would show the help for an unknown shell, and not fail.
		completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	root.Version = versionText()
	root.SetVersionTemplate("{{.Version}}")
	return root
}

// commandsFor returns all commands, unless args name one of the three that a host's start waits for. Defining every
// flag of every command takes a twentieth of that start.
func commandsFor(args []string) []*cobra.Command {
	alone := map[string]func() *cobra.Command{
		"mcp": mcpCommand, locate.DaemonCommand: daemonCommand, daemon.EngineCommand: engineCommand,
	}
	if len(args) > 0 && alone[args[0]] != nil {
		return []*cobra.Command{alone[args[0]]()}
	}
	return []*cobra.Command{
		installCommand(), mcpCommand(), serveCommand(), queryCommand(), shellCommand(), consoleCommand(),
		treeCommand(), tasksCommand(), cancelCommand(),
		historyCommand(), undoCommand(), approveCommand(), rejectCommand(), notesCommand(),
		branchCommand(), diffCommand(), mergeCommand(),
		lendCommand(), backupCommand(), statusCommand(), stopCommand(), checkCommand(), policyCommand(), tokenCommand(),
		versionCommand(), daemonCommand(), engineCommand(),
	}
}

// Which of the settings a command's help shows.
const (
	allSettings     = true
	addressSettings = false
)

// runFunc is the work of a command.
type runFunc func(cmd *cobra.Command, s *settings.Settings, args []string) error

// withSettings adds the settings' flags to a command, and makes it call run with their values.
func withSettings(cmd *cobra.Command, show bool, run runFunc) *cobra.Command {
	s := settings.Default()
	s.Register(cmd.Flags(), show)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.Complete(cmd.Flags()); err != nil {
			return exit{exitUsage, err}
		}
		s.Person = slices.Contains([]string{"query", "shell", "console"}, cmd.Name())
		err := run(cmd, s, args)
		if _, ok := errors.AsType[query.Interrupted](err); ok {
			return exit{exitInterrupted, err}
		}
		if _, coded := errors.AsType[exit](err); err != nil && !coded {
			return exit{exitFailure, err}
		}
		return err
	}
	return cmd
}

var sqlComment = regexp.MustCompile(`^--[^=]*\s`)

// shieldComments keeps SQL that opens with a comment from being read as a flag.
func shieldComments(args []string) []string {
	for i, arg := range args {
		if sqlComment.MatchString(arg) {
			args[i] = " " + arg
		}
	}
	return args
}
