package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/backup"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/host"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/control"
)

type backupJSON struct {
	Database string `json:"database"`
	Path     string `json:"path"`
	Bytes    int64  `json:"bytes"`
}

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the database while clients go on writing",
		Long: `Write the database, as of its latest commit, to a new DuckDB file. Clients go on
reading and writing meanwhile. The file appears only once it is whole.`,
		Example: `  duckherd backup --db-path shop.duckdb "shop-$(date +%F).duckdb"`,
		Args:    cobra.ExactArgs(1),
	}
	return withJSON(cmd, func(cmd *cobra.Command, s *settings.Settings, args []string) error {
		ctx, stopListening := host.Interruptible(cmd.Context())
		defer stopListening()
		made, err := backUp(ctx, s, args[0])
		switch {
		case err != nil && ctx.Err() != nil:
			return exit{exitInterrupted, errors.New("cancelled. No backup was written")}
		case err != nil:
			return err
		}
		summary := fmt.Sprintf("Copied %s to %s (%s).", made.Database, made.Path, humanize.IBytes(uint64(made.Bytes)))
		return showText(made, render.Clean(summary)+"\n")
	})
}

func backUp(ctx context.Context, s *settings.Settings, name string) (made backupJSON, err error) {
	if err := system.CheckName(filepath.Base(name)); err != nil {
		return made, fmt.Errorf("%s cannot be written: %w", name, err)
	}
	if made.Path, err = filepath.Abs(name); err != nil {
		return made, err
	}
	if err := errors.Join(missingDatabase(s), backup.CheckNew(made.Path)); err != nil {
		return made, err
	}
	folder, remove, err := backup.NewDraftFolder(filepath.Dir(made.Path))
	if err != nil {
		return made, fmt.Errorf("cannot write in %s: %w", filepath.Dir(made.Path), errors.Unwrap(err))
	}
	defer remove()

	daemon, err := connectForRecords(ctx, s, layout.Journal)
	if err != nil {
		return made, err
	}
	defer daemon.Close()
	made.Database = daemon.Database
	draft := filepath.Join(folder, "backup.duckdb")
	ctx, cancel := context.WithTimeout(ctx, s.MaxTimeout+answerWait)
	defer cancel()
	write := func(draft string) error {
		return daemon.Client.Backup(ctx,
			control.Backup{Backup: op.Backup{Draft: draft, Path: made.Path}, Timeout: s.MaxTimeout})
	}
	if err := backup.WriteVia(daemon.DraftDir, draft, write); err != nil {
		return made, err
	}
	made.Bytes, err = backup.PutInPlace(draft, made.Path)
	return made, err
}
