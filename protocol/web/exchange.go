package web

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/protocol/wire"
)

// maxBacklog is how many messages may wait for a client before further notifications are dropped.
const maxBacklog = 1024

// message is a JSON-RPC message in parts, since a result is too large to copy.
type message struct {
	parts [][]byte
	// isAnswer marks a response, and err is then its error, if any.
	isAnswer bool
	result   json.RawMessage
	err      error
}

// exchange holds the messages of one HTTP response until its handler writes
// them, so that no sender ever waits for a client.
type exchange struct {
	questions *questions
	// streams is set if the client accepts an event stream, and so can receive notifications.
	streams bool
	wake    chan struct{}
	// gone is set once nobody reads.
	gone atomic.Bool

	mu      sync.Mutex
	waiting []message
	// open counts the requests that are still to be answered or dropped.
	open int
}

func newExchange(requests int, streams bool, questions *questions) *exchange {
	return &exchange{questions: questions, streams: streams, open: requests, wake: make(chan struct{}, 1)}
}

// settle marks one request as ended, and queues its answer if it has one.
func (e *exchange) settle(answer ...message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.waiting = append(e.waiting, answer...)
	e.open--
	e.signal()
}

// push queues a notification or a request. It reports false if the client cannot receive it.
func (e *exchange) push(line []byte) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.streams || e.open <= 0 || len(e.waiting) >= maxBacklog || e.gone.Load() {
		return false
	}
	e.waiting = append(e.waiting, message{parts: [][]byte{line}})
	e.signal()
	return true
}

func (e *exchange) signal() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// take returns the queued messages, and whether they are the last.
func (e *exchange) take() (messages []message, over bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	messages, e.waiting = e.waiting, nil
	return messages, e.open <= 0
}

// awaitEnd discards messages until every request has ended.
func (e *exchange) awaitEnd() {
	for _, over := e.take(); !over; _, over = e.take() {
		<-e.wake
	}
}

func (e *exchange) Notify(method string, params any) { e.push(wire.Request("", method, params)) }

func (e *exchange) Congested() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return !e.streams || len(e.waiting) > maxBacklog/16 || e.gone.Load()
}

func (e *exchange) Ask(ctx context.Context, method string, params any) (json.RawMessage, error) {
	return e.questions.ask(ctx, e, method, params)
}

// responder answers one request of an exchange.
type responder struct {
	*exchange
	id wire.ID
}

func (r responder) Drop() { r.settle() }

func (r responder) Reply(result json.RawMessage, err error) {
	r.settle(message{parts: wire.Response(r.id, result, err), isAnswer: true, result: result, err: err})
}
