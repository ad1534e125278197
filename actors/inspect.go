package actors

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/internal/conceal"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// liveCall is what can be seen of a call from outside its actor. Everything in
// this file reads such snapshots, and so answers even when an actor is wedged.
type liveCall struct {
	node  *node
	watch *task.Watch
}

func (h *Herd) stored(id op.ID) (task.Record, error) {
	record, err := h.config.Journal.Get(id)
	return conceal.FromJournal(record).BesideScratch(h.config.ScratchID), err
}

// Task returns a live call or a stored task, or [task.ErrNotFound].
func (h *Herd) Task(id op.ID) (task.Record, error) {
	if live, ok := h.calls.get(id); ok {
		return live.watch.Record(), nil
	}
	return h.stored(id)
}

// Await returns a task once it has ended, or as it stands when ctx ends.
func (h *Herd) Await(ctx context.Context, id op.ID) (task.Record, error) {
	live, ok := h.calls.get(id)
	if !ok {
		return h.stored(id)
	}
	return await(ctx, live.watch), nil
}

func await(ctx context.Context, watch *task.Watch) task.Record {
	select {
	case <-watch.Ended():
	case <-ctx.Done():
	}
	return watch.Record()
}

// Cancel has the supervisor stop a call or task, and returns what became of
// it, which is not "cancelled" if it ended or was granted its commit first.
func (h *Herd) Cancel(ctx context.Context, id op.ID) (task.Record, error) {
	live, ok := h.calls.get(id)
	if !ok {
		return h.stored(id)
	}
	h.send(h.tasks, route{id, task.Cancel{Reason: task.Cancelled}})
	return await(ctx, live.watch), nil
}

// List returns a page of stored tasks, with the latest news of those still live.
func (h *Herd) List(listing task.Listing) (task.Page, error) {
	page, err := h.config.Journal.List(listing)
	for i, record := range page.Records {
		if live, ok := h.calls.get(record.ID); ok {
			page.Records[i] = live.watch.Record().Shown()
		} else {
			page.Records[i] = conceal.FromJournal(record).BesideScratch(h.config.ScratchID)
		}
	}
	return page, err
}

// Resolve returns the one live call or stored task whose id starts with prefix.
func (h *Herd) Resolve(prefix string) (op.ID, error) {
	const shown = 5
	ids, err := h.config.Journal.WithPrefix(prefix, shown)
	for _, record := range h.Live() {
		if strings.HasPrefix(string(record.ID), prefix) && !slices.Contains(ids, record.ID) {
			ids = append(ids, record.ID)
		}
	}
	switch {
	case len(ids) == 1:
		return ids[0], nil
	case len(ids) > 1:
		return "", fmt.Errorf("%q is ambiguous: more than one task starts with it, among them %s",
			prefix, ids[:min(len(ids), shown)])
	case err != nil:
		return "", err
	}
	return "", task.ErrNotFound
}

// Live returns the calls that have an actor, oldest first.
func (h *Herd) Live() []task.Record {
	var records []task.Record
	for _, live := range h.calls.all() {
		records = append(records, live.watch.Record())
	}
	slices.SortFunc(records, func(a, b task.Record) int { return a.Created.Compare(b.Created) })
	return records
}

// Clients counts the clients that are connected.
func (h *Herd) Clients() int { return len(h.clientList()) }

func (h *Herd) clientList() []*Client {
	clients := h.connected.all()
	slices.SortFunc(clients, func(a, b *Client) int { return a.number - b.number })
	return clients
}

// Tree returns the supervision tree as it stands.
func (h *Herd) Tree() task.Node {
	engine := h.engineView.describe(h.engine)
	var calls, peers []task.Node
	for _, record := range h.Live() {
		if live, ok := h.calls.get(record.ID); ok {
			node := live.node.describe().OwnedBy(record.Principal)
			node.State = string(record.Phase)
			if record.Question != nil {
				node.State = string(task.AwaitingApproval) // also for one that waits at the gate
			}
			node.CallNode = &task.CallNode{
				ID: record.ID, Client: record.Client, Tool: record.Tool, Branch: record.Branch.Name,
				SQL:      record.Shown().SQL,
				Progress: record.Progress, RemoteID: record.RemoteID,
				ElapsedMS: time.Since(record.Created).Milliseconds(), DeadlineMS: record.Deadline().Milliseconds(),
			}
			calls = append(calls, node)
		}
	}
	for _, c := range h.clientList() {
		node := c.node.describe().OwnedBy(c.Principal())
		node.Peer = c.Principal().Name
		peers = append(peers, node)
	}
	root := h.root.describe(h.journal.describe(), engine, h.tasks.describe(calls...), h.clients.describe(peers...))
	if sessions := h.sessionNodes(); sessions != nil {
		root.Children = append(root.Children, h.sessions.describe(sessions...))
	}
	if branches := h.branchNodes(); branches != nil {
		root.Children = append(root.Children, h.branches.describe(branches...))
	}
	return root
}

// sessionNodes describes the open sessions, oldest first.
func (h *Herd) sessionNodes() (nodes []task.Node) {
	all := h.openSessions.all()
	slices.SortFunc(all, func(a, b openSession) int { return a.opened.Compare(b.opened) })
	for _, open := range all {
		node := open.node.describe().OwnedBy(open.owner)
		node.Peer = open.owner.Name
		nodes = append(nodes, node)
	}
	return nodes
}
