package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/daemon"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/host"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/forward"
	"github.com/duckherd/duckherd/protocol/toolsfile"
)

func mcpCommand() *cobra.Command {
	return withMotherDuck(withSettings(&cobra.Command{
		Use:   "mcp",
		Short: "Serve MCP on standard input and output",
		Long: `Serve MCP on standard input and output, for an MCP host to start.

With a database file it joins that file's daemon, and starts one if there is
none. With :memory:, a remote database or --standalone it is a private daemon
that ends with its input.`,
		Example: `  duckherd mcp
  duckherd mcp --db-path shop.duckdb --read-write
  duckherd mcp --db-path shop.duckdb --tools tools.yaml --no-sql`,
		Args: cobra.NoArgs,
	}, allSettings, func(cmd *cobra.Command, s *settings.Settings, _ []string) error {
		signals := host.Signals()
		if wantsPrivate(cmd.Context(), s) {
			return servePrivately(s, signals)
		}
		return forwardToDaemon(s, signals)
	}))
}

// withMotherDuck makes a command take the flags of MotherDuck's server too.
func withMotherDuck(cmd *cobra.Command) *cobra.Command {
	var motherDuck settings.MotherDuck
	motherDuck.Register(cmd.Flags())
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		notes, err := motherDuck.Translate(cmd.Flags())
		for _, note := range notes {
			warn(note)
		}
		return err
	}
	return cmd
}

// wantsPrivate reports whether mcp runs a daemon of its own. If a daemon listens on --socket, it is
// joined, whichever database it serves.
func wantsPrivate(ctx context.Context, s *settings.Settings) bool {
	if s.Standalone || s.Socket == "" || s.IsShared() {
		return needsPrivate(s)
	}
	d, err := locate.Pick(ctx, s)
	if err == nil {
		d.Close()
	}
	return errors.Is(err, locate.ErrNoDaemon)
}

func servePrivately(s *settings.Settings, signals <-chan os.Signal) error {
	d, err := daemon.Start(s, daemon.Private)
	if err != nil {
		return err
	}
	d.Obey(signals)
	err = d.ServeStdio()
	d.Wait()
	return errors.Join(err, d.Broken())
}

// forwardToDaemon forwards MCP to the database's daemon. It keeps serving even if the database does
// not open, so that the host and the model learn why, and fails only at the end.
func forwardToDaemon(s *settings.Settings, signals <-chan os.Signal) error {
	if err := checkFiles(s); err != nil {
		return err
	}
	var broken atomic.Bool
	member := locate.NewMember(s, os.Getppid(), warn)
	f, err := forward.Start(os.Stdout, member.Join, func(notice control.Notice) {
		broken.Store(notice.Broken)
		warn(notice.Message)
	})
	if err != nil {
		return err
	}

	if path := member.Granted().Tools; path != "" {
		go rejoinOnEdits(f, path)
	}
	gone := host.Gone()
	select {
	case <-inBackground(func() { f.Forward(host.Stdin()) }):
	case <-signals:
	case <-gone:
	}
	// Wait for the daemon's answers, because exiting would cancel the open calls.
	select {
	case <-inBackground(func() { f.Finish(member.Granted().Drain + locate.JoinWait) }):
	case <-signals:
	case <-gone:
	}
	if err := missingDatabase(s); err != nil || !broken.Load() {
		return err
	}
	return errors.New("the database could not be opened")
}

// checkFiles returns the mistakes of a policy or a tools file that show without a daemon.
func checkFiles(s *settings.Settings) error {
	if err := daemon.CheckPolicy(s); err != nil || s.Tools == "" {
		return err
	}
	if problems := toolsfile.Load(s.Tools, s.ReadWrite).Problems; problems != nil {
		return problems
	}
	return nil
}

// rejoinOnEdits joins a daemon after each edit of the tools file, so that the host is notified even if
// the last daemon has exited.
func rejoinOnEdits(f *forward.Forwarder, path string) {
	file, _, err := toolsfile.NewLibrary(slog.New(slog.DiscardHandler)).Open(path, true, false)
	for err == nil {
		<-file().Changed
		go f.Rejoin()
	}
}

// inBackground starts work, and returns a channel that is closed when it is done.
func inBackground(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}
