// Package mcp serves the Model Context Protocol to one client, over any transport.
//
// It speaks two families of versions. The "legacy" ones start with an initialize request. The "modern"
// one, 2026-07-28, is stateless: each request carries its version and capabilities. Each family has
// its own form of tasks, and clients with neither use the tools get_task and cancel_task.
package mcp

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// Client is what a session needs of the daemon, on behalf of one caller.
type Client interface {
	Principal() identity.Principal
	// SetName records what the caller calls itself.
	SetName(string)

	Submit(context.Context, task.Call) *task.Watch
	// Watch finds a call for as long as it is live.
	Watch(op.ID) (*task.Watch, bool)
	// Decide approves or rejects a waiting write, and waits for the result.
	Decide(context.Context, op.ID, task.Decided) (task.Record, error)
	// FindLost finds out what became of a call whose daemon died while committing it. It may block.
	FindLost(lost task.Record) *task.Watch
	History(task.HistoryFilter) ([]task.Entry, error)

	Keep(op.ID, task.Keep)
	Task(op.ID) (task.Record, error)
	List(task.Listing) (task.Page, error)
	// Await and Cancel return the task once it has ended, or as it stands when
	// the context ends.
	Await(context.Context, op.ID) (task.Record, error)
	Cancel(context.Context, op.ID) (task.Record, error)
}

// Options are one client's settings.
type Options struct {
	Tools *tools.Box
	// Timeout is the default deadline, or zero for MaxTimeout. TimeoutGiven says
	// that the user chose it, so that it holds for tasks too.
	Timeout      time.Duration
	TimeoutGiven bool
	MaxTimeout   time.Duration

	// Brief allows [op.Caps.Brief], and WarnOnce [op.Request.WarnOnce], to the tools that ask for them.
	Brief, WarnOnce bool

	TaskAfter, TaskTTL time.Duration
	// Approval's Limit is set for each call.
	Approval task.Approval
	// NoApprovalForm keeps the host from being asked, so that a write waits for an answer from elsewhere.
	NoApprovalForm bool
	// Forwarded says that the peer is a forwarder, which wants [AtStake].
	Forwarded bool
	// Unordered is set if messages can arrive in another order than they were sent.
	Unordered bool
	Version   string
	Log       *slog.Logger

	// DefaultMaxChars says that the user has not chosen the cap on a result's length.
	DefaultMaxChars bool
}

// Session is the server's side of one client's conversation. Its methods are
// safe for concurrent use.
type Session struct {
	client  Client
	options Options
	// notifier carries the notifications that belong to no open request.
	notifier Notifier

	// ctx is the parent of every request's context.
	ctx  context.Context
	stop context.CancelCauseFunc
	// listening is the context of subscriptions. It ends when a drain begins, so that they do not delay it.
	listening     context.Context
	stopListening context.CancelFunc
	announce      sync.Once
	// handshake is copied into each request as it arrives.
	handshake atomic.Pointer[handshake]

	mu      sync.Mutex
	pending map[string]*request
	early   earlyCancels
	// progressed is closed when a request leaves pending. It is nil unless Drain is waiting.
	progressed chan struct{}
}

// NewSession returns a session that serves whatever Dispatch is given. Notifications
// that belong to no open request go to notifier.
func NewSession(client Client, options Options, notifier Notifier) *Session {
	s := &Session{client: client, options: options, notifier: notifier}
	s.pending, s.early = map[string]*request{}, earlyCancels{}
	s.handshake.Store(&handshake{version: latestLegacy})
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	s.listening, s.stopListening = context.WithCancel(context.Background())
	if s.Name() == "" {
		client.SetName("unnamed")
	}
	return s
}

// Name is what the client calls itself.
func (s *Session) Name() string { return s.client.Principal().Name }

// Dispatch starts serving a message that [wire.Parse] has read. It does not wait for the answer, which
// goes to the responder. A request is registered before Dispatch returns, so a later cancellation
// always finds it. claims are those of the token that came with the message, if any.
func (s *Session) Dispatch(claims tools.Claims, message wire.Message, to Responder) {
	if message.IsRequest() {
		s.dispatch(message.ID.Key(), claims, message, to)
	} else {
		s.notified(message)
	}
}

// dispatch serves a request that is pending under key. It returns nil if it has
// refused it.
func (s *Session) dispatch(key string, claims tools.Claims, message wire.Message, to Responder) *request {
	r := &request{session: s, id: message.ID, key: key, arrived: time.Now()}
	r.tools, r.principal = s.options.Tools.For(s.client.Principal(), claims)
	r.to, r.handshake = to, *s.handshake.Load()
	m, err := r.parse(message)
	if err == nil && m.prepare != nil {
		err = m.prepare(s, r)
	}
	if err == nil {
		err = s.register(r, m)
	}
	if errors.Is(err, errWithdrawn) {
		to.Drop()
		return nil
	} else if err != nil {
		to.Reply(nil, err)
		return nil
	}
	if r.runsQuery() {
		s.submit(r.call) // here, so that calls are admitted in the order of their arrival
	}
	go r.serve(m)
	return r
}

func (s *Session) register(r *request, m method) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending[r.key] != nil {
		return wire.IDInUse
	}
	if s.early.take(r.key) && (r.call != nil || m.waits) { // any other request is quick, and is simply answered
		return errWithdrawn
	}
	s.rename(r.params.Meta.ClientInfo.Name)
	r.principal.Name = s.Name()
	r.ctx, r.stop = context.WithCancelCause(s.ctx)
	if !m.waits && !r.runsQuery() { // a query's actor enforces its deadline
		r.deadline = time.AfterFunc(r.timeout()-r.margin()-time.Since(r.arrived), func() { r.stop(task.Timeout) })
	}
	s.pending[r.key] = r
	return nil
}

// retire sends a request's final message and frees its id under one lock. The client can then reuse
// the id at once, and a drain cannot end before the message is sent.
func (s *Session) retire(r *request, finalMessage func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	finalMessage()
	delete(s.pending, r.key)
	if s.progressed != nil {
		close(s.progressed)
		s.progressed = nil
	}
}

// Drain ends subscriptions, and waits for the other requests to be answered.
// It gives up when ctx ends, or when none has been answered for patience.
func (s *Session) Drain(ctx context.Context, patience time.Duration) (drained bool) {
	s.stopListening()
	for {
		s.mu.Lock()
		if len(s.pending) == 0 {
			s.mu.Unlock()
			return true
		}
		if s.progressed == nil {
			s.progressed = make(chan struct{})
		}
		progressed := s.progressed
		s.mu.Unlock()
		select {
		case <-progressed:
		case <-time.After(patience):
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// Stop stops all current and future requests. Tasks keep running.
func (s *Session) Stop(reason task.Reason) { s.stop(reason) }

// rename takes the name that a client gives itself, if it gives one.
func (s *Session) rename(name string) {
	name = clipName(name)
	if name != "" && name != s.Name() {
		s.client.SetName(name)
	}
}

func clipName(name string) string {
	const limit = 100
	if utf8.RuneCountInString(name) > limit {
		return string([]rune(name)[:limit]) + "…"
	}
	return name
}
