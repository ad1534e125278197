package actors

import (
	"log/slog"
	"time"

	"github.com/duckherd/duckherd/actors/internal/conceal"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Engine is a running DuckDB process. Only RSS and WALSize may block.
type Engine interface {
	Run(op.ID, op.Request)
	Interrupt(id op.ID, grace time.Duration)
	Grant(op.ID)
	// Demote leaves a stuck query only the CPU that no other wants.
	Demote(op.ID)
	// Ping has the engine report [task.EngineAlive], whatever its queries do.
	Ping()
	Close()
	Kill()
	PID() int
	RSS() int64
	// WALSize is the size in bytes of the logs that wait for a checkpoint.
	WALSize() int64
}

// Journal stores tasks. Its methods may block, and may be called concurrently.
type Journal interface {
	Save([]task.Record) []error
	Expire(now time.Time) (next time.Time, err error)
	Get(op.ID) (task.Record, error)
	WithPrefix(prefix string, limit int) ([]op.ID, error)
	List(task.Listing) (task.Page, error)
}

// Config is what a herd needs.
type Config struct {
	// StartEngine starts an engine that sends its reports to report, in order.
	// It may block.
	StartEngine func(readWrite bool, report func(task.EngineReport)) (Engine, error)
	// StartBranchEngine is StartEngine for a branch, which is always open for writing.
	StartBranchEngine func(branch op.ID, report func(task.EngineReport)) (Engine, error)
	// Autocommits is that of the back end's [op.Capabilities].
	Autocommits bool
	// ReadWrite opens the database for writing from the start. Otherwise it is
	// opened again when the first call that may write comes.
	ReadWrite bool
	// InitWrites says that the first engine runs SQL that may write, and so cannot
	// open the database read-only when another program's lock leaves no other way.
	InitWrites bool
	Journal    Journal
	History    History
	Resolver   Resolver
	Log        *slog.Logger

	// HasEncrypted, if set, reports whether an encrypted database has been attached, or --init-sql will attach one.
	HasEncrypted func() bool

	// ScratchID names this daemon's herd_scratch, which may have been an earlier one's.
	ScratchID op.ID

	MaxRunning, MaxQueued int
	// MemoryCeiling is the resident size, in bytes, at which the engine is killed.
	MemoryCeiling int64

	InterruptGrace, RecycleWait, Drain time.Duration
	// ReleaseAfter and IdleExit are off when zero.
	ReleaseAfter, IdleExit time.Duration
	// SessionIdle ends a session that gets no call, and TransactionIdle one that
	// has a transaction open. Each is off when zero.
	SessionIdle, TransactionIdle time.Duration
}

// AttachesEncrypted reports whether SQL has the option that opens an encrypted database.
func AttachesEncrypted(sql string) bool { return conceal.AttachesEncrypted(sql) }
