package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
)

type approveOptions struct {
	decision control.Decision
	yes      bool
}

func approveCommand() *cobra.Command {
	o := approveOptions{decision: control.Decision{Approve: true}}
	cmd := &cobra.Command{
		Use:   "approve [ID]",
		Short: "List the writes that wait for approval, or approve one",
		Long: `List the writes that wait under --approve, with the rows that each changes.

With an id, or the start of one, approve that write and print what became of it.
On a terminal it is shown first, and you are asked.`,
		Example: `  duckherd approve
  duckherd approve 3f2a`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	return withJSON(cmd, o.run)
}

func rejectCommand() *cobra.Command {
	o := approveOptions{yes: true}
	cmd := &cobra.Command{
		Use:     "reject ID",
		Short:   "Reject a write that waits for approval",
		Long:    "Reject a write that waits under --approve. The start of its id is enough.",
		Example: `  duckherd reject 3f2a --reason "only the orders before 2020"`,
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&o.decision.Reason, "reason", "", "why, for the model to read")
	return withJSON(cmd, o.run)
}

func (o *approveOptions) run(cmd *cobra.Command, s *settings.Settings, args []string) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), answerWait)
	defer cancel()
	waiting := control.Waiting{Writes: []control.WaitingWrite{}}
	d, err := pick(ctx, s)
	if err == nil {
		waiting, err = d.Client.Waiting(ctx)
	}
	switch {
	case len(args) == 0 && (err == nil || errors.Is(err, locate.ErrNoDaemon)):
		return listWaiting(waiting)
	case err != nil:
		return err
	}
	write, err := waiting.Find(args[0])
	if err != nil {
		return fmt.Errorf("%s: %w. duckherd approve lists those that wait", args[0], err)
	}
	if screen := stdout(); !o.yes && screen.IsTerminal() && render.ScreenOf(os.Stdin).IsTerminal() {
		if err := show(screen.WaitingWrite(write)); err != nil {
			return err
		}
		if !confirm(cmd.Context(), "Approve it?") {
			return errors.New("it goes on waiting. To reject it: duckherd reject " + screen.ID(write.ID))
		}
	}
	o.decision.Prefix, o.decision.Question = string(write.ID), write.Question
	return o.decide(cmd.Context(), d.Client)
}

func listWaiting(waiting control.Waiting) error {
	if len(waiting.Writes) == 0 {
		return showText(waiting, "No write waits for approval.\n")
	}
	var (
		screen = stdout()
		blocks []string
	)
	for _, write := range waiting.Writes {
		id := screen.ID(write.ID)
		blocks = append(blocks,
			screen.WaitingWrite(write)+"\n"+screen.Wrap("duckherd approve "+id+"   duckherd reject "+id)+"\n")
	}
	return showText(waiting, strings.Join(blocks, "\n"+screen.Faint(strings.Repeat("─", min(screen.Width, 60)))+"\n"))
}

// decide sends the decision, and fails unless the call then ends as decided.
func (o *approveOptions) decide(ctx context.Context, daemon control.Client) error {
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	decided, err := daemon.Decide(ctx, o.decision)
	if err != nil {
		return err
	}
	screen, obeyed := stdout(), decided.ErrorType == task.WriteRejected
	if o.decision.Approve {
		obeyed = decided.Status == task.Completed || decided.Status == task.Working
	}
	if asJSON {
		err = showJSON(decided)
	} else if obeyed {
		err = show(screen.Wrap(render.Clean(screen.Decided(decided))) + "\n")
	}
	if !obeyed {
		return errors.New(screen.Decided(decided))
	}
	return err
}
