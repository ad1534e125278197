package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// This file is what a forwarder needs to carry a session from one daemon to the next.

// AtStakeMethod is the notification that tells a forwarder which outcome to report for a request if
// the daemon dies. It is sent before each commit. No MCP client ever sees it.
const AtStakeMethod = "duckherd/at_stake"

// AtStake is the parameters of [AtStakeMethod].
type AtStake struct {
	Request wire.ID `json:"request"`
	op.Effects
	// Call is the id of the request's call, and Gate is when the call first reached the commit gate.
	// [OutcomeRequest] needs both.
	Call op.ID     `json:"call,omitempty"`
	Gate time.Time `json:"gate,omitzero"`
}

// onCommit returns a [task.Call.OnCommit] that keeps the forwarder informed of the call's commits.
func (c *connResponder) onCommit(call op.ID) func(op.Effects) func(context.Context) bool {
	var gate time.Time
	return func(effects op.Effects) func(context.Context) bool {
		gate = cmp.Or(gate, time.Now())
		return c.tellAtStake(AtStake{c.id, effects, call, gate})
	}
}

// tellAtStake notifies the forwarder. The returned function waits until the notification, or the
// request's answer, has been written to the socket, so that it arrives even if the daemon dies. If
// that function returns false, the forwarder may already have reported rolled_back.
func (c *connResponder) tellAtStake(stake AtStake) (heard func(context.Context) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	mark, sent := c.receipt.Mark()
	if !sent {
		c.Notify(AtStakeMethod, stake)
		mark = c.Mark()
	}
	return func(ctx context.Context) bool { return c.Flush(ctx, mark) }
}

// Handshake reports whether a message is an initialize that will succeed, and
// whether its session has batches.
func Handshake(message wire.Message) (ok, batches bool) {
	var r request
	if message.Method != "initialize" {
		return false, false
	}
	_, err := r.parse(message)
	return err == nil && r.params.ProtocolVersion != "", r.params.ProtocolVersion == batchingVersion
}

// Repeatable reports whether a request writes nothing, so that sending it twice does no harm.
func Repeatable(message wire.Message) bool {
	return message.Method != "tools/call" || isAboutTask(message)
}

func isAboutTask(message wire.Message) bool {
	var p params
	_ = p.read(message.Params) // unreadable parameters name no task
	if message.Method == "tools/call" {
		return p.Name == tools.GetTask || p.Name == tools.CancelTask
	}
	return p.TaskID != ""
}

// Unanswered returns the error that a forwarder sends when the daemon will not answer a request.
// atStake is what the daemon last said about the request's writes.
func Unanswered(message wire.Message, reason task.Reason, arrived time.Time, atStake op.Effects) *jsonrpc2.Error {
	if isAboutTask(message) {
		return stoppedAboutTask(reason, arrived, 0)
	}
	var p params
	_ = p.read(message.Params)
	if p.RequestState != "" { // an earlier request made the write, and it may have been approved since
		atStake.Outcome = op.Unknown
	}
	return Stopped(reason, arrived, 0, atStake)
}

// Resume continues a session whose initialize was answered by an earlier daemon.
func (s *Stream) Resume(initialize json.RawMessage) {
	r := &request{session: s.Session}
	if _, err := r.parse(wire.Message{Method: "initialize", Params: initialize}); err == nil {
		_ = s.agreeOnVersion(r) // if the handshake failed the first time, there is nothing to resume
		s.conn.AllowBatches(s.HasBatches())
	}
}

// outcomeMethod asks for the answer to a tools/call whose daemon died while committing it. It takes
// the same parameters as that call, and runs nothing.
const outcomeMethod = "duckherd/outcome"

// lostCall is what an outcomeMethod adds to the parameters of the tools/call.
type lostCall struct {
	AtStake
	Arrived time.Time `json:"arrived"`
}

// OutcomeRequest returns the request with which a forwarder asks a new daemon for the answer to a
// tools/call. stake is what the old daemon last said about that call.
func OutcomeRequest(call wire.Message, arrived time.Time, stake AtStake) []byte {
	params := bytes.Clone(bytes.TrimSpace(call.Params))
	return wire.Request(call.ID, outcomeMethod,
		withMember(params, "duckherd/lost", wire.Marshal(lostCall{stake, arrived})))
}

func (s *Session) prepareOutcome(r *request) error {
	if !s.options.Forwarded || r.params.Lost == nil {
		return methodNotFound("Method not found: %s", outcomeMethod)
	}
	if err := s.prepareCall(r); err != nil {
		return err
	}
	r.call.recovering = true
	return nil
}

func (s *Session) recoverOutcome(r *request) (json.RawMessage, error) {
	c, lost := r.call, r.params.Lost
	c.watch = s.client.FindLost(task.Record{
		ID: lost.Call, Created: lost.Arrived, Gate: lost.Gate, IfLost: lost.Effects, Text: c.invocation.Text,
	})
	if c.isRetry() { // the call is a task internally, but the client never saw its handle
		return s.followKept(c, math.MaxInt, nil)
	}
	return s.followCall(c)
}
