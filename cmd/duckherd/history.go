package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/protocol/control"
)

type historyOptions struct {
	filter task.HistoryFilter
	since  string
	rows   int
}

func historyCommand() *cobra.Command {
	var o historyOptions
	cmd := &cobra.Command{
		Use:   "history [ID]",
		Short: "List past calls, or show one with the rows that it changed",
		Long: `List the calls that have ended, newest first, with who made each and what it
changed. With an id, or the start of one, show that call and its rows before and after.

With --db-path, the history is read even if no daemon is running.`,
		Example: `  duckherd history --db-path shop.duckdb
  duckherd history --table orders --since 2h
  duckherd history 3f2a --rows 100`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.filter.Writes, "writes", false, "list only the calls that changed something")
	flags.StringVar(&o.filter.Table, "table", "", "list only the calls that changed this table or file")
	flags.StringVar(&o.filter.Client, "client", "", "list only the calls of the client with this `name`, user or id")
	flags.StringVar(&o.since, "since", "", "list only the calls since a `time`, such as 2h, 7d, 2026-03-01 or 14:30")
	flags.StringVar(&o.filter.Before, "before", "", "list only the calls older than this `id`")
	flags.IntVar(&o.filter.Limit, "limit", 50, "most calls to list; 0 for all")
	flags.IntVar(&o.rows, "rows", 10, "most rows to show of each change")
	return showingBranch(withJSON(cmd, o.run), "list the calls on the branch of this `name`")
}

func (o *historyOptions) run(cmd *cobra.Command, s *settings.Settings, args []string) (err error) {
	if o.filter.Since, err = task.ParseTime(o.since, time.Now()); err != nil {
		return usageError("--since: %w", err)
	}
	o.filter.Branch = s.Branch
	if o.filter.Limit < 0 || o.rows < 0 || o.rows > control.MaxShownRows {
		return usageError("--limit must be 0 or more, and --rows from 0 to %d", control.MaxShownRows)
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), answerWait)
	defer cancel()
	d, err := connectForHistory(ctx, s)
	if err != nil {
		return err
	}
	defer d.Close()
	if len(args) == 0 {
		return o.list(ctx, d.Client)
	}
	entry, err := d.Client.Entry(ctx, strings.TrimPrefix(args[0], "task/"), o.rows)
	if err != nil {
		return fmt.Errorf("%s: %w. duckherd history lists those there are", args[0], err)
	}
	if asJSON {
		return showJSON(struct {
			control.Entry
			Calls []control.Entry `json:"calls"`
		}{entry, []control.Entry{entry}})
	}
	return show(stdout().Entry(entry))
}

// connectForHistory is [connectForRecords] for the history.
func connectForHistory(ctx context.Context, s *settings.Settings) (locate.Daemon, error) {
	d, err := connectForRecords(ctx, s, layout.History)
	if errors.Is(err, locate.ErrNoDaemon) && !s.Gave("db-path") && s.Socket == "" {
		err = fmt.Errorf("%w. Name the database with --db-path", locate.ErrNoDaemon)
	}
	return d, err
}

func (o *historyOptions) list(ctx context.Context, daemon control.Client) error {
	// One more than is wanted shows whether there are older calls.
	all, wanted := control.History{Calls: []task.Entry{}}, o.filter.Limit
	for filter := o.filter; wanted == 0 || len(all.Calls) <= wanted; {
		filter.Limit = task.MaxEntries
		if wanted > 0 {
			filter.Limit = min(filter.Limit-1, wanted-len(all.Calls)) + 1
		}
		page, err := daemon.History(ctx, filter)
		if err != nil {
			return err
		}
		all.Calls = append(all.Calls, page.Calls...)
		if len(page.Calls) < filter.Limit {
			break
		}
		filter.Before = string(all.Calls[len(all.Calls)-1].ID)
	}
	more := wanted > 0 && len(all.Calls) > wanted
	if more {
		all.Calls = all.Calls[:wanted]
	}
	switch screen := stdout(); {
	case asJSON:
		return showJSON(all)
	case len(all.Calls) == 0:
		return show("No calls.\n")
	case more:
		defer warn("there are older calls: add --before " + screen.ID(all.Calls[wanted-1].ID) + ", or --limit 0")
	}
	return show(stdout().History(all.Calls))
}

// showingBranch puts the setting --branch in the help of a command, in that command's words.
func showingBranch(cmd *cobra.Command, usage string) *cobra.Command {
	flag := cmd.Flags().Lookup("branch")
	flag.Hidden, flag.Usage = false, usage
	return cmd
}
