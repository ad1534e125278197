package actors

import "runtime"

// dispatcher runs mailboxes on goroutines that it keeps. protoactor's own starts
// one for each burst of messages, and growing their stacks took a quarter of
// the daemon's time.
type dispatcher struct {
	// work is unbuffered, so a mailbox never waits behind a wedged one.
	work chan func()
}

func newDispatcher(stopped <-chan struct{}) dispatcher {
	d := dispatcher{work: make(chan func())}
	for range min(runtime.GOMAXPROCS(0), 4) + 4 {
		go func() {
			for {
				select {
				case run := <-d.work:
					run()
				case <-stopped:
					return
				}
			}
		}()
	}
	return d
}

func (d dispatcher) Schedule(run func()) {
	select {
	case d.work <- run:
	default:
		go run()
	}
}

// Throughput is how many messages an actor handles before it yields.
func (dispatcher) Throughput() int { return 300 }
