package mcp

import (
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/wire"
)

// Notifier carries notifications to a client. No method may block.
type Notifier interface {
	Notify(method string, params any)
	// Congested reports whether the client is so far behind that news it can do
	// without should be left out.
	Congested() bool
}

// Responder is where one request's notifications go, and then its answer. The
// last call that it gets is one of Reply and Drop.
type Responder interface {
	Notifier
	// Reply answers with err if that is set, and else with result.
	Reply(result json.RawMessage, err error)
	// Drop says that the request will get no answer.
	Drop()
}

// NewSession returns a session that answers on conn whatever Handle is given.
// If backend is a [Client], its principal is that of every request.
func NewSession(conn *wire.Conn, backend Backend, options Options) *Session {
	client, ok := backend.(Client)
	if !ok {
		client = &anonymous{Backend: backend}
	}
	s := Open(client, options, conn)
	s.conn = conn
	return s
}

// Handle takes the next message of the connection that [NewSession] was given.
func (s *Session) Handle(message wire.Message) {
	s.Dispatch(message, &connResponder{conn: s.conn, id: message.ID})
	s.allowBatches()
}

func (s *Session) allowBatches() {
	if s.conn != nil {
		s.conn.AllowBatches(s.handshake.Load().version == batchingVersion)
	}
}

// connResponder answers one request on a connection that carries many.
type connResponder struct {
	conn *wire.Conn
	id   wire.ID

	mu      sync.Mutex
	receipt *wire.Receipt
}

func (c *connResponder) Notify(method string, params any) { c.conn.Notify(method, params) }
func (c *connResponder) Congested() bool                  { return c.conn.Congested() }
func (c *connResponder) Drop()                            { c.conn.Drop(c.id) }

func (c *connResponder) Reply(result json.RawMessage, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.receipt = c.conn.Reply(c.id, result, err)
}

// anonymous is a client of which only the name is known.
type anonymous struct {
	Backend
	name atomic.Value
}

func (a *anonymous) SetName(name string) { a.name.Store(name) }

func (a *anonymous) Principal() task.Principal {
	name, _ := a.name.Load().(string)
	return task.Principal{Name: name}
}
