package mcp

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/duckherd/duckherd/protocol/wire"
)

// Notifier carries notifications and questions to a client. Only Ask may block.
type Notifier interface {
	Notify(method string, params any)
	// Congested reports whether the client is so far behind that optional notifications should be skipped.
	Congested() bool
	// Ask puts a request to the client, and returns its result. If ctx ends first, it withdraws the request.
	Ask(ctx context.Context, method string, params any) (json.RawMessage, error)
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

// Stream is a session on a connection that carries all its messages, such as a socket.
type Stream struct {
	*Session
	conn *wire.Conn
}

// NewStream returns a stream that answers on conn whatever Handle is given.
func NewStream(conn *wire.Conn, client Client, options Options) *Stream {
	return &Stream{NewSession(client, options, &connResponder{Conn: conn}), conn}
}

// Handle takes the connection's next message.
func (s *Stream) Handle(message wire.Message) {
	s.Dispatch(nil, message, &connResponder{Conn: s.conn, id: message.ID})
	s.conn.AllowBatches(s.HasBatches())
}

// connResponder answers one request on a connection that carries many.
type connResponder struct {
	*wire.Conn
	id wire.ID

	mu      sync.Mutex
	receipt *wire.Receipt
}

func (c *connResponder) Drop() { c.Conn.Drop(c.id) }

func (c *connResponder) Reply(result json.RawMessage, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.receipt = c.Conn.Reply(c.id, result, err)
}
