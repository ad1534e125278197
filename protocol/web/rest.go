package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"unicode/utf8"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/auth"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

const (
	restPath   = "/api/tools/"
	restClient = "rest"
)

// callTool serves a tool as REST, by making the same tools/call as a client that
// knows nothing of tasks.
func (s *Server) callTool(w http.ResponseWriter, r *Request) error {
	name := r.PathValue("name")
	if name != tools.CancelTask {
		if err := r.Spend(1); err != nil {
			return err
		}
	}
	arguments, err := r.ReadBody(w)
	switch {
	case err != nil:
		return err
	case len(arguments) == 0:
		arguments = []byte("{}")
	case !json.Valid(arguments) || !utf8.Valid(arguments):
		return refusalf(http.StatusBadRequest, "the body must be the tool's arguments as a JSON object, in UTF-8")
	}
	suspendDeadline(w)
	answers, err := s.callAsProgram(r.Context(), r.Identity, restClient, toolCall(name, arguments, r.Header))
	switch {
	case err != nil:
		return err
	case len(answers) == 0: // the client has gone, which cancels the call
		return nil
	case answers[0].err != nil:
		return &refusal{error: answers[0].err, status: statusOfFault(answers[0].err)}
	}
	status, body := unwrapResult(answers[0].result)
	sendJSON(w, status, body)
	return nil
}

// callAsProgram serves a stateless request that did not come over MCP. It returns the answer, or none if
// the end of ctx has cancelled the request.
func (s *Server) callAsProgram(ctx context.Context, who auth.Identity, name string, m wire.Message) ([]message, error) {
	key := keyOf(who, "", name)
	key.isProgram = true
	c, err := s.callers.enter(who, key)
	if err != nil {
		return nil, err
	}
	defer s.callers.release(c, true)
	e := newExchange(1, false, &c.questions)
	c.DispatchAlone(ctx, who.Claims, m, responder{e, m.ID})
	answers, _ := gather(ctx, e)
	return answers, nil
}

func toolCall(name string, arguments json.RawMessage, header http.Header) wire.Message {
	meta := map[string]string{
		"io.modelcontextprotocol/protocolVersion": "2025-06-18",
		"traceparent": header.Get("Traceparent"), "tracestate": header.Get("Tracestate"),
	}
	params := map[string]any{"name": name, "arguments": arguments, "_meta": meta}
	return wire.Message{ID: "0", Method: "tools/call", Params: wire.Marshal(params)}
}

// unwrapResult returns the HTTP status and the body for a tool's result: its result object or its error.
func unwrapResult(result json.RawMessage) (status int, body json.RawMessage) {
	members := maps.Collect(wire.Members(result))
	content := gjson.ParseBytes(members["content"])
	image, text := content.Get(`#(type=="image")`), content.Get(`#(type=="text").text`)
	switch object := members["structuredContent"]; {
	case members["isError"] != nil:
		return cmp.Or(statusOfToolError[gjson.Get(text.Str, "errorType").Str], http.StatusUnprocessableEntity),
			[]byte(text.Str)
	case object != nil && !image.Exists():
		return http.StatusOK, object
	}
	return http.StatusOK, wire.Marshal(struct {
		Success bool            `json:"success"`
		Text    string          `json:"text"`
		Image   json.RawMessage `json:"image,omitempty"`
	}{true, text.Str, []byte(image.Raw)})
}

var statusOfToolError = map[string]int{"InvalidArguments": http.StatusBadRequest, "TaskError": http.StatusNotFound}

var statusOfStop = map[task.Reason]int{
	task.Timeout: http.StatusGatewayTimeout, task.Cancelled: http.StatusConflict,
	task.Overloaded: http.StatusServiceUnavailable, task.ServerShutdown: http.StatusServiceUnavailable,
}

func statusOfFault(err error) int {
	_, forbidden := errors.AsType[*tools.Forbidden](err)
	fault, _ := errors.AsType[*jsonrpc2.Error](err)
	switch {
	case forbidden:
		return http.StatusForbidden
	case fault != nil && fault.Code == jsonrpc2.CodeInvalidParams: // only an unknown tool name causes this code here
		return http.StatusNotFound
	case fault != nil && fault.Data != nil:
		return cmp.Or(statusOfStop[task.Reason(gjson.GetBytes(*fault.Data, "reason").Str)],
			http.StatusInternalServerError)
	}
	return http.StatusInternalServerError
}
