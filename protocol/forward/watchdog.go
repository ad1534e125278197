package forward

import (
	"errors"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// silence is how long a daemon may say nothing, with requests open, before it
	// is pinged. After twice as long again it counts as dead.
	silence = 4 * time.Second
	// lastRead is how long an abandoned connection must be empty before it is shut.
	lastRead = 10 * time.Millisecond
	// shutdownKeepsInput says that shutting a socket for reading loses nothing
	// that arrived in the instant before. macOS discards it.
	shutdownKeepsInput = runtime.GOOS == "linux"
)

// watchdog is a connection to a daemon that ends if the daemon freezes, since a
// frozen one keeps no deadline.
type watchdog struct {
	*net.UnixConn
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
		n, err := w.UnixConn.Read(p)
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

// abandon stops listening, once what the daemon has already said is read. It
// can announce no commit after that, so it will grant none.
func (w *watchdog) abandon() {
	w.abandoned.Store(true)
	_ = w.SetReadDeadline(time.Now()) // wakes Read
}
