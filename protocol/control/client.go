package control

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/wire"
)

// ErrGone says that the daemon hung up before it answered.
var ErrGone = errors.New("the daemon went away before it answered")

// Client calls one daemon.
type Client struct{ *wire.Conn }

// NewClient returns a client on transport. It ignores notifications.
func NewClient(transport io.ReadWriteCloser) Client {
	conn := wire.NewConn(transport, wire.MaxResponse, func(*wire.Conn, wire.Message) {})
	context.AfterFunc(whileConnected(conn), conn.Close) // fails the calls that are waiting
	return Client{conn}
}

// Refusal is an error that the daemon answered with.
type Refusal struct{ Cause *jsonrpc2.Error }

func (r *Refusal) Error() string { return r.Cause.Message }

// Send sends a request, and returns a function that waits for the answer. That function's error is a
// [*Refusal], [ErrGone], or the context's.
func Send[Result any](
	c Client, method string, params any, options ...jsonrpc2.CallOption,
) func(context.Context) (Result, error) {
	waiter, err := c.Dispatch(method, params, options...)
	return func(ctx context.Context) (result Result, _ error) {
		if err == nil {
			err = waiter.Wait(ctx, &result)
		}
		if refusal, ok := errors.AsType[*jsonrpc2.Error](err); ok {
			return result, &Refusal{refusal}
		}
		if errors.Is(err, jsonrpc2.ErrClosed) || errors.Is(err, io.ErrClosedPipe) {
			return result, ErrGone
		}
		return result, err
	}
}

// call sends a request of one of the [methods], and awaits its answer.
func call[Result any](ctx context.Context, c Client, name string, params any) (Result, error) {
	return Send[Result](c, Prefix+name, params)(ctx)
}

// Status describes the daemon.
func (c Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, "status", nil)
}

// Stop starts the daemon's shutdown. It does not wait for the exit.
func (c Client) Stop(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, "stop", nil)
}

// Tree returns the supervision tree.
func (c Client) Tree(ctx context.Context) (Tree, error) { return call[Tree](ctx, c, "tree", nil) }

// Tasks returns a page of running and stored tasks, newest first.
func (c Client) Tasks(ctx context.Context, listing task.Listing) (TaskPage, error) {
	return call[TaskPage](ctx, c, "tasks", listing)
}

// Task returns the task whose id starts with prefix, with its history and result.
func (c Client) Task(ctx context.Context, prefix string) (Task, error) {
	return call[Task](ctx, c, "task", byPrefix{prefix})
}

// Cancel cancels the call or task whose id starts with prefix.
func (c Client) Cancel(ctx context.Context, prefix string) (Cancellation, error) {
	return call[Cancellation](ctx, c, "cancel", byPrefix{prefix})
}

// Ask is [Service.Ask] in the daemon.
func (c Client) Ask(ctx context.Context, name string, params json.RawMessage) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, name, params)
}
