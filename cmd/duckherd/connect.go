package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/daemon"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/host"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/forward"
)

// answerWait bounds a request to a daemon, in case that daemon freezes.
const answerWait = 90 * time.Second

// pick connects to the running daemon that the settings name.
func pick(ctx context.Context, s *settings.Settings) (locate.Daemon, error) {
	d, err := locate.Pick(ctx, s)
	if err != nil {
		return d, err
	}
	return d, d.CheckVersion()
}

// pickOrReplace is pick for a command that can do without a daemon. An idle daemon of another version
// is stopped, and counts as none.
func pickOrReplace(ctx context.Context, s *settings.Settings) (locate.Daemon, error) {
	if !s.IsShared() || s.Socket != "" {
		return pick(ctx, s)
	}
	d, err := locate.Pick(ctx, s)
	if err != nil {
		return d, err
	}
	if err = d.StopIfOutdated(ctx, warn); err != nil {
		d.Close()
	}
	return d, err
}

// needsPrivate reports whether a client runs a daemon of its own. With --socket it does not, or a mistyped
// path would query an empty database.
func needsPrivate(s *settings.Settings) bool {
	return s.Standalone || (s.Socket == "" && !s.IsShared())
}

// startPrivate starts a daemon for a command that reports errors itself, and
// points the settings at it.
func startPrivate(s *settings.Settings) (stop func(), err error) {
	if !s.Gave("log-level") {
		s.LogLevel = daemon.Quiet
	}
	own := *s
	d, err := daemon.Start(&own, daemon.Private)
	if err != nil {
		return nil, err
	}
	s.Socket = d.Socket()
	return func() {
		d.Shutdown() // unlike Force, this checkpoints
		d.EndDrain()
		d.Wait()
	}, nil
}

// pickOrStart is pick, but if the database has no daemon it gets a private one until Close.
func pickOrStart(ctx context.Context, s *settings.Settings) (locate.Daemon, error) {
	if d, err := pickOrReplace(ctx, s); !errors.Is(err, locate.ErrNoDaemon) || s.Socket != "" {
		return d, err
	}
	return startAndPick(ctx, s)
}

func startAndPick(ctx context.Context, s *settings.Settings) (locate.Daemon, error) {
	stop, err := startPrivate(s)
	if err != nil {
		return locate.Daemon{}, err
	}
	d, err := pick(ctx, s)
	if err != nil {
		stop()
	}
	d.OnClose = stop
	return d, err
}

// connectForRecords finds the database's daemon, or starts a private one that neither creates the database nor
// runs anything in it. The database may be missing if its home has the records: the journal or the history.
func connectForRecords(ctx context.Context, s *settings.Settings, records string) (locate.Daemon, error) {
	if !s.IsFile() && !s.IsRemote() {
		return pick(ctx, s)
	}
	s.ReadWrite, s.InitSQL, s.Tools = false, "", ""
	if _, err := os.Stat(locate.HomeOf(s).File(records)); err != nil && s.Socket == "" {
		if err := missingDatabase(s); err != nil {
			return locate.Daemon{}, err
		}
	}
	return pickOrStart(ctx, s)
}

// withClient runs work with a client of the database's daemon, or of a private one.
func withClient(
	ctx context.Context, s *settings.Settings, name string, work func(*forward.Client, *locate.Member) error,
) error {
	if needsPrivate(s) {
		stop, err := startPrivate(s)
		if err != nil {
			return err
		}
		defer stop()
	}
	member := locate.NewMember(s, os.Getpid(), warn)
	client, err := forward.Connect(ctx, name, member.Join)
	if err != nil {
		return err
	}
	defer client.Close()
	return work(client, member)
}

// missingDatabase returns an error if a read-only client names a file that does not exist.
func missingDatabase(s *settings.Settings) error {
	if _, err := os.Stat(s.Database); s.IsFile() && !s.ReadWrite && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the database %s does not exist. Check the path, or add --read-write to create it",
			s.Database)
	}
	return nil
}

// onDatabase runs a command's work with the database's daemon, or with a private one. A signal ends its context.
func onDatabase(cmd *cobra.Command, s *settings.Settings, work func(context.Context, control.Client) error) error {
	if err := missingDatabase(s); err != nil {
		return err
	}
	ctx, stopListening := host.Interruptible(cmd.Context())
	defer stopListening()
	d, err := connectForHistory(ctx, s)
	if err != nil {
		return err
	}
	defer d.Close()
	return work(ctx, d.Client)
}
