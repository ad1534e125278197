// Package control has the JSON-RPC methods with which duckherd's commands inspect and manage a daemon.
// They share its socket with MCP.
package control

import (
	"encoding/json"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Protocol is the version of these methods. It tells two releases apart even if both were built
// without a version. The methods status, tree and stop never change, so that any command can find and
// replace any daemon.
const Protocol = 2

// Prefix starts the name of every control method.
const Prefix = "duckherd/"

// The methods of a session. The others are in [methods].
const (
	// HelloMethod makes a connection an MCP session with settings of its own.
	// After it, no control method is served there.
	HelloMethod = Prefix + "hello"
	// NoticeMethod is a notification to such a session's user.
	NoticeMethod = Prefix + "notice"
)

// Status describes a daemon.
type Status struct {
	Database string `json:"database"`
	PID      int    `json:"pid"`
	Socket   string `json:"socket"`
	// URL is where it serves HTTP, if it does. PublicURL is the value of --public-url.
	URL       string `json:"url,omitempty"`
	PublicURL string `json:"public_url,omitempty"`
	// LogFile is empty for a daemon that logs to its standard error.
	LogFile  string `json:"log_file"`
	UptimeMS int64  `json:"uptime_ms"`
	Clients  int    `json:"clients"`
	Tasks    int    `json:"tasks"`
	Private  bool   `json:"private"`
	Version  string `json:"version"`
	Protocol int    `json:"protocol"`
	// ReadOnly is set for a serve that lets no client write.
	ReadOnly bool `json:"read_only,omitempty"`
	// DraftDir is set for a sandboxed engine, which can write the draft of a backup only below it.
	DraftDir string `json:"draft_dir,omitempty"`
	// NotesDir is its folder of notes.
	NotesDir string `json:"notes_dir,omitempty"`
	// Goroutines and HeapBytes help to find leaks. HeapBytes is the live heap after the last collection.
	Goroutines int    `json:"goroutines"`
	HeapBytes  uint64 `json:"heap_bytes"`
}

// Tree is a daemon's supervision tree.
type Tree struct {
	PID      int       `json:"pid"`
	Database string    `json:"database"`
	Socket   string    `json:"socket"`
	Root     task.Node `json:"root"`
}

// Task describes a running call or a stored task.
type Task struct {
	ID            op.ID       `json:"id"`
	Status        task.Status `json:"status"`
	StatusMessage string      `json:"status_message"`
	Client        string      `json:"client"`
	Tool          string      `json:"tool"`
	SQL           string      `json:"sql"`
	CreatedAt     time.Time   `json:"created_at"`
	ElapsedMS     int64       `json:"elapsed_ms"`
	DeadlineMS    int64       `json:"deadline_ms"`
	Progress      *float64    `json:"progress"`
	RemoteID      string      `json:"remote_id,omitempty"`

	// Caller tells apart two clients with the same name. Tasks that old releases stored have none.
	Caller identity.Principal `json:"caller,omitzero"`

	Reason              task.Reason `json:"reason,omitempty"`
	Outcome             op.Outcome  `json:"outcome,omitempty"`
	StatementsCommitted int         `json:"statements_committed,omitempty"`
	Error               string      `json:"error,omitempty"`

	// History and Result are left out of lists.
	History []task.Moment   `json:"history,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
}

// TaskPage is part of a list of tasks.
type TaskPage struct {
	Tasks []Task `json:"tasks"`
	Next  string `json:"next,omitempty"`
}

// Cancellation is what became of a cancel.
type Cancellation struct {
	Task
	// Late says that the task had ended before the cancel was sent.
	Late bool `json:"late,omitempty"`
}

type byPrefix struct {
	Prefix string `json:"prefix"`
}
