package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Undo says which changes to take back. With neither Changes nor Since it is the latest that still stands.
type Undo struct {
	// Changes, Since and Client are as in [op.Undo].
	Changes []op.ID `json:"changes,omitempty"`
	Since   string  `json:"since,omitempty"`
	Client  string  `json:"client,omitempty"`
	Branch  string  `json:"branch,omitempty"`
	DryRun  bool    `json:"dry_run,omitempty"`
}

// Undo takes changes back. It needs no approval, so only one who oversees may ask.
func (s Service) Undo(ctx context.Context, asked Undo) (Undone, error) {
	undone := Undone{DryRun: asked.DryRun}
	if !s.Caller.Oversees() {
		return undone, errors.New("only an admin undoes a change from here: use the undo tool")
	}
	if asked.Changes == nil && asked.Since == "" {
		latest, err := s.latestChange(ctx, task.HistoryFilter{Branch: asked.Branch, Client: asked.Client})
		if err != nil {
			return undone, err
		}
		asked.Changes, asked.Client = []op.ID{latest.ID}, ""
	}
	request := s.write(op.Undo{Changes: asked.Changes, Since: asked.Since, Client: asked.Client}, asked.DryRun)
	request.Branch.Name = asked.Branch
	record := s.run(ctx, "undo", personsTimeout, request)
	write, err := resultOf[op.Write](record) // what a dry run would write
	undone.Write = *cmp.Or(record.Write, &write)
	if entry, missing := s.Daemon.Entry(string(undone.Undoes), s.Caller); undone.Undoes != "" && missing == nil {
		undone.Of = new(entry.Brief())
	}
	return undone, err
}

// Undo takes changes back.
func (c Client) Undo(ctx context.Context, asked Undo) (Undone, error) {
	return call[Undone](ctx, c, "undo", asked)
}

// Undone is what an undo did, or in a dry run would do.
type Undone struct {
	// Write has samples only in a dry run.
	op.Write
	DryRun bool `json:"dryRun,omitempty"`
	// Of is the newest call that is taken back, if the history has it.
	Of *task.Entry `json:"of,omitempty"`
}

// latestChange walks back as an editor's undo does: past what has been undone,
// the undos that did it, and writes to herd_scratch.
func (s Service) latestChange(ctx context.Context, filter task.HistoryFilter) (task.Entry, error) {
	var lastUndo op.ID
	for filter.Writes, filter.Limit = true, 50; ; {
		page, err := s.History(ctx, filter)
		if err != nil {
			return task.Entry{}, err
		}
		for _, entry := range page.Calls {
			switch filter.Before = string(entry.ID); {
			case entry.UndoneBy != "" || op.InScratch(entry.Changes):
			case !s.takesBack(entry):
				return entry, nil
			case lastUndo == "":
				lastUndo = entry.ID
			}
		}
		switch {
		case len(page.Calls) == filter.Limit:
		case lastUndo != "":
			return task.Entry{},
				fmt.Errorf("every change in the history has been undone. To bring back the last: duckherd undo %.8s",
					lastUndo)
		default:
			return task.Entry{}, errors.New("the history has no change to undo")
		}
	}
}

// takesBack tells an undo from a write, and from the undo of an undo, which brings one back.
func (s Service) takesBack(entry task.Entry) bool {
	for entry.Undoes != "" {
		earlier, err := s.Daemon.Entry(string(entry.Undoes), s.Caller)
		if err != nil { // it has expired, so all that is known is whether its undo is in force
			return entry.UndoneBy == ""
		}
		entry = earlier
	}
	return entry.UndoneBy != ""
}
