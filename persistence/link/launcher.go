package link

import (
	"cmp"
	"fmt"
	"log/slog"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/internal/ledger"
	"github.com/duckherd/duckherd/persistence/internal/stage"
	"github.com/duckherd/duckherd/persistence/system"
)

// Launcher starts one engine after another, and carries over what each must
// restore. Start may be called again only after the last engine has reported
// its exit, which is what makes a lock unnecessary.
type Launcher struct {
	command func() (*exec.Cmd, error)
	log     *slog.Logger
	config  Config
	ledger  ledger.Ledger
	stages  stage.Area
	// remote, if set, answers in the place of the ledger.
	remote Remote

	// main is set for the launcher of a branch. changes is a copy of config.Changes for such launchers to read.
	main    *Launcher
	changes atomic.Pointer[[]Change]

	// early brings the process that Prepare has started, until an engine has taken it.
	early chan child

	initializing bool
	// initFailure is final: to try again would repeat what --init-sql had done.
	initFailure *op.QueryError
	// mustExist is set once the database has been open.
	mustExist atomic.Bool
	// encrypted is set once an encrypted database has been attached.
	encrypted atomic.Bool
	// settled ends the first look at what the engines of earlier daemons left.
	settled sync.Once
	// warnedOfWall keeps each new engine from saying again that the kernel does not confine it.
	warnedOfWall sync.Once
	// settling makes a lookup wait for files that are being put back.
	settling sync.Mutex
}

// NewLauncher returns a launcher of the engines that command makes. remote is nil for DuckDB.
func NewLauncher(command func() (*exec.Cmd, error), config Config, remote Remote, log *slog.Logger) *Launcher {
	return &Launcher{
		command: command, config: config, remote: remote, log: log,
		ledger: config.Ledger(), stages: stage.Area{Notes: config.StageNotes()},
	}
}

// ForBranch returns the launcher of a branch's engines, which have the settings of this one's.
func (l *Launcher) ForBranch(config Config) *Launcher {
	branch := NewLauncher(l.command, config, nil, l.log)
	branch.main = l
	branch.mustExist.Store(true)
	return branch
}

// remember keeps a change to the instance for the next engine.
func (l *Launcher) remember(change Change) {
	l.config.Changes = with(l.config.Changes, change)
	l.changes.Store(new(l.config.Changes))
	if change.EncryptionKey != "" {
		cmp.Or(l.main, l).encrypted.Store(true)
	}
}

// HasEncrypted reports whether an encrypted database has been attached. It is safe for concurrent use.
func (l *Launcher) HasEncrypted() bool { return l.encrypted.Load() }

// child is a process that does nothing until it is sent [Open], and ends with its link.
type child struct {
	cmd    *exec.Cmd
	conn   system.Link
	err    error
	reaped chan struct{}
}

// Prepare starts the process of the next engine, so that it loads while the daemon does other work.
func (l *Launcher) Prepare() {
	early := make(chan child, 1)
	l.early = early
	go func() {
		// Linux sends the parent-death signal when the thread that forked ends,
		// so that thread is held for as long as the engine lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		c := child{reaped: make(chan struct{})}
		if c.cmd, c.err = l.command(); c.err == nil {
			c.conn, c.err = system.StartChild(c.cmd)
		}
		early <- c
		if c.err == nil {
			<-c.reaped
		}
	}()
}

// Start starts an engine, which reports to report from a goroutine of its own.
func (l *Launcher) Start(readWrite bool, report func(task.EngineReport)) (*Process, error) {
	if l.initFailure != nil {
		return nil, l.initFailure
	}
	l.tidyUp()
	if l.early == nil {
		l.Prepare()
	}
	c := <-l.early
	l.early = nil
	if c.err != nil {
		return nil, fmt.Errorf("cannot start the engine: %w", c.err)
	}
	p := &Process{cmd: c.cmd, conn: c.conn, database: l.config.Database, workDir: l.config.WorkDir,
		wake: make(chan struct{}, 1)}
	config := l.config
	config.ReadWrite, config.MustExist = readWrite, l.mustExist.Load()
	if l.main != nil {
		config.Branch = new(*l.config.Branch)
		if changes := l.main.changes.Load(); changes != nil {
			config.Branch.Changes = *changes
		}
	}
	p.send(Frame{Kind: Open, Config: &config})
	go p.write()
	go func() {
		exit := l.listen(p, report)
		close(c.reaped)
		report(exit)
	}()
	return p, nil
}
