package forward

import (
	"errors"
	"os"
	"time"
)

// Silence is how long a daemon may say nothing, with requests open, before it
// is pinged. After twice as long again it counts as dead.
const Silence = 4 * time.Second

// vigil reads from a daemon, and gives up on one that is frozen, since that
// keeps no deadline.
type vigil struct {
	link *link
	ping func(*link)
}

func (v vigil) Read(p []byte) (int, error) {
	l := v.link
	for silences := 0; ; {
		_ = l.conn.SetReadDeadline(time.Now().Add(Silence)) // Read reports a closed connection
		n, err := l.conn.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		l.mu.Lock()
		expectsAnswer := len(l.open) > 0 && !l.finishing.Load()
		l.mu.Unlock()
		switch silences++; {
		case !expectsAnswer:
			silences = 0
		case silences == 1:
			go v.ping(l)
		case silences == 3:
			l.abandon()
		}
	}
}

// abandon stops listening. What the daemon has already said is still read, and
// it can announce no commit from now on, so it will grant none.
func (l *link) abandon() {
	l.abandoned.Store(true)
	_ = l.conn.CloseRead()
}
