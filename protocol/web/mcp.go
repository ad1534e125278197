package web

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

const (
	mcpPath       = "/mcp"
	sessionHeader = "Mcp-Session-Id"
)

// posted is the body of one POST.
type posted struct {
	messages []wire.Message
	batch    bool
	mcp.Route
}

// id returns the id of a single request, and "" for a batch or a notification.
func (p posted) id() wire.ID {
	if p.batch || !p.messages[0].IsRequest() {
		return ""
	}
	return p.messages[0].ID
}

func (s *Server) post(w http.ResponseWriter, r *Request) error {
	p, err := readPosted(w, r)
	if err != nil {
		return err
	}
	if !p.Stops || p.batch {
		err = r.Spend(len(p.messages))
	}
	if err == nil {
		err = r.awaitReads(p.messages)
	}
	switch {
	case err != nil:
	case p.Stateless:
		err = s.postStateless(w, r, p)
	case p.messages[0].Method == "initialize" && p.id() != "":
		err = s.initialize(w, r, p)
	default:
		err = s.postInSession(w, r, p)
	}
	if err != nil {
		return refusalOf(p.id(), err)
	}
	return nil
}

func readPosted(w http.ResponseWriter, r *Request) (p posted, err error) {
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" && media != "" {
		return p, refusalf(http.StatusUnsupportedMediaType, "the Content-Type must be application/json")
	}
	body, err := r.ReadBody(w)
	if err != nil {
		return p, err
	}
	p.messages, p.batch = wire.Parse(body)
	first := p.messages[0]
	if first.Fault != nil && !p.batch {
		return p, refusalOf(first.ID, first.Fault)
	}
	headers := mcp.Headers{
		Version: r.Header.Get("Mcp-Protocol-Version"), Method: r.Header.Get("Mcp-Method"),
		Name: r.Header.Get("Mcp-Name"),
	}
	p.Route, err = mcp.RouteOf(first, headers)
	if p.Stateless && p.batch {
		return p, wire.NoBatches
	} else if err != nil {
		return p, refusalOf(p.id(), err)
	}
	return p, nil
}

// postStateless serves a stateless request. Closing the connection cancels it.
func (s *Server) postStateless(w http.ResponseWriter, r *Request, p posted) error {
	if p.id() == "" { // a notification has no session to act on
		w.WriteHeader(http.StatusAccepted)
		return nil
	}
	c, err := s.callers.enter(r.Identity, keyOf(r.Identity, "", p.Client))
	if err != nil {
		return err
	}
	defer s.callers.release(c, true)
	ctx, cancel := context.WithCancel(r.Context())
	if p.messages[0].Method == "subscriptions/listen" {
		// A call may outlast its token, but a subscription never ends by itself.
		cancel()
		ctx, cancel = r.Identity.WhileValid(r.Context())
	}
	defer cancel()
	e := newExchange(1, acceptsEvents(r), &c.questions)
	c.DispatchAlone(ctx, r.Identity.Claims, p.messages[0], responder{e, p.id()})
	return respond(ctx, w, e, p)
}

func (s *Server) initialize(w http.ResponseWriter, r *Request, p posted) error {
	c, err := s.callers.start(r.Identity)
	if err != nil {
		return err
	}
	defer s.callers.release(c, false)
	if ok, _ := mcp.Handshake(p.messages[0]); ok {
		w.Header().Set(sessionHeader, c.key.session)
	} else {
		defer s.callers.end(c)
	}
	return dispatchInSession(w, r, c, p)
}

func (s *Server) postInSession(w http.ResponseWriter, r *Request, p posted) error {
	c, err := s.callers.session(r.Identity, r.Header.Get(sessionHeader))
	if err != nil {
		return err
	}
	defer s.callers.release(c, !p.Stops)
	if p.batch && !c.HasBatches() {
		return wire.NoBatches
	}
	return dispatchInSession(w, r, c, p)
}

// dispatchInSession serves messages of an MCP session. There only a notification cancels a request,
// and a closed connection does not. So it returns only when its requests have ended, and the user's
// limits count them until then.
func dispatchInSession(w http.ResponseWriter, r *Request, c *caller, p posted) error {
	owed := 0
	for _, m := range p.messages {
		if m.IsRequest() || m.Fault != nil {
			owed++
		}
	}
	e := newExchange(owed, acceptsEvents(r), &c.questions)
	for _, m := range p.messages {
		switch {
		case m.Fault != nil:
			responder{e, m.ID}.Reply(nil, m.Fault)
		case m.Method == "":
			c.questions.answer(m)
		default:
			c.Dispatch(r.Identity.Claims, m, responder{e, m.ID})
		}
	}
	if owed == 0 {
		w.WriteHeader(http.StatusAccepted)
		return nil
	}
	defer e.awaitEnd()
	return respond(r.Context(), w, e, p)
}

// respond writes an exchange as plain JSON if it can, and else as a stream.
func respond(ctx context.Context, w http.ResponseWriter, e *exchange, p posted) error {
	defer e.gone.Store(true)
	suspendDeadline(w)
	switch answers, complete := gather(ctx, e); {
	case e.streams && (!complete || len(answers) == 0):
		stream(ctx, w, e, answers)
	case !complete || len(answers) == 0: // it was cancelled
		w.WriteHeader(http.StatusNoContent)
	case p.batch:
		var lines [][]byte
		for _, answer := range answers {
			lines = append(lines, slices.Concat(answer.parts...))
		}
		sendJSON(w, http.StatusOK, wire.BatchResponse(lines))
	default:
		if status := statusOfAnswer(answers[0].err, p.Stateless); status != http.StatusOK {
			return &refusal{error: answers[0].err, status: status}
		}
		sendJSON(w, http.StatusOK, answers[0].parts...)
	}
	return nil
}

// statusOfAnswer returns the HTTP status for an answer. It is 200 except for a few errors that are
// found before the request runs.
func statusOfAnswer(err error, stateless bool) int {
	_, forbidden := errors.AsType[*tools.Forbidden](err)
	switch fault, isFault := errors.AsType[*jsonrpc2.Error](err); {
	case forbidden:
		return http.StatusForbidden
	case stateless && isFault && fault.Code == jsonrpc2.CodeMethodNotFound:
		return http.StatusNotFound
	case stateless && isFault && fault.Code == mcp.CodeMissingCapability:
		return http.StatusBadRequest
	}
	return http.StatusOK
}

func acceptsEvents(r *Request) bool {
	return slices.ContainsFunc(r.Header.Values("Accept"), func(accept string) bool {
		return strings.Contains(accept, "text/event-stream")
	})
}

// listen serves a GET: the stream of a session's notifications.
func (s *Server) listen(w http.ResponseWriter, r *Request) error {
	c, err := s.sessionOf(w, r)
	if err != nil {
		return err
	}
	defer s.callers.release(c, false)
	if r.Method == http.MethodHead { // a HEAD would consume the notifications without delivering them
		return nil
	}
	ctx, cancel := r.Identity.WhileValid(r.Context())
	defer cancel()
	e := c.outbox.attach()
	defer e.gone.Store(true)
	stream(ctx, w, e, nil)
	return nil
}

// hangUp ends a session, and cancels its open calls.
func (s *Server) hangUp(w http.ResponseWriter, r *Request) error {
	c, err := s.sessionOf(w, r)
	if err != nil {
		return err
	}
	s.callers.release(c, false)
	s.callers.end(c)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// sessionOf finds the session of a GET or a DELETE. Without a session, only POST is allowed.
func (s *Server) sessionOf(w http.ResponseWriter, r *Request) (*caller, error) {
	if r.Header.Get(sessionHeader) == "" {
		w.Header().Set("Allow", http.MethodPost)
		return nil, refusalf(http.StatusMethodNotAllowed,
			"%s needs the header %s. This is a Streamable HTTP endpoint: start with a POST", r.Method, sessionHeader)
	}
	return s.callers.session(r.Identity, r.Header.Get(sessionHeader))
}
