package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/self"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/engine"
)

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version, the commit and DuckDB's version",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return show(versionText()) },
	}
	settings.Default().Register(cmd.Flags(), addressSettings)
	return cmd
}

func versionText() string {
	return fmt.Sprintf("duckherd %s\ncommit   %s\nDuckDB   %s\nGo       %s %s/%s\n",
		self.Version(), self.Commit(), engine.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
