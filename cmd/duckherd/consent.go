package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/query"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/protocol/control"
)

// consent is the flags of a command that shows a write and asks before it makes it.
type consent struct{ yes, dryRun bool }

func (c *consent) register(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "show what it would do, and change nothing")
	addJSONFlag(cmd)
}

func (c consent) showsPlan() bool { return c.dryRun || !c.yes }

// ask shows a plan, as JSON or as it is drawn, and reports whether to carry it out.
func (c consent) ask(ctx context.Context, plan any, draw func(render.Screen) string, question string) (bool, error) {
	var err error
	switch {
	case c.dryRun && asJSON:
		return false, showJSON(plan)
	case c.dryRun:
		return false, show(draw(stdout()) + "\nThis was a dry run: nothing was changed.\n")
	case asJSON:
		_, err = os.Stderr.WriteString(draw(render.ScreenOf(os.Stderr)))
	default:
		err = show(draw(stdout()))
	}
	switch {
	case err != nil:
		return false, err
	case !render.ScreenOf(os.Stdin).IsTerminal():
		return false, usageError("nothing was changed: there is no terminal to ask on, so add --yes")
	case !confirm(ctx, question):
		return false, errors.New("nothing was changed")
	}
	return true, nil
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

// followWrite is [query.Follow] for a request that commits, unless it is a dry run.
func followWrite[Params, Result any](
	ctx context.Context, d control.Client, dryRun bool, request func(context.Context, Params) (Result, error),
	params Params,
) (Result, error) {
	return query.Follow(ctx, d, func(ctx context.Context, params Params) (Result, error) {
		result, err := request(ctx, params)
		if _, refused := errors.AsType[*control.Refusal](err); err != nil && !refused && !dryRun {
			err = fmt.Errorf("%w. duckherd history says whether it committed", err)
		}
		if err != nil {
			err = errors.New(strings.ReplaceAll(err.Error(), "list_history", "duckherd history"))
		}
		return result, err
	}, params)
}
