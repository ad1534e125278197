package forward

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// silence is how long a daemon may say nothing, with requests open, before it
// is pinged. After twice as long again it counts as dead.
const silence = 4 * time.Second

// Vigil is a connection to a daemon that ends if the daemon freezes, since a
// frozen one keeps no deadline.
type Vigil struct {
	*net.UnixConn
	// Waiting reports whether the daemon owes an answer.
	Waiting func() bool
	// Ping asks it for a sign of life, and may block.
	Ping func()

	abandoned atomic.Bool
}

func (v *Vigil) Read(p []byte) (int, error) {
	for silences := 0; ; {
		_ = v.SetReadDeadline(time.Now().Add(silence)) // Read reports a closed connection
		n, err := v.UnixConn.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		silences++
		switch {
		case !v.Waiting():
			silences = 0
		case silences == 1:
			go v.Ping()
		case silences == 3:
			v.abandon()
		}
	}
}

// abandon stops listening. What the daemon has already said is still read, and
// it can announce no commit from now on, so it will grant none.
func (v *Vigil) abandon() {
	v.abandoned.Store(true)
	_ = v.CloseRead()
}
