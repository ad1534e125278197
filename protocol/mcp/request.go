package mcp

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// request is one request, from its arrival to its one answer.
type request struct {
	session *Session
	id      wire.ID
	// key identifies the request in the session's pending map.
	key       string
	arrived   time.Time
	principal identity.Principal
	// tools are the session's, as the request's token may use them.
	tools  *tools.Box
	params params
	// call is set for a tools/call.
	call *toolCall

	dialect
	lifetime
	reply
}

// serve runs the handler. A request ends even if its handler never returns.
func (r *request) serve(m method) {
	defer r.stop(nil)
	if !r.answersWhenStopped {
		defer context.AfterFunc(r.ctx, func() { r.answer(nil, r.stopped()) })()
	}
	defer func() {
		if cause := recover(); cause != nil {
			r.session.options.Log.Error("handler panicked", "panic", cause, "stack", string(debug.Stack()))
			r.answer(nil, errors.New("duckherd failed on this request, and its log has the cause"))
		}
	}()
	result, err := m.handle(r.session, r)
	if r.ctx.Err() != nil && !r.answersWhenStopped {
		result, err = nil, r.stopped()
	}
	sent := r.answer(result, err)
	if r.afterAnswer != nil {
		r.afterAnswer(sent)
	}
}
