package daemon

import (
	"context"
	"path/filepath"
	"time"

	"github.com/duckherd/duckherd/actors"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/resolve"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/branches"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
)

func (d *Daemon) branches() branches.Store {
	return branches.Store{Dir: d.lasting(layout.Branches), Limit: d.settings.BranchLimit}
}

func (d *Daemon) branchWorkDir(id op.ID) string {
	return filepath.Join(d.claim.Work(), "branch-work", string(id))
}

func (d *Daemon) newResolver() *resolve.Resolver {
	s := d.settings
	return &resolve.Resolver{
		History: d.history, Store: d.branches(), Backend: s.Backend(), Lookup: d.launcher.Lookup,
		WorkDir:  d.branchWorkDir,
		InMemory: s.Database == link.InMemory, HistoryTTL: s.HistoryTTL,
	}
}

func (d *Daemon) branchLauncher(id op.ID) (*link.Launcher, error) {
	if launcher, ok := d.branchLaunchers.Load(id); ok {
		return launcher.(*link.Launcher), nil
	}
	folder, config := d.branches().Folder(id), d.engineConfig()
	database, err := folder.Data().Database()
	if err != nil {
		return nil, err
	}
	config.Branch = &link.Branch{Folder: folder, Of: config.Database, UnlistedDir: config.UnlistedDir()}
	config.Database, config.WorkDir, config.UndoDir, config.LedgerDir = database, d.branchWorkDir(id), folder.Undo(),
		folder.Ledger()
	config.InitSQL, config.NoWriters = "", true
	launcher, _ := d.branchLaunchers.LoadOrStore(id, d.launcher.ForBranch(config))
	return launcher.(*link.Launcher), nil
}

func (d *Daemon) startBranchEngine(id op.ID, report func(task.EngineReport)) (actors.Engine, error) {
	if !d.branches().IsPublished(id) {
		d.branchLaunchers.Delete(id)
		return nil, &op.QueryError{Type: op.UnknownBranch, Message: "The branch has been dropped."}
	}
	launcher, err := d.branchLauncher(id)
	if err != nil {
		return nil, err
	}
	return launcher.Start(true, report)
}

// lookUp is a [task.Lookup] for a call on any branch. Each has a ledger of its own, and only one has heard of the call.
func (d *Daemon) lookUp(call op.ID, gate time.Time) task.Landing {
	landing := d.launcher.Lookup(call, gate)
	for _, b := range d.branches().List() {
		if landing.Outcome == op.Committed || landing.Outcome == op.PartlyCommitted {
			break
		}
		if launcher, err := d.branchLauncher(b.ID); err == nil { // or it has never been used
			// One that has been dropped meanwhile has lost its ledger.
			if there := launcher.Lookup(call, gate); there.Outcome != op.RolledBack && d.branches().IsPublished(b.ID) {
				landing = there
			}
		}
	}
	return landing
}

// Lend keeps the database as it is lent, if there is room, so that what the borrower does can be taken back.
func (d *Daemon) Lend(ctx context.Context, loan task.Loan) (kept string, err error) {
	loan.ID = op.NewID()
	folder := d.branches().Loan(loan.ID)
	err = d.Herd.Lend(ctx, loan, func() bool {
		err := d.branches().MakeRoom(2 * branches.SizeOfDatabase(loan.Database))
		if err == nil {
			err = folder.Before().CopyFrom(loan.Database, filepath.Base(loan.Database),
				func(float64) error { return ctx.Err() })
		}
		if err == nil {
			kept = string(folder)
		}
		return err == nil
	})
	return kept, err
}
