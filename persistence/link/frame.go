// Package link is the daemon's end of the engine: it starts the process,
// exchanges frames with it, and kills it.
//
// Both ends are the same binary, even after an upgrade, so the frames carry no version.
package link

import (
	"time"

	"github.com/duckherd/duckherd/actors/op"
)

// Kind says what a frame means.
type Kind string

// From the daemon to the engine.
const (
	Open      Kind = "open"      // always first; carries Config
	Run       Kind = "run"       // carries Request
	Interrupt Kind = "interrupt" // carries Grace
	Grant     Kind = "grant"
	Close     Kind = "close"
	Ping      Kind = "ping"
	Demote    Kind = "demote"
)

// From the engine to the daemon.
const (
	Initializing  Kind = "initializing" // --init-sql is about to run
	Ready         Kind = "ready"        // Text names what could not be restored
	OpenFailed    Kind = "open_failed"  // carries QueryError
	Locked        Kind = "locked"       // as OpenFailed, but another program holds the file
	Invalidated   Kind = "invalidated"  // Text is DuckDB's fatal error; the engine exits
	Unconfined    Kind = "unconfined"   // Text says what the kernel does not enforce on a sealed engine
	Pong          Kind = "pong"
	Remember      Kind = "remember"       // carries Change
	Progress      Kind = "progress"       // carries Percent
	Defiant       Kind = "defiant"        // the job has had the time to obey its interrupt, and has not
	Irrevocable   Kind = "irrevocable"    // may carry an immediate Write
	AskCommit     Kind = "ask_commit"     // carries Write, and the Statements and Changes that it would commit
	CommitDone    Kind = "commit_done"    // carries Statements, and an unknown Outcome while files are in place early
	RemoteStarted Kind = "remote_started" // Text is the back end's id of a query; carries HowToCheck
	RemoteHeld    Kind = "remote_held"    // Text is what the query waits for, or empty once it runs
	RemoteEnded   Kind = "remote_ended"   // carries Outcome and Write
	Finished      Kind = "finished"       // carries Result, QueryError or neither, and a dry run's Write
)

// Frame is one message.
type Frame struct {
	Kind          Kind           `json:"kind"`
	ID            op.ID          `json:"-"`
	Config        *Config        `json:"config,omitempty"`
	Request       *op.Request    `json:"request,omitempty"`
	Change        *Change        `json:"change,omitempty"`
	Changes       []*Change      `json:"changes,omitempty"`
	Write         *op.Write      `json:"write,omitempty"`
	QueryError    *op.QueryError `json:"mistake,omitempty"`
	Outcome       op.Outcome     `json:"outcome,omitempty"`
	Percent       float64        `json:"percent,omitempty"`
	Grace         time.Duration  `json:"grace,omitempty"`
	Statements    int            `json:"statements,omitempty"`
	InTransaction bool           `json:"in_transaction,omitempty"`
	Text          string         `json:"text,omitempty"`
	HowToCheck    string         `json:"how_to_check,omitempty"`
	Result        []byte         `json:"-"`
}

// MaxResult bounds the rows that an engine sends.
const MaxResult = 64 << 20
