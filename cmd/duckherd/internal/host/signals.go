package host

import (
	"os"
	"os/signal"
	"syscall"
)

// Signals returns the signals that ask a process to end. It is called before
// a daemon starts, so that one sent in its first instant is not fatal.
func Signals() <-chan os.Signal {
	signal.Ignore(syscall.SIGPIPE) // a host that closes our output is a disconnect, not a death
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	return signals
}
