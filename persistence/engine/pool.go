package engine

import (
	"slices"
	"strings"
	"sync"
)

// maxIdle is how many sessions are kept between calls.
const maxIdle = 32

// session is a connection set up for the calls of one working directory.
type session struct {
	conn
	place place
	// astray says why it is not in the schema that --init-sql chose, if it is not.
	astray error
}

// pool keeps sessions that are as good as new. Setting one up costs more than
// a small query does, so one that only ran stateless statements is used again.
type pool struct {
	mu   sync.Mutex
	idle []*session
	lent sync.WaitGroup
}

// borrow returns a session that nobody else uses until it is given back.
func (db *instance) borrow(at place) (*session, error) {
	if s := db.pool.take(at); s != nil {
		return s, nil
	}
	s := &session{conn: db.connect(), place: at}
	if err := db.setUp(s); err != nil {
		db.pool.discard(s)
		return nil, err
	}
	return s, nil
}

func (db *instance) setUp(s *session) error {
	if err := db.searchIn(s.conn, s.place); err != nil {
		return err
	}
	for _, sql := range db.sessionSQL {
		err := s.exec(sql)
		if err != nil && !dependsOnCatalog(sql) {
			return err
		}
		if strings.HasPrefix(sql, setSearchPath) {
			s.astray = err
		}
	}
	return s.exec("SET enable_progress_bar_print = false; SET enable_progress_bar = true")
}

// dependsOnCatalog reports whether a step of sessionSQL fails once a schema, or
// a TEMP view's table, is dropped. One client's DROP must not fail every call.
func dependsOnCatalog(sql string) bool {
	return strings.HasPrefix(sql, setSearchPath) || strings.HasPrefix(strings.ToLower(sql), "create")
}

func (p *pool) take(at place) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lent.Add(1)
	for i, s := range slices.Backward(p.idle) {
		if s.place == at {
			p.idle = slices.Delete(p.idle, i, i+1)
			return s
		}
	}
	return nil
}

func (p *pool) giveBack(s *session) {
	if s.astray != nil { // the schema may come back
		p.discard(s)
		return
	}
	defer p.lent.Done()
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == maxIdle {
		p.idle[0].close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.idle = append(p.idle, s)
}

// discard closes a session, which rolls back whatever it had begun.
func (p *pool) discard(s *session) {
	s.close()
	p.lent.Done()
}

func (p *pool) close() {
	p.lent.Wait()
	for _, s := range p.idle {
		s.close()
	}
}
