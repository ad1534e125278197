package actors

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Client is the handle of one connected client. Its methods are safe for
// concurrent use, and do not block.
type Client struct {
	herd *Herd
	// identity is the principal but for its name, which a client gives late.
	identity identity.Principal
	name     atomic.Pointer[string]
	joined   time.Time
	left     atomic.Bool

	// Set by the clients actor before Connect returns. A client that came too late has no node.
	number int
	node   *node
}

// Connect adds a client to the tree until it leaves, and gives it an ID if the
// principal has none. Once the daemon is shutting down, joined is false: such a
// client can still ask about tasks, but its calls are refused.
func (h *Herd) Connect(principal identity.Principal) (client *Client, joined bool) {
	principal.ID = cmp.Or(principal.ID, string(op.NewID()))
	client = &Client{herd: h, identity: principal, joined: time.Now()}
	client.SetName(principal.Name)
	accepted := make(chan bool, 1)
	h.send(h.root, join{client: client, accepted: accepted})
	select {
	case joined = <-accepted:
	case <-h.Stopped():
	}
	if !joined {
		late := &Client{herd: h, identity: principal}
		late.SetName(principal.Name)
		return late, false
	}
	return client, true
}

// Principal returns who the client is.
func (c *Client) Principal() identity.Principal {
	principal := c.identity
	principal.Name = *c.name.Load()
	return principal
}

// SetName changes the name that the tree shows, and that later calls carry.
func (c *Client) SetName(name string) { c.name.Store(&name) }

// Submit is [Herd.Submit] for a call that is the client's until it ends or
// becomes a stored task.
func (c *Client) Submit(ctx context.Context, request task.Call) *task.Watch {
	policy := request.Principal.Policy // which may differ from one call to the next
	request.Principal = c.Principal()
	request.Principal.Policy = policy
	ctx, stop := context.WithCancelCause(ctx)
	opened := newCall(ctx, c.herd.forCalls, request)
	opened.owner, opened.joined = c.node, c.joined

	// The client's actor is told on the side, so the call does not wait for it.
	c.tell(callOpened{opened.id, stop})
	if c.left.Load() { // that message may have come too late
		stop(task.Cancelled)
	}
	return c.herd.submit(opened)
}

// StopCalls stops every call that the client has open. It may make more.
func (c *Client) StopCalls(reason task.Reason) { c.tell(stopCalls{reason}) }

// Leave cancels the client's open calls, and takes it out of the tree. Its
// stored tasks go on.
func (c *Client) Leave() {
	if !c.left.Swap(true) {
		c.tell(leave{c})
	}
}

func (c *Client) tell(message any) {
	if c.node != nil {
		c.herd.send(c.node, message)
	}
}
