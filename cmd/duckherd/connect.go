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

// wantsPrivate reports whether mcp or query runs a daemon of its own. If a daemon listens on --socket,
// it is joined, whichever database it serves.
func wantsPrivate(ctx context.Context, s *settings.Settings) bool {
	switch {
	case s.Standalone:
		return true
	case s.IsShared():
		return false
	case s.Socket == "":
		return true
	}
	d, err := locate.Pick(ctx, s)
	if err == nil {
		d.Close()
	}
	return errors.Is(err, locate.ErrNoDaemon)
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

// pickOrStart is pick, but if the database has no daemon it gets a private one
// for as long as the command runs.
func pickOrStart(ctx context.Context, s *settings.Settings) (d locate.Daemon, done func(), err error) {
	if d, err = pickOrReplace(ctx, s); !errors.Is(err, locate.ErrNoDaemon) || s.Socket != "" {
		return d, func() {}, err
	}
	return startAndPick(ctx, s)
}

func startAndPick(ctx context.Context, s *settings.Settings) (d locate.Daemon, done func(), err error) {
	if done, err = startPrivate(s); err != nil {
		return d, nil, err
	}
	if d, err = pick(ctx, s); err != nil {
		done()
	}
	return d, done, err
}

// connectForRecords finds the database's daemon, or starts a private one that neither creates the
// database nor runs anything in it. The database may be missing if the file or folder of its records is there.
func connectForRecords(
	ctx context.Context, s *settings.Settings, records func(locate.Home) string,
) (_ control.Client, done func(), _ error) {
	if !s.IsFile() && !s.IsRemote() {
		d, err := pick(ctx, s)
		return d.Client, func() {}, err
	}
	s.ReadWrite, s.InitSQL, s.Tools = false, "", ""
	if _, err := os.Stat(records(locate.HomeOf(s))); err != nil && s.Socket == "" {
		if err := missingDatabase(s); err != nil {
			return control.Client{}, nil, err
		}
	}
	d, done, err := pickOrStart(ctx, s)
	return d.Client, done, err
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
	d, done, err := connectForHistory(ctx, s)
	if err != nil {
		return err
	}
	defer done()
	return work(ctx, d)
}
