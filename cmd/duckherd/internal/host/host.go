// Package host handles a process's standard streams, and the signals that ask it to end.
package host

import (
	"context"
	"os"
	"os/signal"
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

// Signals returns the signals that ask a process to end. Call it before starting a daemon, so that an
// early signal does not kill the process.
func Signals() <-chan os.Signal {
	signal.Ignore(system.BrokenPipe) // a host that closes our output is a disconnect, not a death
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, ending()...)
	return signals
}

// Interruptible returns a context that ends on such a signal, until stop is called.
func Interruptible(parent context.Context) (ctx context.Context, stop func()) {
	return signal.NotifyContext(parent, ending()...)
}

func ending() []os.Signal {
	if signal.Ignored(system.HangUp) { // as it is under nohup
		return []os.Signal{os.Interrupt, system.Terminate}
	}
	return []os.Signal{os.Interrupt, system.Terminate, system.HangUp}
}
