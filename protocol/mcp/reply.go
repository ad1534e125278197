package mcp

import (
	"encoding/json"
	"sync"
)

// reply is where a request's one answer goes, and whether it has gone.
type reply struct {
	to Responder
	// withAnswer, if set, sends a message right after the answer, before the session can end.
	withAnswer func()
	// afterAnswer runs once the answer has been sent or withheld.
	afterAnswer func(sent bool)

	mu                  sync.Mutex
	answered, withdrawn bool
}

// answer sends the request's answer. It does nothing if one was already sent, or if the client cancelled.
func (r *request) answer(result json.RawMessage, err error) (sent bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answered {
		return false
	}
	r.answered = true
	if r.deadline != nil {
		r.deadline.Stop()
	}
	if r.withdrawn {
		return false
	}
	r.session.retire(r, func() {
		r.to.Reply(result, err)
		if r.withAnswer != nil {
			r.withAnswer()
		}
	})
	return true
}

// notify sends a notification about the request, unless the client has cancelled it.
func (r *request) notify(method string, params any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.withdrawn {
		r.notifier().Notify(method, params)
	}
}

// notifier returns where the request's notifications go. A task's notifications continue after its
// request has been answered, and then go to the session. The caller holds r.mu.
func (r *request) notifier() Notifier {
	if r.answered {
		return r.session.notifier
	}
	return r.to
}

// congested reports whether the client is so far behind that optional notifications should be skipped.
func (r *request) congested() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.notifier().Congested()
}
