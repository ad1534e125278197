package actors

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/internal/recovery"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// branchIdle is how long the engine of a branch outlasts its last call, unless the main one's time is shorter.
const branchIdle = 3 * time.Second

type (
	// toBranch passes a message to the actor of a branch's engine.
	toBranch struct {
		branch  op.Target
		message any
	}
	// dropBranch ends a branch's engine for good, and then closes stopped.
	dropBranch struct {
		id      op.ID
		stopped chan struct{}
	}
)

// branchEngine is the actor of a branch's engine, and what it shows of itself.
type branchEngine struct {
	node *node
	view *engineView
}

// branches is the parent of one engine actor for each branch that has been used.
// Each has a process of its own, so whatever happens on a branch costs no other a query.
type branches struct {
	tree    *tree
	config  Config
	engines map[op.ID]*node
	roster  *roster[op.ID, branchEngine]
	// dropping has, for each branch that is being dropped, what to close once its engine has gone.
	dropping map[op.ID][]chan struct{}
	stopping bool
}

func (b *branches) Receive(ctx actor.Context) {
	t := b.tree
	switch message := ctx.Message().(type) {
	case toBranch:
		if _, isQuery := message.message.(submitted); isQuery && b.engines[message.branch.ID] == nil {
			b.spawn(ctx, message.branch)
		}
		if engine := b.engines[message.branch.ID]; engine != nil {
			t.send(engine, message.message)
		}
	case recovery.Event:
		for _, engine := range b.engines {
			t.send(engine, message)
		}
		if _, stops := message.(recovery.Stop); stops {
			b.stopping = true
			b.reportIfStopped()
		}
	case dropBranch:
		b.drop(message)
	case engineStopped:
		b.remove(ctx, message.branch)
	}
}

func (b *branches) spawn(ctx actor.Context, branch op.Target) {
	config := b.config
	config.ReadWrite, config.InitWrites = true, false
	config.ReleaseAfter = min(cmp.Or(config.ReleaseAfter, branchIdle), branchIdle)
	config.StartEngine = func(_ bool, report func(task.EngineReport)) (Engine, error) {
		return b.config.StartBranchEngine(branch.ID, report)
	}
	child := newEngine(b.tree, config, newEngineView())
	child.branch = branch
	node := b.tree.spawn(ctx, "branch/"+branch.Name, child)
	child.node, b.engines[branch.ID] = node, node
	b.roster.add(branch.ID, branchEngine{node, child.view})
}

func (b *branches) drop(message dropBranch) {
	engine := b.engines[message.id]
	if engine == nil {
		close(message.stopped)
		return
	}
	b.dropping[message.id] = append(b.dropping[message.id], message.stopped)
	b.tree.send(engine, recovery.Abort{Cause: "its branch was dropped"})
	b.tree.send(engine, recovery.Stop{})
}

func (b *branches) remove(ctx actor.Context, id op.ID) {
	if b.engines[id] == nil {
		return
	}
	ctx.Poison(b.engines[id].pid)
	for _, stopped := range b.dropping[id] {
		close(stopped)
	}
	delete(b.engines, id)
	delete(b.dropping, id)
	b.roster.remove(id)
	b.reportIfStopped()
}

func (b *branches) reportIfStopped() {
	if b.stopping && len(b.engines) == 0 {
		b.stopping = false
		b.tree.send(b.tree.root, engineStopped{})
	}
}

// StopBranch cancels the calls on a branch that has been dropped, and returns once its engine has gone.
func (h *Herd) StopBranch(id op.ID) {
	for _, live := range h.calls.all() {
		if record := live.watch.Record(); record.Branch.ID == id {
			h.send(h.tasks, route{record.ID, task.Cancel{Reason: task.Cancelled}})
			<-live.watch.Ended()
		}
	}
	stopped := make(chan struct{})
	h.send(h.branches, dropBranch{id, stopped})
	select {
	case <-stopped:
	case <-h.Stopped():
	}
}

// branchNodes describes every branch, by its name. One that has had no call in this daemon has no actor.
func (h *Herd) branchNodes() (nodes []task.Node) {
	for id, node := range h.config.Resolver.Branches() {
		if engine, ok := h.branchEngines.get(id); ok {
			described := engine.view.describe(engine.node)
			described.Name = node.Name
			node = described.OwnedBy(*node.Owner)
		}
		nodes = append(nodes, node)
	}
	slices.SortFunc(nodes, func(a, b task.Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes
}
