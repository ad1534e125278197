package control

import (
	"context"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// MaxShownRows is the most rows of each change that [Service.Entry] gives.
const MaxShownRows = 10_000

// History is part of the history, newest first.
type History struct {
	Calls []task.Entry `json:"calls"`
}

// Entry is one call, with a sample of rows in each of its changes.
type Entry struct {
	task.Entry
	// NoRows says why its changes have no samples, if they have none.
	NoRows string `json:"noRows,omitempty"`
}

type entryParams struct {
	Prefix string `json:"prefix"`
	Rows   int    `json:"rows"`
}

// History returns the caller's part of the history, in entries as a list shows them.
func (s Service) History(_ context.Context, filter task.HistoryFilter) (History, error) {
	filter.Caller, filter.Limit = s.Caller, min(max(filter.Limit, 1), task.MaxEntries)
	entries, err := s.Daemon.History(filter)
	for i, entry := range entries {
		entries[i] = entry.Brief()
	}
	return History{entries}, err
}

// Entry returns one call, with rows of each of its changes.
func (s Service) Entry(ctx context.Context, asked entryParams) (Entry, error) {
	found, err := s.Daemon.Entry(asked.Prefix, s.Caller)
	entry := Entry{Entry: found}
	if err != nil || entry.ChangeID == "" || asked.Rows <= 0 {
		return entry, err
	}
	request := s.request(op.ChangedRows{Change: entry.ID, Limit: min(asked.Rows, MaxShownRows)})
	write, err := resultOf[op.Write](s.run(ctx, "history", patience, request))
	if err != nil {
		entry.NoRows = err.Error()
	} else {
		entry.Changes = write.Changes
	}
	return entry, nil
}

// History returns part of the history.
func (c Client) History(ctx context.Context, filter task.HistoryFilter) (History, error) {
	return call[History](ctx, c, "history", filter)
}

// Entry returns the call whose id starts with prefix, and up to that many rows of each of its changes.
func (c Client) Entry(ctx context.Context, prefix string, rows int) (Entry, error) {
	return call[Entry](ctx, c, "entry", entryParams{prefix, rows})
}
