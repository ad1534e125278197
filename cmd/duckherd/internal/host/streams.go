// Package host handles a process's standard streams, and the signals that ask it to end.
package host

import (
	"os"
	"runtime"

	"github.com/duckherd/duckherd/persistence/system"
)

// Stdin returns standard input. If that can be polled, it sets GOMAXPROCS to 1, so that one thread
// forwards in both directions. Waking a second thread for each line would cost more than forwarding
// it.
func Stdin() *os.File {
	polled := system.PolledStdin()
	if polled == nil {
		return os.Stdin
	}
	runtime.GOMAXPROCS(1)
	return polled
}

// Gone returns a channel that is closed once nobody reads standard output. That distinguishes a host
// that has died from one that has only closed our input.
func Gone() <-chan struct{} {
	gone := make(chan struct{})
	go func() {
		if system.AwaitNoReader() {
			close(gone)
		}
	}()
	return gone
}
