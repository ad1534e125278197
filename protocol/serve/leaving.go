package serve

import "sync"

// peers is the connections on the socket that have a session.
type peers struct {
	mu   sync.Mutex
	open map[*socketClient]bool
}

func (p *peers) add(c *socketClient) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open == nil {
		p.open = map[*socketClient]bool{}
	}
	p.open[c] = true
}

func (p *peers) remove(c *socketClient) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, c)
}

// allGone reports whether there have been peers and all have hung up. It asks the kernel, because the
// goroutines that read the sockets may not have noticed yet.
func (p *peers) allGone() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.open {
		if !c.socket.IsGone() {
			return false
		}
	}
	return p.open != nil
}

// isLeaving reports whether the daemon is shutting down, or is about to because its database never
// opened and its last client has gone. A new client may have corrected the settings, so it must start
// a new daemon and not join this one.
func (s *Server) isLeaving() bool {
	select {
	case <-s.Daemon.Draining():
		return true
	default:
	}
	locked, err := s.Daemon.OpenError()
	return s.ExitsWhenIdle && err != nil && !locked && s.peers.allGone()
}
