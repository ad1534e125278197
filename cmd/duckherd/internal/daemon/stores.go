package daemon

import (
	"path/filepath"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/tune"
	"github.com/duckherd/duckherd/persistence/history"
	"github.com/duckherd/duckherd/persistence/journal"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/trino"
)

const journalCap, historyCap = 1 << 30, 1 << 30

// lasting returns the path of something that is kept for as long as the database's data.
func (d *Daemon) lasting(name string) string {
	if d.settings.Database == link.InMemory {
		return filepath.Join(d.claim.Work(), name)
	}
	return filepath.Join(string(locate.HomeOf(d.settings)), name)
}

// notesDir is the daemon's own folder of notes.
func (d *Daemon) notesDir() string { return string(locate.NotesOf(d.settings)) }

// openJournal finds the database's journal, which a private daemon shares with
// those before and after it. The tasks of :memory: end with its data.
func (d *Daemon) openJournal() error {
	inMemory := d.settings.Database == link.InMemory
	if !inMemory {
		if err := locate.HomeOf(d.settings).Create(); err != nil {
			return err
		}
	}
	options := journal.Options{MaxBytes: journalCap, Ephemeral: inMemory, Lookup: d.lookUp}
	d.journal = journal.New(d.lasting(layout.Journal), options, d.log)
	d.cleanUps = append(d.cleanUps, func() { _ = d.journal.Close() }) // every commit was synced
	return nil
}

// tunedJournal tells the tuner of each save.
type tunedJournal struct {
	*journal.Journal
	tuner *tune.Tuner
}

func (j tunedJournal) Save(records []task.Record) []error {
	j.tuner.BeforeBlocking()
	return j.Journal.Save(records)
}

// openHistory finds the database's history, which all its daemons share.
func (d *Daemon) openHistory() {
	d.history = history.Open(d.lasting(layout.History), history.Options{
		TTL: d.settings.HistoryTTL, MaxBytes: historyCap, Ephemeral: d.settings.Database == link.InMemory,
		Lookup:   d.lookUp,
		Undoable: d.keepsUndoOf,
	}, d.log)
	d.cleanUps = append(d.cleanUps, d.history.Close)
}

func (d *Daemon) keepsUndoOf(branch, change op.ID) bool {
	if branch != "" {
		return layout.KeepsUndoOf(d.branches().Folder(branch).Undo(), change)
	}
	return layout.KeepsUndoOf(d.lasting(layout.Undo), change) || d.branches().Loan(change).IsKept()
}

// openCluster returns the cluster, or nil for DuckDB. After a crash the cluster, and not the ledger,
// is asked whether a write committed.
func (d *Daemon) openCluster() (link.Remote, error) {
	if !d.settings.IsCluster() {
		return nil, nil
	}
	return trino.Open(d.settings.Database, d.lasting(layout.Ledger))
}
