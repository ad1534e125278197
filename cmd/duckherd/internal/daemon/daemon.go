// Package daemon wires the tree, the engine, the journal and the socket into
// one running daemon.
package daemon

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/actors"
	"github.com/duckherd/duckherd/actors/redact"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/self"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/tune"
	"github.com/duckherd/duckherd/persistence/history"
	"github.com/duckherd/duckherd/persistence/journal"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/policyfile"
	"github.com/duckherd/duckherd/protocol/serve"
	"github.com/duckherd/duckherd/protocol/toolsfile"
)

// EngineCommand is the hidden command that runs an engine.
const EngineCommand = "engine"

// Kind is how a daemon came to be.
type Kind int

const (
	// Served runs in the foreground, and its flags are a ceiling for its clients.
	Served Kind = iota
	// Shared was started by the first client of a file, and exits when idle.
	Shared
	// Private lives inside the command that it serves.
	Private
)

// Daemon is a running daemon.
type Daemon struct {
	*actors.Herd
	kind     Kind
	settings *settings.Settings
	started  time.Time

	log      *slog.Logger
	logFile  string
	journal  *journal.Journal
	history  *history.Store
	launcher *link.Launcher
	// branchLaunchers has the *link.Launcher of each branch that has been used, by its id.
	branchLaunchers sync.Map
	scratch         *scratch
	library         *toolsfile.Library
	policies        *policyfile.Library
	claim           *locate.Claim
	server          *serve.Server

	tuner *tune.Tuner
	// port is nil without --listen.
	port *port
	// displaced is why the daemon has lost its home, if it has.
	displaced atomic.Pointer[error]
	signalled chan struct{}
	// cleanUps undo Start, last first.
	cleanUps []func()
}

// Start claims the daemon's home and listens. It does not wait for the
// database: discovery must work without one.
func Start(s *settings.Settings, kind Kind) (_ *Daemon, err error) {
	d := &Daemon{kind: kind, settings: s, started: time.Now(), signalled: make(chan struct{})}
	defer func() {
		if err != nil {
			d.cleanUp()
		}
	}()
	home := locate.HomeOf(s)
	if kind == Private {
		home = locate.PrivateHome(s)
	}
	d.tuner = tune.Daemon(kind == Private)
	ctx, cancel := context.WithTimeout(context.Background(), locate.JoinWait)
	defer cancel()
	if d.claim, err = home.Claim(ctx); err != nil {
		return nil, err
	}
	d.cleanUps = append(d.cleanUps, d.claim.Release)
	d.openLog(home)

	if _, err := d.openNotes(s); err != nil {
		return nil, err
	}
	d.library, d.policies = toolsfile.NewLibrary(d.log), policyfile.NewLibrary(d.log)
	if err := CheckPolicy(s); err != nil && kind != Shared {
		return nil, err
	}
	if s.Tools != "" && kind != Shared {
		_, release, err := d.library.Open(s.Tools, s.ReadWrite, false)
		if err != nil {
			return nil, err
		}
		d.cleanUps = append(d.cleanUps, release)
	}
	cluster, err := d.openCluster()
	if err != nil {
		return nil, err
	}
	d.launcher = link.NewLauncher(d.engineCommand, d.engineConfig(), cluster, d.log)
	if err := d.openJournal(); err != nil {
		return nil, err
	}
	if d.port, err = d.openPort(s.Network); err != nil {
		return nil, err
	}
	listener, err := d.claim.Listen(s.Socket)
	if err != nil {
		return nil, err
	}

	d.launcher.Prepare()
	d.openHistory()
	d.openScratch()
	resolver := d.newResolver()
	d.Herd = actors.Start(d.herdConfig(resolver))
	resolver.Herd = d.Herd
	go d.branches().Sweep()
	d.Observe(d.scratch.observe)
	d.Observe(d.tuner.Observe)
	d.startTraces()
	d.server = &serve.Server{Daemon: d, Drain: s.Drain, ExitsWhenIdle: kind == Shared && s.IdleExit > 0, Log: d.log}
	d.log.Info("listening", "database", redact.Text(s.Database), "socket", d.Socket(), "pid", os.Getpid(), "version",
		self.Version())
	if err := d.servePort(); err != nil {
		d.Force()
		<-d.Stopped()
		return nil, err
	}
	go d.server.ServeSocket(listener)
	go d.keepHome()
	return d, nil
}

func (d *Daemon) engineConfig() link.Config {
	s := d.settings
	limit, _ := s.Memory()
	config := link.Config{
		Database: s.Database, StateDir: s.StateDir, WorkDir: d.claim.Work(),
		NoWriters: s.Database == link.InMemory && !s.ReadWrite,
		UndoDir:   d.lasting(layout.Undo), UndoLimit: s.UndoLimit,
		// A name such as ducklake:lake.db holds a path that only DuckDB can find.
		Dir: s.StartDir, Shared: !s.IsRemote(),
		MemoryLimit: limit, Threads: s.Threads, NoAutoinstall: s.NoAutoinstall, InitSQL: s.InitSQL,
		ResultsDir: d.lasting(layout.Results), ResultsLimit: s.ResultsLimit, ResultsTTL: s.TaskTTL,
		ExportDir: cmp.Or(s.ExportDir, filepath.Join(s.StateDir, layout.Exports)),
		LedgerDir: d.lasting(layout.Ledger), Team: d.team(),
		NotesDir: d.notesDir(), NotesSentDir: d.lasting(layout.NotesSent),
		Branches: d.branches(),
	}
	if d.isSealed() {
		config.Sealed, config.AllowDirs = true, s.AllowDirs
	}
	return config
}

// isSealed reports whether the engine as a whole is confined to --allow-dir. That
// of a shared daemon is not, since each of its clients has a reach of its own.
func (d *Daemon) isSealed() bool {
	return d.kind != Shared && d.settings.NamesDirs() && !d.settings.AllowNetwork
}

func (d *Daemon) herdConfig(resolver actors.Resolver) actors.Config {
	s := d.settings
	_, ceiling := s.Memory()
	autocommits := s.Backend().Autocommits
	config := actors.Config{
		StartEngine: func(readWrite bool, report func(task.EngineReport)) (actors.Engine, error) {
			return d.launcher.Start(readWrite, report)
		},
		StartBranchEngine: d.startBranchEngine, Resolver: resolver,
		Autocommits: autocommits,
		ReadWrite:   s.ReadWrite || s.Database == link.InMemory || autocommits, InitWrites: s.InitSQL != "", Log: d.log,
		Journal: tunedJournal{d.journal, d.tuner}, History: d.history,
		MaxRunning: s.MaxRunning, MaxQueued: s.MaxQueued, MemoryCeiling: ceiling,
		InterruptGrace: s.InterruptGrace, RecycleWait: s.RecycleWait, Drain: s.Drain,
		SessionIdle: s.SessionIdle, TransactionIdle: s.TransactionIdle, ScratchID: d.scratch.ID,
		HasEncrypted: d.launcher.HasEncrypted,
	}
	if actors.AttachesEncrypted(s.InitSQL) { // calls are stored before it has run
		config.HasEncrypted = func() bool { return true }
	}
	if s.IsFile() {
		config.ReleaseAfter = s.ReleaseAfter
	}
	if d.kind == Shared {
		config.IdleExit = s.IdleExit
	}
	return config
}

func (d *Daemon) engineCommand() (*exec.Cmd, error) {
	cmd, err := self.Command(d.claim.Work(), EngineCommand)
	if err == nil { // for ~ in SQL, and DuckDB's extensions
		cmd.Env = append(os.Environ(), system.HomeVariable+"="+cmp.Or(d.settings.HomeDir, settings.Home()))
	}
	return cmd, err
}

// Socket is the path on which the daemon listens.
func (d *Daemon) Socket() string { return d.claim.Socket() }

// Status describes the daemon.
func (d *Daemon) Status() control.Status {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	status := control.Status{
		Database: redact.Text(d.settings.Database), PID: os.Getpid(), Socket: d.Socket(), LogFile: d.logFile,
		UptimeMS: time.Since(d.started).Milliseconds(), Clients: d.Clients(), Tasks: len(d.Live()),
		Private: d.kind == Private, Version: self.Version(), Protocol: control.Protocol,
		ReadOnly: d.kind == Served && !d.settings.ReadWrite, NotesDir: d.notesDir(),
		Goroutines: runtime.NumGoroutine(), HeapBytes: heap[0].Value.Uint64(),
	}
	if p := d.port; p != nil {
		status.URL, status.PublicURL = p.OwnURL(p.listener.Addr().(*net.TCPAddr)).String(), p.PublicURL
	}
	if d.isSealed() {
		status.DraftDir = link.Config{WorkDir: d.claim.Work()}.UnlistedDir()
	}
	return status
}

// Broken says why the daemon has lost its home, or why the database has never
// opened, unless waiting may help.
func (d *Daemon) Broken() error {
	if err := d.displaced.Load(); err != nil {
		return *err
	}
	if locked, err := d.OpenError(); !locked {
		return err
	}
	return nil
}

// Wait returns once the daemon has shut down, answered its clients and left
// nothing behind.
func (d *Daemon) Wait() {
	d.server.Wait()
	d.log.Info("stopped")
	d.cleanUp()
}

func (d *Daemon) cleanUp() {
	for _, cleanUp := range slices.Backward(d.cleanUps) {
		cleanUp()
	}
}

// Obey sends the poison pill on the first signal, and skips the wait on the next.
func (d *Daemon) Obey(signals <-chan os.Signal) {
	go func() {
		<-signals
		close(d.signalled)
		select {
		case <-d.Draining():
		default:
			d.Shutdown()
			<-signals
		}
		d.Force()
	}()
}
