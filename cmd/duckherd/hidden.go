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
		return engine.Serve(tune.For(tune.Engine).NoteWork)
	}}
}
