package database

import (
	"slices"
	"sync"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/reuse"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// maxIdle is how many connections are kept between calls.
const maxIdle = 32

// Conn is a connection set up for the calls of one working directory. Nobody
// else uses it until it is given back or discarded.
type Conn struct {
	duck.Conn
	Place files.Place
	// WrongSchema says why it is not in the schema that --init-sql chose, if it is not.
	WrongSchema error
	// NamedScratch says that its borrower has named herd_scratch, or may have chosen it.
	NamedScratch bool
	// Plans has the plain reads of its snapshot, and is cleared as that ends.
	Plans reuse.Cache
	// Shadows is what the lens knows of the TEMP views in its snapshot. A new snapshot starts with nil.
	Shadows any

	db    *Database
	files duck.Files
	// policy is the stamp of its last borrower's. Only such a one can use the snapshot that it may have.
	policy   string
	snapshot snapshot
}

// pool keeps connections that are as good as new, since setting one up costs
// more than a small query does.
type pool struct {
	mu   sync.Mutex
	idle []*Conn
	lent sync.WaitGroup
}

// Borrow lends a connection.
func (db *Database) Borrow(at files.Place) (*Conn, error) {
	c, err := db.BorrowAsLeft(at, "")
	if err == nil {
		c.EndSnapshot()
	}
	return c, err
}

// BorrowAsLeft lends a connection that may still have a snapshot open, for a call with the stamp of a policy or "".
func (db *Database) BorrowAsLeft(at files.Place, policy string) (*Conn, error) {
	db.pool.lent.Add(1)
	if c := db.pool.take(at, policy); c != nil {
		c.enter(at)
		return c, nil
	}
	c, err := db.newConn(at)
	if err != nil {
		db.pool.lent.Done()
		return nil, err
	}
	c.policy = policy
	return c, nil
}

func (db *Database) aside(at files.Place, use func(duck.Conn) error) error {
	c, err := db.Borrow(at)
	if err != nil {
		return err
	}
	defer c.Discard()
	return use(c.Conn)
}

func (db *Database) newConn(at files.Place) (*Conn, error) {
	c := &Conn{Conn: db.Connect(), Place: at, db: db}
	c.files = c.Files()
	if err := c.setUp(); err != nil { // --init-sql's views may name files that the borrower cannot read
		c.Close()
		return nil, err
	}
	c.enter(at)
	return c, nil
}

// enter puts the connection in a new sandbox for its next call.
func (c *Conn) enter(at files.Place) {
	c.Place = at
	if box := c.db.Rules.For(at.Reach, at.Dir); box != nil {
		c.files.Screen(box)
	} else {
		c.files.Screen(nil)
	}
}

// Reach changes which files the rest of the call may open.
func (c *Conn) Reach(reach identity.Reach) {
	at := c.Place
	at.Reach = reach
	c.enter(at)
}

func (c *Conn) setUp() error {
	if err := c.db.searchIn(c.Conn, c.Place); err != nil {
		return err
	}
	for _, step := range c.db.sessionSteps {
		err := c.Exec(step.Session)
		if err != nil && !step.NeedsCatalog { // one client's DROP must not fail every call
			return err
		}
		if step.SetsSchema {
			c.WrongSchema = err
		}
	}
	return c.Exec("SET enable_progress_bar_print = false; SET enable_progress_bar = true")
}

func (db *Database) searchIn(c duck.Conn, at files.Place) error {
	dir, err := at.SearchPath(db.Config)
	if err != nil || dir == "" {
		return err
	}
	return c.Exec("SET SESSION file_search_path = " + sqltext.Literal(dir))
}

// MoveTo readies a session's connection for its next call, which may come from another client.
func (c *Conn) MoveTo(at files.Place) error {
	if at.SearchesAs(c.Place) {
		c.enter(at)
		return nil
	}
	c.EndSnapshot()
	dir, err := at.SearchPath(c.db.Config)
	if err == nil {
		err = c.Exec("SET SESSION file_search_path = " + sqltext.Literal(dir))
	}
	if err == nil {
		c.enter(at)
	}
	return err
}

// GiveBack returns a connection that has run only SQL of our own, and kept nothing of it.
func (c *Conn) GiveBack() {
	if c.WrongSchema != nil { // the schema may come back
		c.Discard()
		return
	}
	c.NamedScratch = false
	c.db.pool.put(c)
	c.db.pool.lent.Done()
}

// NoteLongRead counts a read in a session that took the slow path. Call it after the read's
// transaction.
func (c *Conn) NoteLongRead() { c.db.definitions.areStateless(c.Conn) }

// Recycle returns a connection on which a call has only read. If a view or macro may have left
// state on it, a new connection takes its place.
func (c *Conn) Recycle() {
	if c.db.definitions.areStateless(c.Conn) {
		c.GiveBack()
		return
	}
	if fresh, err := c.db.newConn(c.Place); err == nil {
		fresh.policy = c.policy
		c.db.pool.lent.Add(1)
		fresh.GiveBack()
	}
	c.Discard()
}

// Close disconnects.
func (c *Conn) Close() {
	c.db.snapshots.take(c)
	c.Plans.Clear()
	c.files.Screen(nil)
	c.Conn.Close()
}

// Discard closes the connection, which rolls back whatever it had begun.
func (c *Conn) Discard() {
	c.Close()
	c.db.pool.lent.Done()
}

func (p *pool) take(at files.Place, policy string) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.idle) {
		if c.policy == policy && c.Place.SearchesAs(at) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return c
		}
	}
	return nil
}

func (p *pool) put(c *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == maxIdle {
		p.idle[0].Close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.idle = append(p.idle, c)
}

func (p *pool) close() {
	p.lent.Wait()
	for _, c := range p.idle {
		c.Close()
	}
}
