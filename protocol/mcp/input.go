package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/wire"
)

// This file is elicitation in protocol version 2026-07-28. A write that waits is
// kept as a task, and its request is answered with input_required. The client
// sends the call again with the user's answer, and that request follows the task.

const (
	inputRequired = "input_required"
	// lateRetry is how long after its question has closed a retry still gets the call's answer.
	lateRetry = time.Hour
)

// suspended holds the calls that wait for their client's retry, by requestState. A requestState is
// random and works once. The map is global because a stateless client may retry on any session.
var suspended sync.Map // string → suspension

type suspension struct {
	watch    *task.Watch
	question int
	call     fingerprint
	expiry   *time.Timer
}

// fingerprint binds a requestState to the user, the tool and the query.
type fingerprint [sha256.Size]byte

func (c *toolCall) fingerprint() fingerprint {
	request := c.invocation.Request
	if sql, ok := request.Op.(op.SQL); ok {
		sql.Params = op.SortedParams(sql.Params)
		request.Op = sql
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %s %s", c.principal.Account(), c.tool.Name, wire.Marshal(request),
		wire.Marshal(request.Op)))
}

func inputKey(question int) string { return fmt.Sprint("approve_", question) }

func inputRequests(record task.Record, question *task.Question) json.RawMessage {
	request := map[string]any{"method": elicitMethod, "params": formOf(record, question)}
	return wire.Marshal(map[string]any{inputKey(question.Number): request})
}

// isRetry reports whether the request continues a call that was answered with input_required.
func (r *request) isRetry() bool { return r.modern && r.params.RequestState != "" }

// asked returns a channel that is closed when the call needs approval, and so must be answered with
// input_required. It is nil if this request cannot be answered that way.
func (c *toolCall) asked() <-chan struct{} {
	if !c.modern || !c.elicits() || (c.handling != inline && c.handling != promotable) {
		return nil
	}
	return c.watch.Asked()
}

// suspend turns a call that needs approval into a task, so that it outlives its request.
func (s *Session) suspend(c *toolCall) (json.RawMessage, error) {
	keep := c.keep()
	if c.handling == inline {
		keep.Timeout = c.timeout()
	}
	s.client.Keep(c.watch.Record().ID, keep)
	return s.followKept(c, 0, nil)
}

// retry passes the user's answer to a suspended call, and waits for the call.
func (s *Session) retry(c *toolCall) (json.RawMessage, error) {
	found, _ := suspended.Load(c.params.RequestState)
	call, ok := found.(suspension)
	if !ok || call.call != c.fingerprint() || !suspended.CompareAndDelete(c.params.RequestState, call) {
		return nil, invalidParams("this requestState was not given for this call, or has been used, or has expired. " +
			"This request ran nothing. The history says what became of the write that was asked about")
	}
	call.expiry.Stop()
	c.deadline.Stop() // the call's actor enforces the deadline
	c.watch = call.watch
	if !c.registerWithForwarder(c.watch.Record()) {
		c.stop(task.Cancelled)
	}
	answered := call.question - 1
	if answer, ok := c.decision(call.question, c.params.InputResponses[inputKey(call.question)]); ok &&
		c.ctx.Err() == nil {
		answered = call.question
		go s.decide(c.ctx, c.watch.Record().ID, answer)
	}
	var promote <-chan time.Time
	if c.handling == promotable {
		promote = time.After(s.options.TaskAfter)
	}
	return s.followKept(c, answered, promote)
}

// registerWithForwarder tells the forwarder which earlier call this request continues, so that it can
// ask the next daemon for the outcome if this one dies. It reports whether the forwarder was told.
func (r *request) registerWithForwarder(call task.Record) bool {
	forwarder, ok := r.to.(*connResponder)
	if !ok || !r.session.options.Forwarded {
		return true
	}
	return forwarder.tellAtStake(AtStake{
		r.id, op.Effects{Outcome: op.Unknown}, call.ID, cmp.Or(call.Gate, call.Updated),
	})(r.ctx)
}

func (s *Session) decide(ctx context.Context, id op.ID, answer task.Decided) {
	_, _ = s.client.Decide(ctx, id, answer) // another answer may have come first
}

// followKept waits until a suspended call ends, or asks a question with a number above answered.
func (s *Session) followKept(c *toolCall, answered int, promote <-chan time.Time) (json.RawMessage, error) {
	var (
		id       = c.watch.Record().ID
		progress = newProgress(c)
		stored   = c.watch.Stored()
		stopped  = c.ctx.Done()
	)
	for {
		question, changed := c.watch.Question()
		if question != nil && question.Number > answered && stored == nil && stopped != nil {
			return s.requireInput(c, question), nil
		}
		select {
		case <-changed:
		case <-stored:
			stored = nil
		case <-progress.due:
			progress.report()
		case <-promote:
			return s.returnHandle(c, progress), nil
		case <-stopped: // a task does not watch its request's context, so cancel it here
			stopped, promote = nil, nil
			_, _ = s.client.Cancel(c.ctx, id)
		case <-c.watch.Ended():
			return c.finalAnswer(c.watch.Record())
		}
	}
}

func (s *Session) requireInput(c *toolCall, question *task.Question) json.RawMessage {
	state, record := rand.Text(), c.watch.Record()
	expiry := time.AfterFunc(time.Until(question.Until)+lateRetry, func() { suspended.Delete(state) })
	suspended.Store(state, suspension{c.watch, question.Number, c.fingerprint(), expiry})
	c.afterAnswer = func(sent bool) {
		if !sent { // the client never got the requestState, so it cannot retry
			_, _ = s.client.Cancel(s.ctx, record.ID)
		}
	}
	return c.typed(inputRequired, wire.Marshal(struct {
		Requests json.RawMessage `json:"inputRequests"`
		State    string          `json:"requestState"`
	}{inputRequests(record, question), state}))
}

// viewAsking is [viewExtension] plus the task's open question, if the client can answer one.
func (r *request) viewAsking(record task.Record) json.RawMessage {
	if record.Question == nil || !r.elicits() {
		return viewExtension(record)
	}
	view := newExtensionView(record)
	view.Status = inputRequired
	return withMember(wire.Marshal(view), "inputRequests", inputRequests(record, record.Question))
}

// answerTask applies the inputResponses of a tasks/update, and returns once the task has received the
// answer. Responses that match no open question are ignored.
func (s *Session) answerTask(r *request, record task.Record) {
	if record.Question == nil {
		return
	}
	number := record.Question.Number
	answer, answers := r.decision(number, r.params.InputResponses[inputKey(number)])
	watch, live := s.client.Watch(record.ID)
	if !answers || !live {
		return
	}
	if question, changed := watch.Question(); question != nil && question.Number == number {
		go s.decide(r.ctx, record.ID, answer)
		select {
		case <-changed:
		case <-r.ctx.Done():
		}
	}
}

// announceQuestions tells a subscriber of each question of a task.
func (s *Session) announceQuestions(ctx context.Context, r *request, id op.ID, tell func(view json.RawMessage)) {
	if !r.elicits() {
		return
	}
	if watch, live := s.client.Watch(id); live {
		followQuestions(ctx, watch, func(context.Context, *task.Question) {
			if record := watch.Record(); record.Question != nil {
				tell(r.viewAsking(record))
			}
		})
	}
}
