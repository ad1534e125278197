package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/protocol/wire"
)

// maxMissed is how many notifications are kept for a session that is not listening.
const maxMissed = 16

var errUnreachable = errors.New("the client has no stream open on which to ask it")

// outbox holds a session's messages that belong to no open request. They go to the stream that the
// client last opened with GET.
type outbox struct {
	questions *questions
	// discards is set for a stateless caller, which can never open such a stream.
	discards bool

	mu     sync.Mutex
	stream *exchange
	missed [][]byte
	closed bool
}

// attach returns a new stream, and ends the one before.
func (n *outbox) attach() *exchange {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.stream != nil {
		n.stream.settle()
	}
	n.stream = newExchange(1, true, n.questions)
	for _, line := range n.missed {
		n.stream.push(line)
	}
	n.missed = nil
	if n.closed {
		n.stream.settle()
	}
	return n.stream
}

func (n *outbox) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	if n.stream != nil {
		n.stream.settle()
	}
}

func (n *outbox) Notify(method string, params any) {
	if n.discards {
		return
	}
	line := wire.Request("", method, params)
	n.mu.Lock()
	defer n.mu.Unlock()
	if (n.stream == nil || !n.stream.push(line)) &&
		!slices.ContainsFunc(n.missed, func(old []byte) bool { return bytes.Equal(old, line) }) {
		n.missed = append(n.missed[max(len(n.missed)-maxMissed+1, 0):], line)
	}
}

func (n *outbox) current() *exchange {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.stream
}

func (n *outbox) Congested() bool {
	stream := n.current()
	return stream == nil || stream.Congested()
}

func (n *outbox) Ask(ctx context.Context, method string, params any) (json.RawMessage, error) {
	stream := n.current()
	if stream == nil {
		return nil, errUnreachable
	}
	return stream.Ask(ctx, method, params)
}

// questions matches a client's responses, which arrive as separate POSTs, to the server's open requests.
type questions struct {
	open sync.Map // the id's key → chan wire.Message
}

func (q *questions) ask(ctx context.Context, on *exchange, method string, params any) (json.RawMessage, error) {
	id, answered := wire.ID(wire.Marshal(op.NewID())), make(chan wire.Message, 1)
	q.open.Store(id.Key(), answered)
	defer q.open.Delete(id.Key())
	if !on.push(wire.Request(id, method, params)) {
		return nil, errUnreachable
	}
	select {
	case <-ctx.Done():
		on.Notify("notifications/cancelled", map[string]json.RawMessage{"requestId": []byte(id)})
		return nil, ctx.Err()
	case response := <-answered:
		if response.Error != nil {
			return nil, fmt.Errorf("the client answered with the error %s", response.Error)
		}
		return response.Result, nil
	}
}

func (q *questions) answer(response wire.Message) {
	if answered, open := q.open.LoadAndDelete(response.ID.Key()); open {
		answered.(chan wire.Message) <- response
	}
}
