package web

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/auth"
	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/serve"
)

const (
	// idleLimit is how long a caller is kept with no request open.
	idleLimit = 30 * time.Minute
	// maxCallers bounds the callers of one user. Past it, an idle one makes room.
	maxCallers = 2048
)

// caller is one client in the supervision tree. For a client that sent initialize, it is an MCP
// session. A user's stateless requests share one caller per client name, so that each call need not
// start a client actor.
type caller struct {
	*mcp.Session
	client serve.Client
	key    callerKey
	outbox outbox
	// questions holds the server's open requests to this caller, on all its streams.
	questions questions
	unwatch   func() bool

	// Guarded by callers.mu.
	open     int
	lastUsed time.Time
	// worked is false for a session that was opened and never used. Those are evicted first.
	worked bool
}

// callerKey has either a session id or a client name. It includes the role, so that a user whose role
// has changed cannot keep a session with the old role's tools.
type callerKey struct {
	role          identity.Role
	session, name string
	token         context.Context
	// isProgram is set for REST and the console, whose answers no model reads.
	isProgram bool
}

// callers holds all callers, grouped by user, so that one user's session id is useless to another.
type callers struct {
	config Config

	mu        sync.Mutex
	byAccount map[string]map[callerKey]*caller
	closed    bool
}

func newCallers(config Config) *callers {
	cs := &callers{config: config, byAccount: map[string]map[callerKey]*caller{}}
	go func() {
		for tick := time.Tick(time.Minute); ; {
			select {
			case <-tick:
				cs.endAll(task.Cancelled, func(c *caller) bool {
					return c.open == 0 && time.Since(c.lastUsed) > idleLimit
				})
			case <-config.Daemon.Stopped():
				return
			}
		}
	}()
	return cs
}

func keyOf(who auth.Identity, session, name string) callerKey {
	return callerKey{role: who.Principal.Role, session: session, name: name, token: who.Unrevoked}
}

// session returns the user's MCP session of that id. Like start and enter,
// it keeps the caller from expiring until release.
func (cs *callers) session(who auth.Identity, id string) (*caller, error) {
	if id == "" {
		return nil, refusalf(http.StatusBadRequest,
			"the header Mcp-Session-Id is missing: send initialize first, or use protocol version 2026-07-28")
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.byAccount[who.Principal.Account()][keyOf(who, id, "")]
	if c == nil {
		return nil, refusalf(http.StatusNotFound, "no such session: it has ended or expired. Send initialize again")
	}
	c.open++
	return c, nil
}

// start opens a new MCP session.
func (cs *callers) start(who auth.Identity) (*caller, error) {
	return cs.enter(who, keyOf(who, string(op.NewID()), ""))
}

// enter returns the caller of a key, and connects it if it is new.
func (cs *callers) enter(who auth.Identity, key callerKey) (*caller, error) {
	account := who.Principal.Account()
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.byAccount[account][key]
	if c == nil {
		if !cs.makeRoom(account) {
			return nil, refusalf(http.StatusTooManyRequests, "this user has %d sessions, all in use: end some",
				maxCallers)
		}
		if c = cs.connect(who, key); c == nil {
			stop := mcp.Stopped(task.ServerShutdown, time.Now(), 0, op.NothingWritten)
			return nil, &refusal{error: stop, status: http.StatusServiceUnavailable}
		}
		if cs.byAccount[account] == nil {
			cs.byAccount[account] = map[callerKey]*caller{}
		}
		cs.byAccount[account][key] = c
	}
	c.open++
	return c, nil
}

// connect returns nil once the daemon is shutting down.
func (cs *callers) connect(who auth.Identity, key callerKey) *caller {
	if cs.closed {
		return nil
	}
	principal := who.Principal
	principal.Name = key.name
	client, ok := cs.config.Daemon.Connect(principal)
	if !ok {
		return nil
	}
	c := &caller{client: client, key: key}
	c.outbox.questions, c.outbox.discards = &c.questions, key.session == ""
	options := cs.config.Options[key.role]
	options.Unordered, options.Brief = true, options.Brief && !key.isProgram
	options.WarnOnce = key.session != "" // stateless requests may belong to any number of conversations
	c.Session = mcp.NewSession(client, options, &c.outbox)
	c.unwatch = context.AfterFunc(who.Unrevoked, func() { cs.end(c) })
	return c
}

// makeRoom ends one idle caller if the user is at the limit. It prefers one that was never used, and
// then the least recently used.
func (cs *callers) makeRoom(account string) (ok bool) {
	if len(cs.byAccount[account]) < maxCallers {
		return true
	}
	var least *caller
	for _, c := range cs.byAccount[account] {
		if c.open == 0 && (least == nil || (least.worked && !c.worked) ||
			(least.worked == c.worked && c.lastUsed.Before(least.lastUsed))) {
			least = c
		}
	}
	if least != nil {
		cs.remove(least, task.Cancelled)
	}
	return least != nil
}

func (cs *callers) release(c *caller, worked bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c.open--
	c.lastUsed, c.worked = time.Now(), c.worked || worked
}

// end stops a caller's open requests, which are still answered. Its tasks go on.
func (cs *callers) end(c *caller) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.remove(c, task.Cancelled)
}

func (cs *callers) close() {
	cs.mu.Lock()
	cs.closed = true
	cs.mu.Unlock()
	cs.endAll(task.ServerShutdown, func(*caller) bool { return true })
}

func (cs *callers) endAll(reason task.Reason, due func(*caller) bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, own := range cs.byAccount {
		for _, c := range own {
			if due(c) {
				cs.remove(c, reason)
			}
		}
	}
}

func (cs *callers) remove(c *caller, reason task.Reason) {
	account := c.client.Principal().Account()
	if own := cs.byAccount[account]; own[c.key] == c {
		delete(own, c.key)
		if len(own) == 0 {
			delete(cs.byAccount, account)
		}
	}
	c.unwatch()
	c.Stop(reason)
	c.outbox.close()
	c.client.Leave()
}
