package recovery

import (
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Event is something that happened to the engine or its queries.
type Event interface{ event() }

// Events from calls and clients.
type (
	// Submitted is a query to run.
	Submitted struct {
		ID        op.ID
		Request   op.Request
		Principal identity.Principal
		// Joined is when its client connected.
		Joined time.Time
		IsTask bool
	}
	// Withdrawn takes back a query, wherever it is.
	Withdrawn struct{ ID op.ID }
	// Granted lets a query commit.
	Granted struct{ ID op.ID }
	// Parked says that a query waits at the commit gate for approval.
	Parked struct{ ID op.ID }
	// Stuck says that a query has outlasted the grace of its interrupt.
	Stuck struct{ ID op.ID }
	// CommitLate says that a call was stopped while its query was committing.
	CommitLate struct{ ID op.ID }
	// ClientLeft says that the connection with that principal's ID has ended.
	ClientLeft struct{ ID string }
)

// Events from the process.
type (
	// LaunchFailed answers [Launch] if there is no process to report.
	LaunchFailed struct{ QueryError *op.QueryError }
	// Reported is something that the engine said, or its exit.
	Reported struct{ Report task.EngineReport }
	// Measured answers [Measure], in bytes. WAL is nil if it was not read.
	Measured struct {
		Memory int64
		WAL    *int64
	}
)

// Events from the tree.
type (
	// Begin starts the first engine.
	Begin struct{}
	// Tick says that the time given by [Machine.Wake] has come.
	Tick struct{}
	// Draining says that the daemon is shutting down.
	Draining struct{}
	// Abort has the engine killed for a shutdown, whatever runs on it.
	Abort struct {
		Cause        string
		AwaitCommits bool
	}
	// Stop closes the engine for good, once no call is left.
	Stop struct{}
)

func (Submitted) event()    {}
func (Withdrawn) event()    {}
func (Granted) event()      {}
func (Parked) event()       {}
func (Stuck) event()        {}
func (CommitLate) event()   {}
func (ClientLeft) event()   {}
func (LaunchFailed) event() {}
func (Reported) event()     {}
func (Measured) event()     {}
func (Begin) event()        {}
func (Tick) event()         {}
func (Draining) event()     {}
func (Abort) event()        {}
func (Stop) event()         {}

// Action is something that the machine needs done.
type Action interface{ action() }

// Actions on the process.
type (
	// Launch starts a process.
	Launch struct{ ReadWrite bool }
	// Run gives the engine a query.
	Run struct {
		ID      op.ID
		Request op.Request
	}
	// Interrupt stops a query that is running. It has the grace to obey.
	Interrupt struct {
		ID    op.ID
		Grace time.Duration
	}
	// Grant lets the engine commit a query.
	Grant struct{ ID op.ID }
	// Demote lowers the CPU priority of a stuck query.
	Demote struct{ ID op.ID }
	// Measure asks for the engine's size, and for that of its log if WAL is set.
	Measure struct{ WAL bool }
	// Ping asks the engine for [task.EngineAlive].
	Ping struct{}
	// Close has the engine checkpoint and exit.
	Close struct{}
	// Kill ends the engine at once.
	Kill struct{}
)

// Actions towards the tree.
type (
	// Tell gives a call an event.
	Tell struct {
		ID    op.ID
		Event task.Event
	}
	// Announce publishes a notice.
	Announce struct{ Notice task.Notice }
	// Opened says that the database is open.
	Opened struct{ ReadWrite bool }
	// OpenFailed says that the database did not open, and whether another program's lock is the cause.
	OpenFailed struct {
		QueryError *op.QueryError
		Locked     bool
	}
	// Exited says in words how the process ended.
	Exited struct{ Cause string }
	// Stopped answers [Stop].
	Stopped struct{}
)

func (Launch) action()     {}
func (Run) action()        {}
func (Interrupt) action()  {}
func (Grant) action()      {}
func (Demote) action()     {}
func (Measure) action()    {}
func (Ping) action()       {}
func (Close) action()      {}
func (Kill) action()       {}
func (Tell) action()       {}
func (Announce) action()   {}
func (Opened) action()     {}
func (OpenFailed) action() {}
func (Exited) action()     {}
func (Stopped) action()    {}
