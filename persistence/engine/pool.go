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
	dir string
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
func (db *instance) borrow(dir string) (*session, error) {
	if s := db.pool.take(dir); s != nil {
		return s, nil
	}
	s := &session{conn: db.connect(), dir: dir}
	if err := db.setUp(s); err != nil {
		db.pool.discard(s)
		return nil, err
	}
	return s, nil
}

func (db *instance) setUp(s *session) error {
	if err := db.searchIn(s.conn, s.dir); err != nil {
		return err
	}
	for _, sql := range db.sessionSQL {
		// One client's DROP of a schema, or of a TEMP view's table, must not fail every call.
		if err := s.exec(sql); strings.HasPrefix(sql, setSearchPath) {
			s.astray = err
		} else if err != nil && !strings.HasPrefix(strings.ToLower(sql), "create") {
			return err
		}
	}
	return s.exec("SET enable_progress_bar_print = false; SET enable_progress_bar = true")
}

func (p *pool) take(dir string) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lent.Add(1)
	for i, s := range slices.Backward(p.idle) {
		if s.dir == dir {
			p.idle = slices.Delete(p.idle, i, i+1)
			return s
		}
	}
	return nil
}

func (p *pool) giveBack(s *session) {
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
