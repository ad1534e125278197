package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
)

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "List this user's daemons",
		Example: `  duckherd status
  duckherd status --json`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return withSettings(cmd, addressSettings, func(cmd *cobra.Command, s *settings.Settings, _ []string) error {
		daemons, silent := locate.All(cmd.Context(), s.StateDir)
		if s.Socket != "" { // it may belong to another state folder
			if d, err := locate.Pick(cmd.Context(), s); err == nil {
				daemons, silent = []locate.Daemon{d}, nil
			}
		}
		statuses := []control.Status{}
		for _, d := range daemons {
			statuses = append(statuses, d.Status)
		}
		switch {
		case asJSON:
			return errors.Join(showJSON(statuses), silent)
		case len(statuses) == 0 && silent == nil:
			return show("No daemon is running.\n")
		}
		return errors.Join(show(stdout().Daemons(statuses)), silent)
	})
}
