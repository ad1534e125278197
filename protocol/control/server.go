package control

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/protocol/wire"
)

// Server is a [Service] as JSON-RPC methods, on one connection.
type Server struct {
	Service Service
	pending sync.WaitGroup
}

// Handle answers a request in the background.
func (s *Server) Handle(conn *wire.Conn, message wire.Message) {
	name, service := strings.TrimPrefix(message.Method, Prefix), s.Service
	if name == "introduce" {
		given, err := decode[introduction](message.Params)
		if err == nil {
			s.Service.Caller.Name = given.Name
		}
		conn.Reply(message.ID, []byte("{}"), err)
		return
	}
	s.pending.Go(func() {
		ctx := context.Background()
		if name == "lend" || name == "backup" {
			ctx = whileConnected(conn)
		}
		result, err := service.Ask(ctx, name, message.Params)
		conn.Reply(message.ID, result, err)
		if name == "stop" { // only after the answer, or the daemon might exit before sending it
			service.Stop()
		}
	})
}

// Wait returns once every request has been answered.
func (s *Server) Wait() { s.pending.Wait() }

// whileConnected returns a context that ends with a connection, however its peer goes.
func whileConnected(conn *wire.Conn) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		select {
		case <-conn.InputEnded():
		case <-conn.Broken():
		}
	}()
	return ctx
}

// methods has each method by the name that follows [Prefix].
var methods = map[string]method{
	"status":        noParams(Service.status),
	"stop":          noParams(Service.status),
	"tree":          noParams(Service.Tree),
	"waiting":       noParams(Service.Waiting),
	"branches":      func(s Service, ctx context.Context, _ json.RawMessage) (any, error) { return s.Branches(ctx) },
	"live":          withParams(Service.Live),
	"tasks":         withParams(Service.Tasks),
	"task":          withParams(Service.Task),
	"cancel":        withParams(Service.Cancel),
	"lend":          withParams(Service.Lend),
	"backup":        withParams(Service.Backup),
	"history":       withParams(Service.History),
	"entry":         withParams(Service.Entry),
	"undo":          withParams(Service.Undo),
	"create-branch": withParams(Service.CreateBranch),
	"drop-branch":   withParams(Service.DropBranch),
	"diff":          withParams(Service.Diff),
	"merge":         withParams(Service.Merge),
	"decide":        withParams(Service.Decide),
	"notes":         withParams(Service.Notes),
	"policy":        withParams(Service.ReviewPolicy),
	"check":         withParams(Service.Check),
}

type method func(Service, context.Context, json.RawMessage) (any, error)

// Ask serves one of the [methods], with its parameters and result in JSON.
func (s Service) Ask(ctx context.Context, name string, params json.RawMessage) (json.RawMessage, error) {
	serve := methods[name]
	if serve == nil {
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "Method not found: " + Prefix + name}
	}
	result, err := serve(s, ctx, params)
	return wire.Marshal(result), err
}

func noParams[Result any](serve func(Service) Result) method {
	return func(s Service, _ context.Context, _ json.RawMessage) (any, error) { return serve(s), nil }
}

func withParams[Params, Result any](serve func(Service, context.Context, Params) (Result, error)) method {
	return func(s Service, ctx context.Context, raw json.RawMessage) (any, error) {
		params, err := decode[Params](raw)
		if err != nil {
			return nil, err
		}
		return serve(s, ctx, params)
	}
}

// decode refuses an unknown key, since leaving out a misspelt one would widen the request: to the latest
// change, to every table of a branch, or from a dry run to a write.
func decode[Params any](raw json.RawMessage) (params Params, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&params); err != nil {
		return params, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: "Invalid params: " + err.Error()}
	}
	return params, nil
}
