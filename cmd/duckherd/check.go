package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/policyfile"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/toolsfile"
)

func checkCommand() *cobra.Command {
	return withSettings(&cobra.Command{
		Use:   "check FILE",
		Short: "Check a tools file or a policy against the database",
		Long: `Report every mistake in a tools file or a policy, each with its file and line.
DuckDB prepares the SQL of each tool, resource and rule against the database,
and runs none of it.`,
		Example: "  duckherd check tools.yaml --db-path shop.duckdb",
		Args:    cobra.ExactArgs(1),
	}, allSettings, func(cmd *cobra.Command, s *settings.Settings, args []string) error {
		if policyfile.IsPolicy(args[0]) {
			return checkPolicy(cmd.Context(), s, args[0])
		}
		loaded := toolsfile.Load(args[0], true)
		found, err := checkSQL(cmd.Context(), s, withSQL(loaded))
		if err != nil {
			err = fmt.Errorf("the SQL could not be checked: %w", err)
		}
		return report(args[0], summarize(loaded, s.ReadWrite), slices.Concat(loaded.Problems, found).Sorted(), err)
	})
}

// report prints a file's mistakes, or its summary if it has none. unchecked is why the check is incomplete.
func report(path, summary string, problems toolsfile.Problems, unchecked error) error {
	switch {
	case len(problems) > 0:
		_ = show(render.Screen{}.Wrap(problems.Error()) + "\n") // the error below still reports them
		return cmp.Or(unchecked, fmt.Errorf("%s has %s", path, render.Count(len(problems), "mistake")))
	case unchecked != nil:
		return unchecked
	}
	return show(render.Clean(path) + ": " + summary + "\n")
}

// withSQL returns the tools, plus each resource that has SQL, in the form of a tool.
func withSQL(loaded toolsfile.Loaded) []tools.Declared {
	declared := slices.Clone(loaded.Tools)
	for _, r := range loaded.Resources {
		if r.SQL != "" {
			declared = append(declared, tools.Declared{Name: r.URI, SQL: r.SQL, SQLAt: r.SQLAt})
		}
	}
	return declared
}

func summarize(loaded toolsfile.Loaded, readWrite bool) string {
	summary := render.Count(len(loaded.Tools), "tool")
	if n := len(loaded.Prompts); n > 0 {
		summary += ", " + render.Count(n, "prompt")
	}
	if n := len(loaded.Resources); n > 0 {
		summary += ", " + render.Count(n, "resource")
	}
	summary += ", no mistakes."
	if !readWrite && slices.ContainsFunc(loaded.Tools, func(d tools.Declared) bool { return d.Writes }) {
		summary += " It has writes: true, so serve it with --read-write."
	}
	return summary
}

// connectToCheck finds or starts the daemon of a database that a file is to be checked against.
func connectToCheck(ctx context.Context, s *settings.Settings) (locate.Daemon, error) {
	s.ReadWrite, s.Tools, s.Policy = false, "", ""
	if err := missingDatabase(s); err != nil {
		return locate.Daemon{}, err
	}
	if s.Socket == "" && (!s.IsShared() || s.Standalone) {
		return startAndPick(ctx, s)
	}
	return pickOrStart(ctx, s)
}

func checkSQL(ctx context.Context, s *settings.Settings, declared []tools.Declared) (toolsfile.Problems, error) {
	if len(declared) == 0 {
		return nil, nil
	}
	d, err := connectToCheck(ctx, s)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	if queryErr, err := d.Client.Check(ctx, control.Check{SQL: "SELECT 1", Dir: s.Dir}); err != nil {
		return nil, err
	} else if queryErr != nil {
		return nil, queryErr // the database does not open
	}

	var problems toolsfile.Problems
	for _, tool := range declared {
		if tool.SQL == "" {
			continue
		}
		queryErr, err := d.Client.Check(ctx,
			control.Check{SQL: tool.SQL, Dir: s.Dir, Reach: s.Reach(s.Database, false), Writes: tool.Writes})
		if err != nil {
			return problems, err
		} else if queryErr == nil {
			continue
		}
		problems = append(problems, toolsfile.Problem{
			Place: tool.SQLAt.Below(max(queryErr.Line-1, 0)),
			Message: fmt.Sprintf("the SQL of %q does not prepare: %s", tool.Name,
				strings.Join(strings.Fields(queryErr.Message), " ")),
		})
	}
	return problems, nil
}
