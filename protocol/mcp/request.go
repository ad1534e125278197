package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"runtime/debug"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// request is one request, from its arrival to its one answer.
type request struct {
	session *Session
	to      Responder
	id      wire.ID
	// key is its place among the session's pending requests.
	key       string
	arrived   time.Time
	principal task.Principal
	// tools are the session's, as the request's token may use them.
	tools     *tools.Box
	handshake handshake
	params    params

	modern bool
	// extension says that the client has the tasks extension.
	extension bool

	// timeouts are the deadlines that were given for it, most specific first.
	timeouts struct{ argument, meta, tool *time.Duration }
	// deadline is nil for a request that has an actor, or waits without limit.
	deadline *time.Timer
	// ctx ends when the request is to stop, with the reason as its cause.
	ctx  context.Context
	stop context.CancelCauseFunc
	// answersStops says that the handler gives its own answer when ctx ends,
	// because only it can know the truth. Any other is answered for.
	answersStops bool

	// Set for tools/call.
	tool       *tools.Tool
	invocation tools.Invocation
	mistake    *task.Mistake
	handling   handling
	// recovers says that the call has run before, and only its answer is wanted.
	recovers bool
	// ttl is how long the client asked to keep its task, in milliseconds, or zero.
	ttl   float64
	watch *task.Watch
	// withAnswer sends what must follow the answer before the session can end.
	withAnswer func()
	// afterAnswer runs once the answer has been sent or withheld.
	afterAnswer func(sent bool)

	mu                  sync.Mutex
	answered, withdrawn bool
}

// serve runs the handler. A request ends even if its handler never returns.
func (r *request) serve(m method) {
	defer r.stop(nil)
	if !r.answersStops {
		defer context.AfterFunc(r.ctx, func() { r.answer(nil, r.stopped()) })()
	}
	defer func() {
		if cause := recover(); cause != nil {
			r.session.options.Log.Error("handler panicked", "panic", cause, "stack", string(debug.Stack()))
			r.answer(nil, errors.New("duckherd failed on this request, and its log has the cause"))
		}
	}()
	result, err := m.handle(r.session, r)
	if r.ctx.Err() != nil && !r.answersStops {
		result, err = nil, r.stopped()
	}
	sent := r.answer(result, err)
	if r.afterAnswer != nil {
		r.afterAnswer(sent)
	}
}

// answer sends the first answer that it is given, unless the client withdrew.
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

// notify sends news of the request, unless it has been withdrawn.
func (r *request) notify(method string, params any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.withdrawn {
		r.notifier().Notify(method, params)
	}
}

// notifier returns where news of the request goes. That of a task goes on after
// its request has been answered. The caller holds r.mu.
func (r *request) notifier() Notifier {
	if r.answered {
		return r.session.news
	}
	return r.to
}

// congested reports whether news that the client can do without should be left out.
func (r *request) congested() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.notifier().Congested()
}
