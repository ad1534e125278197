package forward

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/wire"
)

// confirmWait is how long a daemon has to confirm that it has seen a cancel.
const confirmWait = time.Second

// Client calls tools for a command, one at a time. Like a [Forwarder], it survives the death of a daemon.
type Client struct {
	name      string
	forwarder *Forwarder
	calls     int

	mu      sync.Mutex
	current *call
}

// call is the tool call under way.
type call struct {
	id, pingID wire.ID
	progress   func(Progress)
	answered   chan wire.Message
	pinged     chan struct{}
}

// Progress is how far a call has come. Total is zero if DuckDB has no estimate.
type Progress struct {
	Progress, Total float64
	Message         string
}

// ToolResult is the result of a tools/call.
type ToolResult struct {
	Content           [1]struct{ Text string }
	StructuredContent json.RawMessage
}

// Cancelled is the error of a call whose context ended before its answer came.
type Cancelled struct{ op.Effects }

func (c *Cancelled) Error() string { return "cancelled. " + c.String() }

// Connect joins the daemon as the client of that name. Notices are ignored: if the database does not
// open, a call's answer says so.
func Connect(ctx context.Context, name string, join Join) (*Client, error) {
	c := &Client{name: name}
	c.forwarder = &Forwarder{join: join, notice: func(control.Notice) {}, write: c.receive}
	return c, c.forwarder.connect(ctx)
}

// Close hangs up.
func (c *Client) Close() { _ = c.forwarder.link.Load().conn.Close() }

// Call calls a tool, and reports its progress until it returns. When ctx ends it cancels the call,
// unless the answer is already on its way. The error is a [*Cancelled] or a [*control.Refusal].
func (c *Client) Call(ctx context.Context, tool string, arguments any, progress func(Progress)) (ToolResult, error) {
	current := c.begin(progress)
	defer c.setCurrent(nil)
	meta := map[string]any{
		"progressToken":                      json.RawMessage(current.id),
		"io.modelcontextprotocol/clientInfo": map[string]string{"name": c.name},
	}
	line := wire.Request(current.id, "tools/call", map[string]any{"name": tool, "arguments": arguments, "_meta": meta})

	sent := make(chan struct{})
	go func() { // sending blocks if the daemon is frozen and the socket is full
		defer close(sent)
		c.forwarder.send(line, true, true)
	}()
	select {
	case answer := <-current.answered:
		return resultOf(answer)
	case <-ctx.Done():
		return c.cancel(current, sent)
	}
}

func (c *Client) begin(progress func(Progress)) *call {
	id := "query"
	c.calls++
	if c.calls > 1 {
		id = fmt.Sprint(id, c.calls)
	}
	current := &call{
		id: wire.ID(wire.Marshal(id)), pingID: wire.ID(wire.Marshal(id + "/ping")), progress: progress,
		answered: make(chan wire.Message, 1), pinged: make(chan struct{}, 1),
	}
	c.setCurrent(current)
	return current
}

func (c *Client) setCurrent(current *call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = current
}

// cancel sends a cancellation and then a ping. Once the ping is answered, we have either the call's
// answer, or notice of any commit that it was allowed to make.
func (c *Client) cancel(current *call, sent <-chan struct{}) (ToolResult, error) {
	f := c.forwarder
	go func() {
		<-sent
		f.inject(f.link.Load(),
			wire.Request("", "notifications/cancelled", map[string]json.RawMessage{"requestId": []byte(current.id)}),
			wire.Request(current.pingID, "ping", nil))
	}()
	for {
		select {
		case answer := <-current.answered:
			return resultOf(answer)
		case <-current.pinged:
			if r := f.link.Load().forget(current.id); r != nil {
				return c.lateAnswer(r)
			}
		case <-time.After(confirmWait):
			f.link.Load().conn.abandon() // the forwarder then answers for the frozen daemon
		}
	}
}

// lateAnswer returns the result of a cancelled call if it committed anyway, and otherwise a [*Cancelled].
func (c *Client) lateAnswer(r *request) (ToolResult, error) {
	cancelled := &Cancelled{r.atStake.Effects}
	line := c.forwarder.recoverAnswer(r)
	if line == nil {
		return ToolResult{}, cancelled
	}
	answers, _ := wire.Parse(line)
	if answers[0].Error == nil {
		return resultOf(answers[0])
	}
	_ = json.Unmarshal([]byte(gjson.GetBytes(answers[0].Error, "data").Raw), &cancelled.Effects) // or it stays unknown
	return ToolResult{}, cancelled
}

// receive takes a line from the forwarder.
func (c *Client) receive(line []byte, _ bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if line == nil || c.current == nil {
		return nil
	}
	messages, _ := wire.Parse(line)
	var update Progress
	switch m, current := messages[0], c.current; {
	case m.ID == current.id:
		current.answered <- m
		c.current = nil
	case m.ID == current.pingID:
		current.pinged <- struct{}{}
	case m.Method == "notifications/progress" && json.Unmarshal(m.Params, &update) == nil &&
		wire.ID(gjson.GetBytes(m.Params, "progressToken").Raw) == current.id:
		current.progress(update)
	}
	return nil
}

func resultOf(answer wire.Message) (result ToolResult, err error) {
	if answer.Error == nil {
		err = json.Unmarshal(answer.Result, &result)
		return result, err
	}
	refusal := &control.Refusal{Cause: new(jsonrpc2.Error)}
	if err := json.Unmarshal(answer.Error, refusal.Cause); err != nil {
		return result, err
	}
	return result, refusal
}
