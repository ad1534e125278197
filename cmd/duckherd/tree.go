package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/watch"
	"github.com/duckherd/duckherd/protocol/control"
)

func treeCommand() *cobra.Command {
	var live bool
	cmd := &cobra.Command{
		Use:   "tree",
		Short: "Show the live supervision tree",
		Long: `Show the daemon's actors, with each running call and its progress.

With --watch, the arrow keys pick a task, Enter shows its SQL, c cancels it and
q quits. On a write that waits for approval, a shows its rows, a again approves
it, and r rejects it. Piped, or with --json, --watch prints the tree every second.`,
		Example: `  duckherd tree
  duckherd tree --watch --db-path shop.duckdb
  duckherd tree --json | jq .root`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVarP(&live, "watch", "w", false, "keep it on the screen, with keys to pick and cancel a task")
	return withJSON(cmd, func(cmd *cobra.Command, s *settings.Settings, _ []string) error {
		d, err := pick(cmd.Context(), s)
		if err != nil {
			return err
		}
		switch {
		case !live:
			return printTree(cmd.Context(), d.Client)
		case !asJSON && stdout().IsTerminal() && render.ScreenOf(os.Stdin).IsTerminal():
			err = watch.Run(cmd.Context(), d.Client, stdout())
		default:
			err = keepPrintingTree(cmd.Context(), d.Client)
		}
		if errors.Is(err, control.ErrGone) {
			warn("the daemon has stopped")
			return nil
		}
		return err
	})
}

func keepPrintingTree(ctx context.Context, daemon control.Client) error {
	for {
		if err := printTree(ctx, daemon); err != nil {
			return err
		}
		time.Sleep(time.Second)
	}
}

func printTree(ctx context.Context, daemon control.Client) error {
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	tree, err := daemon.Tree(ctx)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, line := range stdout().Tree(tree, "") {
		text.WriteString(line.Text + "\n")
	}
	return showText(tree, text.String())
}
