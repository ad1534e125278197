package forward

import (
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
)

const (
	// silence is how long a daemon with open requests may send nothing before it is pinged. After three
	// times as long it counts as dead.
	silence = 4 * time.Second
	// lastRead is how long an abandoned connection must be empty before it is shut.
	lastRead = 10 * time.Millisecond
)

// watchdog is a connection that ends if the daemon freezes. A frozen daemon cannot enforce its own deadlines.
type watchdog struct {
	system.Conn
	// waiting reports whether the daemon owes an answer.
	waiting func() bool
	// ping asks it for a sign of life, and may block.
	ping func()

	abandoned atomic.Bool
}

func (w *watchdog) Read(p []byte) (int, error) {
	for silences := 0; ; {
		_ = w.SetReadDeadline(time.Now().Add(silence)) // Read reports a closed connection
		abandoned := w.abandoned.Load()
		if abandoned {
			_ = w.SetReadDeadline(time.Now().Add(lastRead))
		}
		n, err := w.Conn.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		silences++
		switch {
		case abandoned:
			_ = w.CloseRead()
		case !w.waiting():
			silences = 0
		case silences == 1:
			go w.ping()
		case silences == 3:
			w.abandon()
		}
	}
}

// abandon ends the connection once everything already received has been read. The daemon commits only
// after it has told the forwarder, so it can commit nothing more for this connection.
func (w *watchdog) abandon() {
	w.abandoned.Store(true)
	_ = w.SetReadDeadline(time.Now()) // wakes Read
}
