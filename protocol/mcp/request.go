package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// method is how one method is served.
type method struct {
	// prepare runs before the next message is read. It must be quick.
	prepare func(*Session, *request) error
	handle  func(*Session, *request) (json.RawMessage, error)
	// waits says that the method has no deadline.
	waits bool
}

// methodsOf lists the methods of each era.
func methodsOf(modern bool) map[string]method {
	methods := map[string]method{
		"initialize":      {prepare: (*Session).shakeHands, handle: (*Session).initialize},
		"server/discover": {prepare: needsModern, handle: (*Session).discover},
		"ping":            {handle: (*Session).ping},
		"tools/list":      {handle: (*Session).listTools},
		"tools/call":      {prepare: (*Session).prepareCall, handle: (*Session).callTool},
	}
	if modern {
		methods["tasks/get"] = method{prepare: needsExtension, handle: (*Session).getDetailedTask}
		methods["tasks/update"] = method{prepare: needsExtension, handle: (*Session).updateTask}
		methods["tasks/cancel"] = method{prepare: needsExtension, handle: (*Session).requestCancel}
		methods["subscriptions/listen"] = method{prepare: prepareListen, handle: (*Session).listen, waits: true}
	} else {
		methods["tasks/get"] = method{handle: (*Session).getTask}
		methods["tasks/result"] = method{handle: (*Session).taskResult, waits: true}
		methods["tasks/list"] = method{handle: (*Session).listTasks}
		methods["tasks/cancel"] = method{handle: (*Session).cancelTask}
	}
	return methods
}

var legacyMethods, modernMethods = methodsOf(false), methodsOf(true)

// params holds the parameters of every method, so that they are decoded once.
type params struct {
	Meta struct {
		Version       *string         `json:"io.modelcontextprotocol/protocolVersion"`
		Capabilities  *capabilities   `json:"io.modelcontextprotocol/clientCapabilities"`
		ClientInfo    implementation  `json:"io.modelcontextprotocol/clientInfo"`
		ProgressToken json.RawMessage `json:"progressToken"`
		Timeout       json.RawMessage `json:"duckherd/timeoutMs"`
	} `json:"_meta"`

	ProtocolVersion string         `json:"protocolVersion"`
	ClientInfo      implementation `json:"clientInfo"`

	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	// Task is read only in the one version that has it.
	Task json.RawMessage `json:"task"`

	TaskID        task.ID `json:"taskId"`
	Cursor        string  `json:"cursor"`
	Notifications *filter `json:"notifications"`
}

// request is one request, from its arrival to its one answer.
type request struct {
	session   *Session
	id        wire.ID
	arrived   time.Time
	client    string
	handshake handshake
	params    params

	modern bool
	// extension says that the client has the tasks extension.
	extension bool

	// timeouts are the deadlines that were given for it, most specific first.
	timeouts struct{ argument, meta, tool *time.Duration }
	deadline *time.Timer
	// ctx ends on a cancel, a disconnect, a shutdown and the deadline.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// answersStops says that the handler gives its own answer when ctx ends,
	// because only it can know the truth. Any other is answered for.
	answersStops bool

	// Set for tools/call.
	tool       *tools.Tool
	invocation tools.Invocation
	mistake    *task.Mistake
	handling   handling
	// ttl is how long the client asked to keep its task, in milliseconds, or zero.
	ttl   float64
	watch *task.Watch
	// withAnswer sends what must follow the answer before the session can end.
	withAnswer func()
	// afterAnswer runs once the answer has been sent or withheld.
	afterAnswer func(sent bool)

	mu                  sync.Mutex
	answered, withdrawn bool
	receipt             *wire.Receipt
}

func (r *request) parse(message wire.Message) (method, error) {
	if message.Params != nil {
		if err := json.Unmarshal(message.Params, &r.params); err != nil {
			if _, known := legacyMethods[message.Method]; known || modernMethods[message.Method].handle != nil {
				return method{}, invalidParams("%s", describeJSONError(err))
			}
		}
	}
	methods := legacyMethods
	if message.Method != "initialize" {
		if err := r.chooseEra(); err != nil {
			return method{}, err
		}
	}
	if r.modern {
		methods = modernMethods
	}
	m, known := methods[message.Method]
	if !known {
		return m, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: fmt.Sprintf("Method not found: %.80s", message.Method)}
	}
	var err error
	r.timeouts.meta, err = readTimeout(r.params.Meta.Timeout)
	return m, err
}

func describeJSONError(err error) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Sprintf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	return "params must be an object"
}

func readTimeout(raw json.RawMessage) (*time.Duration, error) {
	if raw == nil || string(raw) == "null" {
		return nil, nil
	}
	ms, err := strconv.ParseFloat(strings.Trim(string(raw), `"`), 64)
	if err != nil || !(ms >= 0 || ms == -1) {
		return nil, invalidParams(`_meta["duckherd/timeoutMs"] must be a number of milliseconds, and is %.40s`, raw)
	}
	return new(milliseconds(ms)), nil
}

func milliseconds(ms float64) time.Duration {
	const century = 100 * 365 * 24 * 3600 * 1000
	return time.Duration(min(ms, century) * float64(time.Millisecond))
}

// givenTimeout returns the most specific deadline that someone chose, or nil.
func (r *request) givenTimeout() *time.Duration {
	given := []*time.Duration{r.timeouts.argument, r.timeouts.meta, r.timeouts.tool, r.handshake.timeout}
	if i := slices.IndexFunc(given, func(d *time.Duration) bool { return d != nil }); i >= 0 {
		return given[i]
	}
	if r.session.options.TimeoutGiven {
		return &r.session.options.Timeout
	}
	return nil
}

// timeout is the request's deadline, and taskTimeout that of a task made of it.
func (r *request) timeout() time.Duration     { return r.timeoutOr(r.session.options.Timeout) }
func (r *request) taskTimeout() time.Duration { return r.timeoutOr(0) }

func (r *request) timeoutOr(timeout time.Duration) time.Duration {
	if given := r.givenTimeout(); given != nil {
		timeout = *given
	}
	if ceiling := r.session.options.MaxTimeout; timeout <= 0 || timeout > ceiling {
		return ceiling
	}
	return timeout
}

// serve runs the handler. A request ends even if its handler never returns.
func (r *request) serve(m method) {
	defer r.cancel(nil)
	if !r.answersStops {
		defer context.AfterFunc(r.ctx, func() { r.answer(nil, r.stopped(task.ReasonOf(r.ctx))) })()
	}
	defer func() {
		if cause := recover(); cause != nil {
			r.session.options.Log.Error("handler panicked", "panic", cause, "stack", string(debug.Stack()))
			r.answer(nil, errors.New("duckherd failed on this request, and its log has the cause"))
		}
	}()
	result, err := m.handle(r.session, r)
	if r.ctx.Err() != nil && !r.answersStops {
		result, err = nil, r.stopped(task.ReasonOf(r.ctx))
	}
	if sent := r.answer(result, err); r.afterAnswer != nil {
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
		if r.receipt = r.session.conn.Reply(r.id, result, err); r.withAnswer != nil {
			r.withAnswer()
		}
	})
	return true
}

// withdraw stops a request that its client no longer wants an answer to.
func (r *request) withdraw() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.answered {
		r.withdrawn = true
		r.cancel(task.Cancelled)
		r.session.retire(r, func() { r.session.conn.Drop(r.id) })
	}
}

// notify sends news of the request, unless it has been withdrawn.
func (r *request) notify(method string, params any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.withdrawn {
		r.session.conn.Notify(method, params)
	}
}
