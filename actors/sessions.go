package actors

import (
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

const (
	// maxSessions and maxSessionsEach bound the open sessions of a daemon, and of one origin.
	maxSessions, maxSessionsEach = 1024, 256
	// maxEndedSessions is of how many sessions the cause of their end is remembered.
	maxEndedSessions = 1024
)

type (
	// borrow asks for a session's connection on behalf of a call.
	borrow struct {
		session, call op.ID
		opens, closes bool
		principal     identity.Principal
		access        identity.Access
	}
	// toSession passes a message to a session's actor, if it still has one.
	toSession struct {
		id      op.ID
		message any
	}
	// sessionEnded is a session's last word. Loss is nil if it was closed.
	sessionEnded struct {
		id   op.ID
		loss *task.End
	}
)

// sessions is the parent of one actor for each session. A session is a handle,
// like a task: it outlives the connection that opened it.
type sessions struct {
	tree   *tree
	limits idleLimits
	roster *roster[op.ID, openSession]
	// known has the open sessions, and those in ended, which is oldest first.
	known map[op.ID]*sessionEntry
	ended []op.ID
	open  map[identity.Principal]int // by origin
}

type sessionEntry struct {
	owner  identity.Principal
	access identity.Access
	// node is nil once the session has ended, and loss then unless it was closed.
	node *node
	loss *task.End
}

func newSessions(t *tree, config Config, shown *roster[op.ID, openSession]) *sessions {
	return &sessions{
		tree: t, limits: idleLimits{config.SessionIdle, config.TransactionIdle}, roster: shown,
		known: map[op.ID]*sessionEntry{}, open: map[identity.Principal]int{},
	}
}

func (s *sessions) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case borrow:
		if message.opens {
			s.openFor(ctx, message)
		} else if end := s.pass(message); end != nil {
			s.tree.settle(message.call, end)
		}
	case toSession:
		if entry := s.known[message.id]; entry != nil && entry.node != nil {
			s.tree.send(entry.node, message.message)
		}
	case sessionEnded:
		s.remove(ctx, message)
	}
}

func (s *sessions) count() int { return len(s.known) - len(s.ended) }

func (s *sessions) openFor(ctx actor.Context, b borrow) {
	t, origin := s.tree, b.principal.Origin()
	if s.count() >= maxSessions || s.open[origin] >= maxSessionsEach {
		t.settle(b.call, failedEnd(op.SessionRefused,
			"Too many sessions are open: the limit is %d for one client and %d in all. Use one that is open, "+
				"or end some with close_session.",
			maxSessionsEach, maxSessions))
		return
	}
	child := &session{tree: t, limits: s.limits, id: b.session, owner: b.principal}
	node := t.spawn(ctx, fmt.Sprint("session/", b.session), child)
	s.known[b.session] = &sessionEntry{owner: b.principal, access: b.access, node: node}
	s.open[origin]++
	s.roster.add(b.session, openSession{node, b.principal, time.Now()})
	child.node = node
	t.send(node, b)
	if s.count() == 1 {
		t.send(t.root, sessionsOpen(true))
	}
}

// pass hands a call to its session, or returns the end that it gets in its place.
func (s *sessions) pass(b borrow) *task.End {
	entry, closing := s.known[b.session], b.closes
	switch {
	case !op.IsSessionID(b.session) || (entry != nil && !b.principal.MayTouch(entry.owner)):
		return failedEnd(op.UnknownSession,
			`The session %.60q is unknown. Pass a sessionId that a result gave, or "new" to open one.`, b.session)
	case entry == nil:
		if closing {
			return closed(b.session, false)
		}
		return &task.End{
			Reason: task.SessionLost, Detail: "it is unknown to this daemon: it ended with an earlier one, or long ago",
		}
	case entry.node != nil && b.access != entry.access && !closing:
		return failedEnd(op.SessionRefused,
			"The session was opened by a client with other rights to write than this one. Open a new one.")
	case entry.node != nil:
		s.tree.send(entry.node, b)
		return nil
	case entry.loss == nil:
		return failedEnd(op.UnknownSession, `The session %s has been closed. Pass "new" to open another.`, b.session)
	case closing:
		rolledBack := entry.loss.LostTransaction
		entry.loss = nil
		return closed(b.session, rolledBack)
	}
	return entry.loss
}

func (s *sessions) remove(ctx actor.Context, end sessionEnded) {
	t, entry := s.tree, s.known[end.id]
	ctx.Poison(entry.node.pid) // after the calls that are on their way to it, which it sends back
	entry.node, entry.loss = nil, end.loss
	s.roster.remove(end.id)
	origin := entry.owner.Origin()
	s.open[origin]--
	if s.open[origin] == 0 {
		delete(s.open, origin)
	}
	s.ended = append(s.ended, end.id)
	if len(s.ended) > maxEndedSessions {
		delete(s.known, s.ended[0])
		s.ended = s.ended[1:]
	}
	if s.count() == 0 {
		t.send(t.root, sessionsOpen(false))
	}
}

// settle ends a call that is waiting for its session.
func (t *tree) settle(call op.ID, end *task.End) {
	t.send(t.tasks, route{call, task.Settled{End: end}})
}

func failedEnd(kind, format string, args ...any) *task.End {
	return &task.End{QueryError: op.Errorf(kind, format, args...)}
}

func closed(id op.ID, rolledBack bool) *task.End {
	return &task.End{Result: fmt.Appendf(nil, `{"success":true,"sessionId":%q,"rolledBack":%t}`, id, rolledBack)}
}

// openSession is what can be seen of a session from outside its actor.
type openSession struct {
	node   *node
	owner  identity.Principal
	opened time.Time
}
