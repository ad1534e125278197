package actors

import (
	"fmt"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
)

type (
	join struct {
		peer     *peer
		accepted chan<- bool
	}
	leave struct{ peer *peer }
)

// peer is one connected client.
type peer struct {
	describe func() string
	number   int
	node     *node
}

// Join adds a client to the tree until leave is called. It fails once the
// daemon is shutting down. The tree calls describe for the client's name.
func (h *Herd) Join(describe func() string) (leaveTree func(), ok bool) {
	p, accepted := &peer{describe: describe}, make(chan bool, 1)
	h.send(h.root, join{peer: p, accepted: accepted})
	select {
	case ok = <-accepted:
	case <-h.stopped:
	}
	var left atomic.Bool
	return func() {
		if ok && !left.Swap(true) {
			h.send(h.root, leave{p})
		}
	}, ok
}

// clients is the parent of one actor for each client. A client's calls are not
// its children, because a task outlives the client that started it.
type clients struct {
	herd   *Herd
	joined int
}

func (c *clients) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case join:
		c.joined++
		p := message.peer
		p.number = c.joined
		p.node = c.herd.spawn(ctx, fmt.Sprintf("client/%d", p.number), &client{herd: c.herd, peer: p})
		p.node.state.Store("connected")
		c.herd.peers.Store(p.number, p)
	case leave:
		c.herd.peers.Delete(message.peer.number)
		ctx.Stop(message.peer.node.pid)
	}
}

// client lives as long as one connection.
type client struct {
	herd *Herd
	peer *peer
}

func (c *client) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started:
		c.herd.log.Debug("client joined", "number", c.peer.number)
	case *actor.Stopped:
		c.herd.log.Debug("client left", "number", c.peer.number, "client", c.peer.describe())
	}
}
