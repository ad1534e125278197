package actors

import (
	"fmt"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/internal/recovery"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// maxInLine is how many calls may wait for one session.
const maxInLine = 1024

// A session's messages, besides [borrow] and the [task.Finished] of a step of its own.
type (
	// giveBack says that a call no longer wants the connection, and how it ended.
	giveBack struct{ record task.Record }
	// stateLost says that the connection has gone, or is to be given up.
	stateLost struct{ cause string }
	idleOver  struct{ cause string }
)

// idleLimits end a session that gets no call, and one that has a transaction open. Zero is no limit.
type idleLimits struct{ session, transaction time.Duration }

// session owns one connection of the engine, and lends it to one call at a time.
type session struct {
	tree   *tree
	limits idleLimits
	id     op.ID
	owner  identity.Principal
	// branch is known once the first call has ended.
	branch op.Target
	// node is set by the parent, before it passes on the first call.
	node *node

	// borrower is the call that has the connection, and line those that wait for it.
	borrower *borrow
	line     []borrow
	// ownStep is what the engine is doing for the session itself, or nil.
	ownStep       op.Operation
	inTransaction bool
	idle          alarm
	ended         bool
}

func (s *session) Receive(ctx actor.Context) {
	t := s.tree
	if b, isBorrow := ctx.Message().(borrow); s.ended && isBorrow {
		t.send(t.sessions, b) // which knows of the end by now
	}
	if s.ended {
		return
	}
	switch message := ctx.Message().(type) {
	case *actor.Started:
		t.announce(task.SessionOpened{ID: s.id, Principal: s.owner})
		return
	case borrow:
		if len(s.line) < maxInLine {
			s.line = append(s.line, message)
		} else {
			t.settle(message.call, &task.End{Reason: task.Overloaded})
		}
	case giveBack:
		s.takeBack(message.record)
	case task.Finished:
		if _, closed := s.ownStep.(op.CloseSession); closed {
			s.end("")
		}
		s.ownStep = nil
	case idleOver:
		s.giveUp(message.cause)
	case stateLost:
		s.end(message.cause)
	case *actor.Stopped:
		s.idle.stop()
		return
	default:
		return
	}
	if !s.ended {
		s.advance(ctx)
	}
}

// advance lends the connection if it is free, and otherwise starts the time that it may stay so.
func (s *session) advance(ctx actor.Context) {
	t := s.tree
	if s.borrower == nil && s.ownStep == nil && len(s.line) > 0 {
		s.borrower, s.line = new(s.line[0]), s.line[1:]
		if s.borrower.closes {
			s.do(op.CloseSession{Session: s.id})
		} else {
			state := task.SessionState{ID: s.id, InTransaction: s.inTransaction}
			t.send(t.tasks, route{s.borrower.call, task.Lent{Session: state, Branch: s.branch}})
		}
	}
	state, flag, limit := "idle", "--session-idle", s.limits.session
	if s.inTransaction {
		state = "transaction"
		if own := s.limits.transaction; own > 0 && (limit == 0 || own < limit) {
			flag, limit = "--transaction-idle", own
		}
	}
	if s.borrower != nil || s.ownStep != nil {
		state = "running"
		s.idle.stop()
	} else if limit > 0 && !s.idle.isSet() {
		s.idle.set(ctx, limit,
			idleOver{fmt.Sprintf("it expired after %s without a call, the limit of %s", limit, flag)})
	}
	s.node.state.Store(state)
}

func (s *session) takeBack(record task.Record) {
	if s.borrower == nil || s.borrower.call != record.ID {
		s.line = slices.DeleteFunc(s.line, func(b borrow) bool { return b.call == record.ID })
		return
	}
	if s.borrower.opens {
		s.branch = record.Branch
	}
	switch {
	case s.borrower.closes: // it has stopped waiting, and the session still closes
		return
	case record.Phase == task.Stuck:
		s.giveUp("its query ignored the interrupt, and still has the connection")
	case s.borrower.opens && record.End.Result == nil:
		s.giveUp("its first call failed")
	case record.End.Reason != "":
		s.inTransaction = false
		s.do(op.AbortTransaction{Session: s.id})
	case record.Session != nil:
		s.inTransaction = record.Session.InTransaction
	}
	s.borrower = nil
}

// do has the engine close the session or abort its transaction, under the session's own id.
func (s *session) do(step op.Operation) {
	s.ownStep = step
	s.tree.toEngine(s.branch, recovery.Submitted{ID: s.id, Request: op.Request{Op: step}})
}

func (s *session) giveUp(cause string) {
	s.do(op.CloseSession{Session: s.id})
	s.end(cause)
}

// end leaves all later calls to the parent. Without a cause the session was closed.
func (s *session) end(cause string) {
	t, last := s.tree, sessionEnded{id: s.id}
	closing := s.borrower != nil && s.borrower.closes
	if !closing {
		last.loss = &task.End{Reason: task.SessionLost, Detail: cause, LostTransaction: s.inTransaction}
	}
	s.ended = true
	s.idle.stop()
	t.send(t.sessions, last)
	t.announce(task.SessionEnded{ID: s.id, Cause: cause})
	if closing {
		t.settle(s.borrower.call, closed(s.id, s.inTransaction))
	}
	for _, b := range s.line {
		t.send(t.sessions, b)
	}
	s.line = nil
}

// The rest is a call's side of its session.

// enterSession gives a session that is to be opened its id.
func enterSession(request *op.Request) {
	if sql, _ := request.Op.(op.SQL); sql.Session == op.NewSession {
		sql.Session, sql.OpensSession = op.NewSessionID(), true
		request.Op = sql
	}
}

func (c *callActor) borrowing() borrow {
	request := c.asked.Request
	return borrow{
		session: request.Session(), call: c.id, opens: request.OpensSession(), closes: request.ClosesSession(),
		principal: c.machine.Record().Principal, access: request.Rights.Access,
	}
}

// giveBackSession frees the call's session once its query has left the
// connection, or is not going to.
func (c *callActor) giveBackSession() {
	id, record := c.asked.Request.Session(), c.machine.Record()
	if id != "" && !c.gaveBack && (record.Phase == task.Done || record.Phase == task.Stuck) {
		c.gaveBack = true
		c.tree.send(c.tree.sessions, toSession{id, giveBack{record}})
	}
}
