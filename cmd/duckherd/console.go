package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/host"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/tune"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/console"
	"github.com/duckherd/duckherd/protocol/wire"
)

// consoleChars is the default cap on one result, which a browser can still show quickly.
const consoleChars = 4_000_000

type consoleOptions struct {
	noOpen bool
	port   string
}

func consoleCommand() *cobra.Command {
	var o consoleOptions
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Watch, approve, undo and query in a browser",
		Long: `Serve the console on this machine until Ctrl-C, and open it with a link that
signs in once. Enter prints another link.

Its workbench is a client like any other, with these settings: it writes only
with --read-write, and --tools gives it a file's tools to try.`,
		Example: `  duckherd console
  duckherd console --db-path shop.duckdb --read-write
  duckherd console --no-open --port 7070`,
		Args: cobra.NoArgs,
	}
	noOpen, _ := strconv.ParseBool(os.Getenv("DUCKHERD_NO_OPEN"))
	cmd.Flags().BoolVar(&o.noOpen, "no-open", noOpen, "print the link, and open no browser")
	cmd.Flags().StringVar(&o.port, "port", cmp.Or(os.Getenv("DUCKHERD_PORT"), "0"),
		"the port on 127.0.0.1, as a `number`; 0 picks one")
	addJSONFlag(cmd)
	withSettings(cmd, allSettings, o.run)
	cmd.Flag("max-rows").DefValue, cmd.Flag("max-chars").DefValue = "0", strconv.Itoa(consoleChars)
	return cmd
}

func (o *consoleOptions) run(cmd *cobra.Command, s *settings.Settings, _ []string) error {
	if _, err := strconv.ParseUint(o.port, 10, 16); err != nil {
		return usageError("--port must be a number from 0 to 65535, not %q", o.port)
	}
	s.DefaultCaps(0, consoleChars)
	listener, err := net.Listen("tcp", "127.0.0.1:"+o.port)
	if err != nil {
		return fmt.Errorf("--port: %w", err)
	}
	ctx, stopListening := host.Interruptible(cmd.Context())
	defer stopListening()
	follower := &locate.Follower{Settings: s, Warn: warn}
	stop, err := ensureDaemon(ctx, follower)
	if err != nil {
		return err
	}
	defer stop()
	page := console.NewLocal(listener, follower)
	if _, err := page.Attach(ctx); err != nil {
		return err
	}

	link := page.NewLink()
	if err := printLink(link); err != nil {
		return err
	}
	if !o.noOpen {
		go openBrowser(link)
	}
	if render.ScreenOf(os.Stdin).IsTerminal() {
		warn("the link signs in once. Enter prints another, and Ctrl-C ends the console")
	}
	go func() {
		system.FailBackgroundReads()
		for lines := bufio.NewScanner(os.Stdin); lines.Scan() && printLink(page.NewLink()) == nil; {
		}
	}()
	return page.Serve(ctx)
}

// ensureDaemon starts a daemon if --db-path names a database that has none.
func ensureDaemon(ctx context.Context, follower *locate.Follower) (stop func(), err error) {
	s := follower.Settings
	if s.Standalone {
		return startPrivate(s)
	}
	d, err := pickOrReplace(ctx, s)
	switch {
	case err == nil:
		d.Close()
		return func() {}, nil
	case !errors.Is(err, locate.ErrNoDaemon) || (s.Socket != "" && !s.IsShared()):
		return nil, err
	case !s.Gave("db-path"):
		return nil, fmt.Errorf("%w. Name a file or :memory: with --db-path, and the console starts one",
			locate.ErrNoDaemon)
	case !s.IsShared():
		return startPrivate(s)
	}
	if err := missingDatabase(s); err != nil {
		return nil, err
	}
	return func() {}, follower.Start(ctx)
}

func printLink(link string) error {
	if asJSON {
		return show(string(wire.Marshal(map[string]string{"url": link})) + "\n")
	}
	return show(link + "\n")
}

func openBrowser(link string) {
	opener := system.BrowserCommand
	if chosen := os.Getenv("BROWSER"); chosen != "" {
		opener = []string{chosen}
	}
	browser := exec.Command(opener[0], slices.Concat(opener[1:], []string{link})...)
	system.Detach(browser) // so that Ctrl-C does not close the browser
	err := tune.StartUntuned(browser)
	if err == nil {
		err = browser.Wait()
	}
	if err != nil {
		warn("no browser was opened (" + err.Error() + "): open the link yourself")
	}
}
