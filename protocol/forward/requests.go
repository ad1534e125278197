package forward

import (
	"bufio"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/wire"
)

// request is a request that the daemon has yet to answer.
type request struct {
	wire.Message
	arrived time.Time
	inBatch bool
	// atStake holds the outcome to report if the daemon dies now.
	atStake mcp.AtStake
	// recovered is the answer from the next daemon, if the first died while committing.
	recovered []byte
	// line is kept if it may be sent again.
	line []byte
}

func requestsIn(messages []wire.Message, isBatch bool) []*request {
	var requests []*request
	now := time.Now()
	for _, m := range messages {
		if m.IsRequest() {
			requests = append(requests, &request{
				Message: m, arrived: now, inBatch: isBatch, atStake: mcp.AtStake{Effects: op.NothingWritten},
			})
		}
	}
	return requests
}

// link is the connection to one daemon.
type link struct {
	conn *watchdog
	out  *bufio.Writer
	// finishing is set once the last line has been sent.
	finishing atomic.Bool

	mu sync.Mutex
	// open is nil once the daemon has gone.
	open map[string]*request
}

func newLink(conn system.Conn, ping func(*link)) *link {
	l := &link{out: bufio.NewWriter(conn), open: map[string]*request{}}
	l.conn = &watchdog{Conn: conn, waiting: l.waiting, ping: func() { ping(l) }}
	return l
}

// write queues a line. Its caller holds the forwarder's sending lock.
func (l *link) write(line []byte) {
	_, _ = l.out.Write(line) // relay notices a dead daemon
	_ = l.out.WriteByte('\n')
}

// waiting reports whether the daemon owes an answer. It is false once the input has ended, because no
// ping can be sent then.
func (l *link) waiting() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.open) > 0 && !l.finishing.Load()
}

func (l *link) isOpen(id wire.ID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.open[id.Key()] != nil
}

// expect records the requests that a line opens or cancels. It reports false if the daemon has gone.
func (l *link) expect(messages []wire.Message, requests []*request) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil {
		return false
	}
	for _, r := range requests {
		if l.open[r.ID.Key()] == nil {
			l.open[r.ID.Key()] = r
		}
	}
	for _, m := range messages {
		if id, ok := mcp.CancelledID(m); ok {
			delete(l.open, id.Key())
		}
	}
	return true
}

func (l *link) answered(line []byte) {
	answers := []json.RawMessage{line}
	if line[0] == '[' {
		answers = nil
		_ = json.Unmarshal(line, &answers) // the daemon wrote it
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, answer := range answers {
		delete(l.open, wire.ResponseID(answer).Key())
	}
}

func (l *link) noteAtStake(stake mcp.AtStake) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.open[stake.Request.Key()]; r != nil {
		r.atStake = stake
	}
}

// forget takes an open request off the list, and returns it or nil.
func (l *link) forget(id wire.ID) *request {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.open[id.Key()]
	delete(l.open, id.Key())
	return r
}

// close returns the requests that the daemon will never answer, oldest first.
func (l *link) close() []*request {
	l.mu.Lock()
	defer l.mu.Unlock()
	open := l.open
	l.open = nil
	if !l.conn.KeptInput() { // the notice of a commit may have been discarded
		for _, r := range open {
			if !mcp.Repeatable(r.Message) {
				r.atStake.Outcome = op.Unknown
			}
		}
	}
	return slices.SortedFunc(maps.Values(open), func(a, b *request) int { return a.arrived.Compare(b.arrived) })
}
