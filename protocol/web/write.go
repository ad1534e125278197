package web

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	// streamAfter is how long an answer may take and still be plain JSON. A
	// slower one gets an event stream, which can be kept alive.
	streamAfter = 500 * time.Millisecond
	// keepAlive is under the idle limits that proxies usually have.
	keepAlive = 15 * time.Second
	// writeStep is what a client must read within writeWait.
	writeStep = 64 << 10
)

// send writes parts to a client that keeps reading, and fails for one that has stopped.
func send(w http.ResponseWriter, parts ...[]byte) error {
	control := http.NewResponseController(w)
	sinceDeadline := writeStep // bytes written since the deadline last moved
	for _, part := range parts {
		for step := range slices.Chunk(part, writeStep) {
			sinceDeadline += len(step)
			if sinceDeadline > writeStep {
				_ = control.SetWriteDeadline(time.Now().Add(writeWait)) // a closed connection shows in Write
				sinceDeadline = len(step)
			}
			if _, err := w.Write(step); err != nil {
				return err
			}
		}
	}
	return nil
}

// suspendDeadline removes the write deadline while a response waits. Under HTTP/2 an expired deadline
// ends the response even if nothing is being written.
func suspendDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
}

func sendJSON(w http.ResponseWriter, status int, parts ...[]byte) {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(size))
	w.WriteHeader(status)
	_ = send(w, parts...) // if this fails, the client has gone
}

// gather waits for an exchange's answers. If a notification comes first, or the answers are slow, it
// returns the messages so far with complete false, and the caller starts a stream.
func gather(ctx context.Context, e *exchange) (messages []message, complete bool) {
	var slow <-chan time.Time
	if e.streams {
		slow = time.After(streamAfter)
	}
	for {
		more, over := e.take()
		messages = append(messages, more...)
		if notified := slices.ContainsFunc(more, func(m message) bool { return !m.isAnswer }); notified || over {
			return messages, !notified
		} else if ctx.Err() != nil {
			return messages, false
		}
		select {
		case <-e.wake:
		case <-slow:
			return messages, false
		case <-ctx.Done():
		}
	}
}

// stream writes an exchange as server-sent events, until it is over or ctx ends.
func stream(ctx context.Context, w http.ResponseWriter, e *exchange, first []message) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	for quiet := time.Tick(keepAlive); ; {
		messages, over := e.take()
		var parts [][]byte
		for _, m := range append(first, messages...) {
			parts = append(append(append(parts, []byte("event: message\ndata: ")), m.parts...), []byte("\n\n"))
		}
		first = nil
		if parts == nil {
			parts = [][]byte{[]byte(":\n\n")}
		}
		if send(w, parts...) != nil || http.NewResponseController(w).Flush() != nil || over {
			return
		}
		suspendDeadline(w)
		select {
		case <-e.wake:
		case <-quiet:
		case <-ctx.Done():
			return
		}
	}
}
