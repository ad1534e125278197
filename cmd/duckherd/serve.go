package main

import (
	"encoding/json"
	"os"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/daemon"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/host"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/tune"
	"github.com/duckherd/duckherd/persistence/engine"
)

func serveCommand() *cobra.Command {
	network := settings.DefaultNetwork()
	cmd := withSettings(&cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground, on a unix socket and on HTTP",
		Long: `Run the daemon in the foreground, with MCP on a unix socket. With --listen it
also serves users who have a token, over HTTP.

Its mode and the flags given here are a ceiling: clients can only narrow them.
SIGTERM or Ctrl-C shuts it down, and a second signal skips the wait.`,
		Example: `  duckherd serve --db-path shop.duckdb --read-write
  duckherd serve --db-path shop.duckdb --allow-dir ~/data --max-timeout 5m
  duckherd serve --db-path shop.duckdb --listen 127.0.0.1:8080`,
		Args: cobra.NoArgs,
	}, allSettings, func(cmd *cobra.Command, s *settings.Settings, _ []string) error {
		if err := network.Complete(cmd.Flags(), s); err != nil {
			return exit{exitUsage, err}
		}
		signals := host.Signals()
		d, err := daemon.Start(s, daemon.Served)
		if err != nil {
			return err
		}
		d.Obey(signals)
		select {
		case <-d.Opened():
			if d.Broken() != nil {
				d.Shutdown()
			}
		case <-d.Stopped():
		}
		d.Wait()
		return d.Broken()
	})
	network.Register(cmd.Flags())
	return cmd
}

// These commands are how duckherd starts its own processes.

func daemonCommand() *cobra.Command {
	return &cobra.Command{Use: locate.DaemonCommand, Hidden: true, RunE: func(*cobra.Command, []string) error {
		signals := host.Signals()
		s := settings.Default()
		if err := json.NewDecoder(os.Stdin).Decode(s); err != nil {
			return usageError("this command is duckherd's own; use serve")
		}
		d, err := daemon.Start(s, daemon.Shared)
		if err != nil {
			_ = show(err.Error())
			return exit{exitFailure, err}
		}
		_ = os.Stdout.Close()
		d.Obey(signals)
		d.Wait()
		return nil
	}}
}

func engineCommand() *cobra.Command {
	return &cobra.Command{Use: daemon.EngineCommand, Hidden: true, RunE: func(*cobra.Command, []string) error {
		return engine.Serve(tune.Engine().NoteWork)
	}}
}
