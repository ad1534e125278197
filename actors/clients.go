package actors

import (
	"context"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/internal/recovery"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

type (
	// join and leave pass through the root, which counts the clients.
	join struct {
		client   *Client
		accepted chan<- bool
	}
	leave struct{ client *Client }
)

// clients is the parent of one actor for each client.
type clients struct {
	tree   *tree
	roster *roster[int, *Client]
	joined int
}

func (c *clients) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case join:
		c.joined++
		handle := message.client
		handle.number = c.joined
		handle.node = c.tree.spawn(ctx, fmt.Sprintf("client/%d", handle.number),
			&client{tree: c.tree, handle: handle, open: map[op.ID]context.CancelCauseFunc{}})
		handle.node.state.Store("connected")
		c.roster.add(handle.number, handle)
		message.accepted <- true
	case leave:
		c.roster.remove(message.client.number)
		ctx.Stop(message.client.node.pid)
	}
}

type (
	// callOpened hands a client's actor the means to stop a new call.
	callOpened struct {
		id   op.ID
		stop context.CancelCauseFunc
	}
	// callClosed says that a call has ended, or has become a stored task.
	callClosed struct{ id op.ID }
	stopCalls  struct{ reason task.Reason }
)

// client lives as long as one connection, and owns its open calls. Their actors
// are not its children, because a task outlives the client that started it.
type client struct {
	tree   *tree
	handle *Client
	open   map[op.ID]context.CancelCauseFunc
}

func (c *client) Receive(ctx actor.Context) {
	t := c.tree
	switch message := ctx.Message().(type) {
	case *actor.Started:
		t.announce(task.ClientJoined{Number: c.handle.number, Principal: c.handle.Principal()})
	case callOpened:
		c.open[message.id] = message.stop
	case callClosed:
		if stop := c.open[message.id]; stop != nil {
			stop(nil) // the call no longer listens, and this frees its context
			delete(c.open, message.id)
		}
	case stopCalls:
		c.stopCalls(message.reason)
	case leave:
		c.stopCalls(task.Cancelled)
		t.toEngines(recovery.ClientLeft{ID: c.handle.identity.ID})
		t.send(t.root, message)
	case *actor.Stopped:
		t.announce(task.ClientLeft{Number: c.handle.number, Principal: c.handle.Principal()})
	}
}

func (c *client) stopCalls(reason task.Reason) {
	for _, stop := range c.open {
		stop(reason)
	}
	clear(c.open)
}
