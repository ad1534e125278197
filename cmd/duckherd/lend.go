package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/tune"
	"github.com/duckherd/duckherd/persistence/branches"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/control"
)

const (
	// lendPatience is how long lend waits before it says for what.
	lendPatience = time.Second
	// relendEvery is how often a loan without a daemon looks for a new one.
	relendEvery = 50 * time.Millisecond
)

func lendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lend [-- COMMAND...]",
		Short: "Unlock the database for another program",
		Long: `Unlock the database until a command ends, or without one until Ctrl-C. Running
queries and open transactions finish first. Calls meanwhile wait up to 10 s, and
are then told who has the file. The exit status is the command's.

The database is copied before and after, within --branch-limit, so that duckherd
diff --since shows what the program did, and duckherd undo takes it back.`,
		Example: `  duckherd lend --db-path shop.duckdb -- duckdb shop.duckdb
  duckherd lend --db-path shop.duckdb -- dbt run
  duckherd lend`,
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON once the file is free")
	return withSettings(cmd, addressSettings, func(cmd *cobra.Command, s *settings.Settings, args []string) error {
		l := loan{settings: s}
		var borrower *exec.Cmd
		if len(args) > 0 {
			if borrower = exec.Command(args[0], args[1:]...); borrower.Err != nil {
				return borrower.Err
			}
			l.program = filepath.Base(args[0])
		}
		interrupted, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, system.Terminate, system.HangUp)
		defer stop()
		if err := l.take(interrupted); interrupted.Err() != nil {
			return exit{exitInterrupted, errors.New("interrupted before the database was lent")}
		} else if err != nil {
			return err
		}
		if l.daemon == nil {
			if err := l.noteInHistory(interrupted); err != nil {
				return fmt.Errorf("cannot note the loan in the history: %w", err)
			}
		}
		go l.keep(cmd.Context()) // it ends with this process

		if asJSON {
			if err := showJSON(map[string]any{"database": l.database, "lent": true}); err != nil {
				return err
			}
		} else if borrower == nil {
			fmt.Printf("%s is unlocked. Press Ctrl-C to give it back.\n", render.Clean(l.database))
		}
		if borrower == nil {
			<-interrupted.Done()
			l.keepResult()
			return nil
		}
		status, err := runBorrower(borrower)
		l.keepResult()
		if status != 0 {
			os.Exit(status)
		}
		return err
	})
}

// loan keeps every daemon of one database away from its file.
type loan struct {
	settings          *settings.Settings
	program, database string
	// daemon is nil while none is running.
	daemon *locate.Daemon
	lent   control.Lent
	// isNew says that there was no database to keep a copy of.
	isNew bool
}

// take returns once the file is free. Without a daemon it is free already.
func (l *loan) take(ctx context.Context) error {
	d, err := pickOrReplace(ctx, l.settings)
	switch {
	case errors.Is(err, locate.ErrNoDaemon) && l.settings.IsFile():
		l.database = l.settings.Database
		return nil
	case err != nil:
		return err
	case !filepath.IsAbs(d.Database):
		d.Close()
		return fmt.Errorf("%s is no file, so there is nothing to lend", d.Database)
	}
	defer time.AfterFunc(lendPatience, func() {
		warn("waiting for running queries and open transactions to end, and for a copy of the database. " +
			"duckherd tree shows them")
	}).Stop()
	if l.lent, err = d.Client.Lend(ctx, l.program); err != nil {
		d.Close()
		return err
	}
	l.daemon, l.database = &d, d.Database
	return nil
}

// noteInHistory borrows the file for a moment from a private daemon, as only a daemon writes the history.
func (l *loan) noteInHistory(ctx context.Context) error {
	if _, err := os.Stat(l.database); err != nil { // the borrower may be about to create it
		l.isNew = true
		return nil
	}
	own := *l.settings
	daemon, err := connectForHistory(ctx, &own)
	if err != nil {
		return err
	}
	defer daemon.Close()
	l.lent, err = daemon.Client.Lend(ctx, l.program)
	return err
}

// keepResult copies the database as the borrower has left it, before any daemon has it again.
func (l *loan) keepResult() {
	if _, err := os.Stat(l.database); err != nil {
		return
	}
	err := errors.New("there was no room for a copy of the database within --branch-limit, or on the disk")
	if l.lent.Kept != "" {
		err = branches.Loan(l.lent.Kept).After().CopyFrom(l.database, filepath.Base(l.database),
			func(float64) error { return nil })
	}
	if err != nil && !l.isNew {
		warn("what was done during the loan cannot be undone: " + err.Error())
	}
}

// keep borrows the file again from each daemon that takes the place of the last.
func (l loan) keep(ctx context.Context) {
	own := *l.settings
	own.Database, own.Socket, own.Given = l.database, "", []string{"db-path"}
	for l.settings = &own; ctx.Err() == nil; time.Sleep(relendEvery) {
		if l.daemon != nil {
			<-l.daemon.Client.Broken()
			l.daemon = nil
		}
		_ = l.take(ctx) // the next round tries again
	}
}

// runBorrower runs a command on this terminal, and returns its exit status. A Ctrl-C
// reaches it by itself, and other signals are passed on.
func runBorrower(borrower *exec.Cmd) (int, error) {
	borrower.Stdin, borrower.Stdout, borrower.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, system.Terminate, system.HangUp)
	if err := tune.StartUntuned(borrower); err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			_ = borrower.Process.Signal(received) // it may have exited
		}
	}()
	_ = borrower.Wait() // its status is all there is to tell
	return system.ExitStatus(borrower.ProcessState), nil
}
