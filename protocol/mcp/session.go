// Package mcp serves the Model Context Protocol to one client: the era of
// initialize and the stateless one, each with its dialect of tasks.
package mcp

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// Backend runs calls and keeps tasks.
type Backend interface {
	Submit(context.Context, task.Call) *task.Watch
	Keep(task.ID, task.Keep)
	Task(task.ID) (task.Record, error)
	// Await and Cancel return the task once it has ended, or as it stands when
	// the context ends.
	Await(context.Context, task.ID) (task.Record, error)
	Cancel(context.Context, task.ID) (task.Record, error)
	List(task.Listing) (task.Page, error)
}

// Options are one client's settings.
type Options struct {
	Tools *tools.Box
	// Timeout is the default deadline, or zero for MaxTimeout. TimeoutGiven says
	// that the user chose it, so that it holds for tasks too.
	Timeout      time.Duration
	TimeoutGiven bool
	MaxTimeout   time.Duration

	TaskAfter, TaskTTL time.Duration
	// Forwarded says that the peer is a forwarder, which wants [AtStake].
	Forwarded bool
	Version   string
	Log       *slog.Logger
}

// Session is the server's side of one connection.
type Session struct {
	conn    *wire.Conn
	backend Backend
	options Options

	// ctx is the parent of every request's context.
	ctx  context.Context
	stop context.CancelCauseFunc
	// listening ends subscriptions, which must not hold up a drain.
	listening     context.Context
	stopListening context.CancelFunc
	// handshake is touched only by Handle, and copied into each request.
	handshake handshake
	announce  sync.Once

	mu      sync.Mutex
	name    string
	pending map[string]*request
	// progressed, if anyone waits, is closed when a request leaves pending.
	progressed chan struct{}
}

// NewSession returns a session that answers on conn whatever Handle is given.
func NewSession(conn *wire.Conn, backend Backend, options Options) *Session {
	s := &Session{
		conn: conn, backend: backend, options: options,
		handshake: handshake{version: latestLegacy}, name: "unnamed", pending: map[string]*request{},
	}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	s.listening, s.stopListening = context.WithCancel(context.Background())
	return s
}

// Name is what the client calls itself.
func (s *Session) Name() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.name
}

// Handle takes the connection's next message. A request is registered before
// Handle returns, so a cancel that follows it always finds it.
func (s *Session) Handle(message wire.Message) {
	if message.ID == "" {
		s.notified(message)
		return
	}
	r := &request{session: s, id: message.ID, arrived: time.Now(), handshake: s.handshake}
	m, err := r.parse(message)
	if err == nil && m.prepare != nil {
		err = m.prepare(s, r)
	}
	if err == nil {
		err = s.register(r, m)
	}
	if err != nil {
		s.conn.Reply(r.id, nil, err)
		return
	}
	if r.runsQuery() {
		s.submit(r) // here, so that calls are admitted in the order of their arrival
	}
	go r.serve(m)
}

func (s *Session) register(r *request, m method) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending[r.id.Key()] != nil {
		return wire.IDInUse
	}
	if name := r.params.Meta.ClientInfo.Name; name != "" {
		s.name = shorten(name)
	}
	r.client = s.name
	r.ctx, r.cancel = context.WithCancelCause(s.ctx)
	if !m.waits {
		r.deadline = time.AfterFunc(r.timeout()-time.Since(r.arrived), func() { r.cancel(task.Timeout) })
	}
	s.pending[r.id.Key()] = r
	return nil
}

// retire frees a request's id in one step with its last word, so that the id
// can be used again at once and a drain does not end before the word is sent.
func (s *Session) retire(r *request, lastWord func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lastWord()
	delete(s.pending, r.id.Key())
	if s.progressed != nil {
		close(s.progressed)
		s.progressed = nil
	}
}

func (s *Session) notified(message wire.Message) {
	id, ok := CancelledID(message)
	if !ok {
		return
	}
	s.mu.Lock()
	r := s.pending[id.Key()]
	s.mu.Unlock()
	if r != nil {
		r.withdraw()
	}
}

// CancelledID returns the request that a notifications/cancelled withdraws.
func CancelledID(message wire.Message) (wire.ID, bool) {
	var params struct {
		RequestID json.RawMessage `json:"requestId"`
	}
	if message.Method != "notifications/cancelled" || json.Unmarshal(message.Params, &params) != nil {
		return "", false
	}
	return wire.ID(params.RequestID), true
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

// Stop stops every request, now and to come. Tasks go on.
func (s *Session) Stop(reason task.Reason) { s.stop(reason) }

func shorten(name string) string {
	const limit = 100
	if runes := []rune(name); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return name
}
