package host

import (
	"context"
	"os"
	"os/signal"

	"github.com/duckherd/duckherd/persistence/system"
)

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
