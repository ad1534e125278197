package main

import (
	"context"
	"os"
	"os/signal"
	"slices"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/query"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/shell"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/forward"
)

func shellCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "shell",
		Short: "Type SQL at a prompt, beside the agents",
		Long: `Run SQL in a session on the daemon, so TEMP objects, settings and an open
transaction last from one statement to the next. Without a terminal the
statements are read from standard input.

` + shell.Help,
		Example: `  duckherd shell --db-path shop.duckdb --read-write
  duckherd shell --db-path shop.duckdb --format csv < steps.sql`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&format, "format", "table", "table, json or csv")
	cmd.Flags().BoolVar(&asJSON, "json", false, "the same as --format json")
	return withSettings(cmd, allSettings, func(cmd *cobra.Command, s *settings.Settings, _ []string) error {
		if asJSON {
			format = "json"
		}
		if !slices.Contains(query.Formats, format) {
			return usageError("--format must be table, json or csv, not %q", format)
		}
		return runShell(cmd.Context(), s, format)
	})
}

func runShell(ctx context.Context, s *settings.Settings, format string) error {
	if err := missingDatabase(s); err != nil {
		return err
	}
	interactive := render.ScreenOf(os.Stdin).IsTerminal() && stdout().IsTerminal()
	rows := 0
	if interactive { // a person at a prompt keeps the usual cap on rows
		rows = s.MaxRows
	}
	s.DefaultCaps(rows, 0)
	if !s.Gave("query-timeout") {
		s.QueryTimeout = 0
	}
	ctx, stopListening := signal.NotifyContext(ctx, system.Terminate, system.HangUp)
	defer stopListening()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	signal.Ignore(system.BrokenPipe) // so that the session is closed, and a private daemon checkpoints

	return withClient(ctx, s, "duckherd shell", func(client *forward.Client, member *locate.Member) error {
		return shell.Run(ctx, shell.Config{
			Settings: s, Client: client, System: member.Granted().Backend().System,
			Format: format, Interactive: interactive, Interrupts: interrupts,
		})
	})
}
