package main

import (
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/install"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
)

type installOptions struct {
	consent
	install.Target
}

func installCommand() *cobra.Command {
	var o installOptions
	cmd := &cobra.Command{
		Use:   "install HOST",
		Short: "Add duckherd to an MCP host",
		Long: `Show how a host's configuration would change so that it starts duckherd mcp with
the given flags, ask, and change it. All else in the file is kept.

HOST is one of ` + strings.Join(install.IDs(), ", ") + ".",
		Example: `  duckherd install claude-code --db-path shop.duckdb
  duckherd install cursor --project --db-path shop.duckdb --read-write --yes
  duckherd install codex --name lake --db-path trino://ana@localhost:8080/lake`,
		ValidArgs: install.IDs(),
	}
	o.register(cmd)
	project, _ := strconv.ParseBool(os.Getenv("DUCKHERD_PROJECT"))
	cmd.Flags().StringVar(&o.Name, "name", os.Getenv("DUCKHERD_NAME"),
		"the server's `name` in the host (default duckdb)")
	cmd.Flags().BoolVar(&o.Project, "project", project, "edit the configuration in this folder, and not your own")
	cmd.Flags().StringVar(&o.File, "config", os.Getenv("DUCKHERD_CONFIG"),
		"edit this `file`, and not the host's usual one")
	withMotherDuck(withSettings(cmd, allSettings, o.run))
	install.Record(cmd.Flags())
	return cmd
}

func (o *installOptions) run(cmd *cobra.Command, s *settings.Settings, args []string) error {
	plan, err := install.NewPlan(args, o.Target, *s, cmd.Flags())
	if err != nil {
		return exit{exitUsage, err}
	}
	if err := checkFiles(s); err != nil {
		return err
	}
	if err := plan.Prepare(); err != nil {
		return err
	}
	if o.dryRun || (!o.yes && !plan.IsEmpty()) {
		draw := func(render.Screen) string { return render.Lines(plan.Lines()) }
		if proceed, err := o.ask(cmd.Context(), plan, draw, "Go ahead?"); !proceed {
			return err
		}
	}
	if err := plan.Apply(); err != nil {
		return err
	}
	return showText(plan, render.Lines(plan.Outcome(o.yes)))
}
