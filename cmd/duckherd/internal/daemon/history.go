package daemon

import (
	"os"
	"path/filepath"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/history"
	"github.com/duckherd/duckherd/persistence/link"
)

const historyCap = 1 << 30

// keepsUndoOf reports whether what undoes a change has not yet been dropped.
func (d *Daemon) keepsUndoOf(change task.ID) bool {
	_, err := os.Stat(filepath.Join(d.lasting("undo"), string(change)))
	return err == nil
}

// openHistory finds the database's history, which all its daemons share.
func (d *Daemon) openHistory() {
	d.history = history.Open(d.lasting("history"), history.Options{
		TTL: d.settings.HistoryTTL, MaxBytes: historyCap, Ephemeral: d.settings.Database == link.InMemory,
		Lookup: d.launcher.Lookup, Undoable: d.keepsUndoOf,
	}, d.log)
	d.cleanUps = append(d.cleanUps, d.history.Close)
}
