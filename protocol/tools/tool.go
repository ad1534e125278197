// Package tools is the tools that a client sees, built in and declared: their
// schemas, and how their arguments become a request.
package tools

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Settings are one client's mode and caps.
type Settings struct {
	ReadWrite bool
	// InMemory says that the database is :memory:, which is always writable.
	InMemory bool
	NoSQL    bool
	NoChecks bool
	// Branch, if set, is the one on which all its calls run.
	Branch  string
	Backend op.Capabilities
	// KeepsNothing says that there is no room for kept results.
	KeepsNothing bool
	// MaxRows and MaxChars cap a result. Zero is no cap.
	MaxRows, MaxChars int
	// Dir is the client's working directory.
	Dir string
	// Reach is the files and hosts that its SQL may use.
	Reach identity.Reach
	// InitFile is the file of --init-sql, if there is one.
	InitFile string
	// NotesDir is its folder of notes.
	NotesDir string
	// Person says that it is a person's own command, which is a new client each time and so is sent no notes.
	Person bool
	// Role is that of a caller over the network, and else empty.
	Role identity.Role

	// Policies may be nil.
	Policies Policies

	file Source
	// policy binds the caller of one request, if it is set.
	policy *identity.Policy
}

// TaskMode says when a call of a tool becomes a task.
type TaskMode string

// Auto is when the client asks for it, or the call is slow and the client can
// follow a task. Always is whenever the client can.
const (
	Never    TaskMode = "never"
	Auto     TaskMode = "auto"
	Always   TaskMode = "always"
	Required TaskMode = "required"
)

// Tool is one tool, as one client sees it.
type Tool struct {
	Name, Description     string
	ReadOnly, Destructive bool
	Task                  TaskMode
	// Timeout is the tool's own deadline, or zero.
	Timeout time.Duration

	// unlisted says that it can be called, but is not worth its place in the list.
	unlisted bool
	// needs is the feature of the back end without which it is not listed.
	needs op.Feature
	// mode ends its description with what this client may write.
	mode   string
	params []Param
	// invoke fails if the arguments break a rule that spans several.
	invoke func(arguments) (Invocation, error)
}

// Invocation is what a call asks for: a request to the back end, or something about a task.
type Invocation struct {
	Request op.Request
	// Text asks for the first cell in the place of the result object.
	Text bool
	// Bare asks for the result object as it is, without the time that the call took.
	Bare bool
	// Timeout is the timeout_ms argument, if it was given.
	Timeout    *time.Duration
	Background bool

	// History, if set, asks in the place of a request for part of the history.
	History *task.HistoryFilter
	// AboutTask asks in the place of a request to get Task, or to cancel it.
	AboutTask bool
	Task      op.ID
	Cancel    bool
	Wait      time.Duration
}

// Invoke checks a call's arguments, which must be valid JSON.
func (t *Tool) Invoke(raw json.RawMessage) (Invocation, *op.QueryError) {
	args, err := readArguments(t.params, raw)
	var invocation Invocation
	if err == nil {
		invocation, err = t.invoke(args)
	}
	if err != nil {
		return Invocation{}, &op.QueryError{Type: "InvalidArguments", Message: fmt.Sprintf("%s: %v", t.Name, err)}
	}
	invocation.Background = args.flag(backgroundParam.Name)
	if _, given := args[timeoutParam.Name]; given {
		invocation.Timeout = new(args.milliseconds(timeoutParam.Name))
	}
	return invocation, nil
}

// request returns an operation with the client's rights and caps.
func (s Settings) request(operation op.Operation, access identity.Access) op.Request {
	rights := identity.Rights{Access: access, Dir: s.Dir, Reach: s.Reach}
	if access == identity.ReadWrite {
		rights.SetUpFiles = s.setUpFiles()
	}
	s.applyPolicy(&rights)
	return op.Request{
		Op: operation, Rights: rights, Caps: op.Caps{Rows: s.MaxRows, Chars: s.MaxChars},
		Notes: op.NoteTerms{Dir: s.NotesDir}, Branch: op.Target{Name: s.Branch, Fixed: s.Branch != ""},
		Checks: !s.NoChecks && !s.NoSQL, // a check tells of rows that no declared tool may show
	}
}

// ownRequest returns an operation that may write all that the client's own SQL may, which includes its branches.
func (s Settings) ownRequest(operation op.Operation) op.Request {
	request := s.request(operation, s.access())
	request.Rights.WritesBranches = true
	return request
}

// access is what the client's own SQL may change.
func (s Settings) access() identity.Access {
	switch {
	case s.Role == identity.Reader:
		return identity.ScratchOnly
	case s.ReadWrite:
		return identity.ReadWrite
	}
	return identity.ReadOnly
}

// mayWrite reports whether that is more than herd_scratch.
func (s Settings) mayWrite() bool {
	return s.access() == identity.ReadWrite || (s.access() == identity.ReadOnly && s.InMemory)
}

// setUpFiles returns the files that say what the client may do, which its SQL must not replace.
func (s Settings) setUpFiles() (files []string) {
	if s.InitFile != "" {
		files = append(files, s.InitFile)
	}
	return append(files, s.file().Paths...)
}
