package actors

import (
	"context"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Resolver looks up what requests name. Its methods may block, and may be called concurrently.
type Resolver interface {
	// Resolve is for a call whose request needs that. It may make calls of its own, and stops when ctx ends.
	Resolve(ctx context.Context, request op.Request) task.Resolution
	// FindBranch returns the id of the branch that a caller means by a name.
	FindBranch(name string, caller identity.Principal) (op.ID, error)
	// Branches describes every branch, as a node of the tree.
	Branches() map[op.ID]task.Node
}

// explained is the end of a query, after the resolver has added to its error.
type explained struct{ task.Finished }

// resolve has the call's names looked up, off the actor. Only then does the call ask for a
// slot, so that the calls which the resolver makes for it never wait for the one that it holds.
func (c *callActor) resolve() {
	request := c.asked.Request
	if !request.NeedsResolving() || c.machine.Record().Phase != task.Queued {
		c.step(task.Resolved{Branch: request.Branch})
		return
	}
	t, self, resolver, alive := c.tree, c.ctx.Self(), c.resolver, c.whileAlive()
	last := make(chan task.Record, 1)
	c.lastRecord = last
	go func() {
		resolution := resolver.Resolve(alive, request)
		t.tell(self, resolution)
		if resolution.Done != nil {
			resolution.Done(<-last)
		}
	}()
}

func (c *callActor) resolved(resolution task.Resolution) {
	if resolution.End != nil {
		c.step(task.Settled{End: resolution.End})
		return
	}
	c.asked.Request, c.explain = resolution.Request, resolution.Explain
	c.step(task.Resolved{Branch: resolution.Request.Branch})
}

// finished takes the end of the call's query.
func (c *callActor) finished(end task.Finished) {
	if end.QueryError == nil || c.explain == nil {
		c.step(end)
		return
	}
	t, self, explain := c.tree, c.ctx.Self(), c.explain
	go func() {
		end.QueryError = explain(*end.QueryError)
		t.tell(self, explained{end})
	}()
}

// lent takes the connection of the call's session, whose branch is the call's too.
func (c *callActor) lent(lent task.Lent) {
	request := &c.asked.Request
	if named := request.Branch.Name; !request.OpensSession() && named != "" &&
		!strings.EqualFold(named, lent.Branch.Name) {
		c.step(task.Settled{End: failedEnd(op.SessionRefused,
			"The session was not opened on the branch %.80q. Open a new one there.", named)})
		return
	}
	if !request.OpensSession() {
		request.Branch = lent.Branch
	}
	c.step(lent)
	c.resolve()
}
