package main

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/daemon"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/forward"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/tools"
)

func mcpCommand() *cobra.Command {
	return withSettings(&cobra.Command{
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
		signals := daemon.Signals()
		if wantsPrivate(cmd.Context(), s) {
			return servePrivately(s, signals)
		}
		return forwardToDaemon(s, signals)
	})
}

func servePrivately(s *settings.Settings, signals <-chan os.Signal) error {
	d, err := daemon.Start(s, daemon.Private)
	if err != nil {
		return err
	}
	d.Obey(signals)
	err = d.ServeStdio(os.Stdin, os.Stdout)
	d.Wait()
	return errors.Join(err, d.Broken())
}

// forwardToDaemon goes on serving even if the database does not open, so that
// the host and the model hear why. It then ends with that error.
func forwardToDaemon(s *settings.Settings, signals <-chan os.Signal) error {
	if s.Tools != "" { // before a daemon is started for nothing
		if problems := tools.Load(s.Tools, s.ReadWrite).Problems; problems != nil {
			return problems
		}
	}
	var broken atomic.Bool
	m := &membership{settings: s}
	f, err := forward.Start(os.Stdout, m.join, func(notice control.Notice) {
		broken.Store(notice.Broken)
		warn(notice.Message)
	})
	if err != nil {
		return err
	}

	ended, finished := make(chan struct{}), make(chan struct{})
	go func() {
		f.Forward(forward.Stdin())
		close(ended)
	}()
	select {
	case <-ended:
	case <-signals:
	}
	go func() {
		f.Finish(time.Duration(m.drain.Load()) + locate.JoinWait)
		close(finished)
	}()
	select {
	case <-finished:
	case <-signals: // hanging up cancels the calls
	}
	if err := missingDatabase(s); err != nil || !broken.Load() {
		return err
	}
	return errors.New("the database could not be opened")
}

// membership remembers what a client was granted, so that a daemon which it
// starts in the place of a dead one has the same sandbox and ceiling.
type membership struct {
	settings *settings.Settings
	served   bool
	drain    atomic.Int64
}

func (m *membership) join(ctx context.Context, initialize json.RawMessage) (*net.UnixConn, error) {
	if m.served {
		locate.AwaitRestart(ctx, m.settings)
	}
	conn, welcome, err := joinDaemon(ctx, m.settings, initialize)
	if err != nil {
		return nil, err
	}
	m.settings, m.served = new(settings.Settings), welcome.Served
	err = json.Unmarshal(welcome.Settings, m.settings)
	m.drain.Store(int64(m.settings.Drain))
	return conn, err
}
