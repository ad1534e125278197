package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/host"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
)

type undoOptions struct{ yes, dryRun, asJSON bool }

func undoCommand() *cobra.Command {
	var o undoOptions
	cmd := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Take a change back",
		Long: `Show what taking a change back would do, ask, and do it in one transaction. If
later work would be lost, nothing is changed and that work is named.

With no id it is the latest change that has not been undone, so that each undo
goes one further back. An undo is a change too: undo it to bring the first back.`,
		Example: `  duckherd undo --db-path shop.duckdb
  duckherd undo 3f2a --dry-run
  duckherd undo 3f2a --yes`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show what it would do, and change nothing")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
	return withSettings(cmd, addressSettings, o.run)
}

func (o *undoOptions) run(cmd *cobra.Command, s *settings.Settings, args []string) error {
	var prefix string
	if len(args) == 1 {
		if prefix = strings.TrimPrefix(args[0], "task/"); prefix == "" {
			return usageError("the change id is empty")
		}
	}
	if err := missingDatabase(s); err != nil {
		return err
	}
	ctx, stopListening := host.Interruptible(cmd.Context())
	defer stopListening()
	d, done, err := connectForHistory(ctx, s)
	if err != nil {
		return err
	}
	defer done()

	if o.dryRun || !o.yes {
		plan, err := undo(ctx, d, prefix, true)
		if err == nil {
			err = o.showPlan(plan)
		}
		if err != nil || o.dryRun {
			return err
		}
		if !render.ScreenOf(os.Stdin).IsTerminal() {
			return usageError("nothing was changed: there is no terminal to ask on, so add --yes")
		}
		if !confirm(ctx, "Undo it?") {
			return errors.New("nothing was changed")
		}
		prefix = string(plan.Undoes) // and not one that has been made since
	}
	undone, err := undo(ctx, d, prefix, false)
	switch {
	case err != nil:
		return err
	case o.asJSON:
		return showJSON(undone)
	}
	return show(stdout().Undone(undone))
}

func (o *undoOptions) showPlan(plan control.Undone) error {
	switch {
	case o.dryRun && o.asJSON:
		return showJSON(plan)
	case o.asJSON:
		_, err := os.Stderr.WriteString(render.ScreenOf(os.Stderr).UndoPlan(plan))
		return err
	case o.dryRun:
		return show(stdout().UndoPlan(plan) + "\nThis was a dry run: nothing was changed.\n")
	}
	return show(stdout().UndoPlan(plan))
}

// undo cancels the call when ctx ends, and still waits to hear what became of it.
func undo(ctx context.Context, daemon control.Client, prefix string, dryRun bool) (control.Undone, error) {
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		asking, cancel := context.WithTimeout(waiting, answerWait)
		defer cancel()
		page, err := daemon.Tasks(asking, task.Listing{Status: task.Working})
		for _, t := range page.Tasks {
			if t.Caller.PID == os.Getpid() {
				_, err = daemon.Cancel(asking, string(t.ID))
			}
		}
		if errors.Is(err, context.DeadlineExceeded) {
			giveUp()
		}
	})()
	undone, err := daemon.Undo(waiting, prefix, dryRun)
	if _, refused := errors.AsType[*control.Refusal](err); err != nil && !refused && !dryRun {
		err = fmt.Errorf("%w. duckherd history says whether the undo committed", err)
	}
	if err != nil {
		err = errors.New(strings.ReplaceAll(err.Error(), "list_history", "duckherd history"))
	}
	if err != nil && ctx.Err() != nil {
		err = exit{exitInterrupted, err}
	}
	return undone, err
}

// confirm asks the person at the terminal. The end of ctx is a no.
func confirm(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, "\n"+render.ScreenOf(os.Stderr).Bold(question)+" [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no line is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return false
	}
}
