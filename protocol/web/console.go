package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/auth"
	"github.com/duckherd/duckherd/protocol/console"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// AddConsole serves the console at /, to anyone who signs in with a token. noFiles is set if SQL may read no folder.
func (s *Server) AddConsole(noFiles bool) {
	page := console.New(func(ctx context.Context, token string) (console.Visit, error) {
		verified, err := s.Auth.Verify(ctx, token)
		if errors.Is(err, auth.ErrMissing) {
			err = refusalf(http.StatusUnauthorized, "this server needs a token")
		}
		if err != nil {
			return nil, forConsole(err)
		}
		return visit{s, noFiles, &Request{Identity: verified, user: s.limits.enter(verified.Principal.Account())}}, nil
	})
	for _, pattern := range console.Patterns() {
		s.mux.Handle(pattern, page)
	}
}

func forConsole(err error) error { return &console.Failure{Status: statusOf(err), Err: err} }

// visit is one request of the console, under the role and the limits of its user.
type visit struct {
	server  *Server
	noFiles bool
	request *Request
}

func (v visit) Close() { v.server.limits.leave(v.request) }

func (v visit) Visitor() console.Visitor {
	principal := v.request.Identity.Principal
	principal.Name = console.ClientName
	box, principal := v.server.Options[principal.Role].Tools.For(principal, v.request.Identity.Claims)
	_, noSQL := box.Find("execute_query")
	watches := (noSQL == nil && !principal.IsBound()) || principal.Oversees()
	return console.Visitor{Principal: principal, Watches: watches, NoFiles: v.noFiles}
}

// spend counts a request against the user's rate, unless it is free.
func (v visit) spend(free bool) error {
	calls := 1
	if free {
		calls = 0
	}
	if err := v.request.Spend(calls); err != nil {
		return forConsole(err)
	}
	return nil
}

// isFree reports whether a control method leaves the user's rate alone. What the page asks by itself, whenever
// anybody's call ends, must not use that up. And a user whose agents have used it up can still see and stop them.
func isFree(name string, params json.RawMessage) bool {
	const page = 50
	switch name {
	case "live", "cancel", "waiting":
		return true
	case "history":
		var filter task.HistoryFilter
		return json.Unmarshal(params, &filter) == nil &&
			filter.Limit <= page && filter.Search == "" && filter.Status == "" && filter.Outcome == ""
	case "entry":
		var asked struct{ Rows int }
		return json.Unmarshal(params, &asked) == nil && asked.Rows == 0
	}
	return false
}

func (v visit) Control(ctx context.Context, name string, params json.RawMessage) (json.RawMessage, error) {
	if err := v.spend(isFree(name, params)); err != nil {
		return nil, err
	}
	ctx, cancel := v.request.Identity.WhileValid(ctx)
	defer cancel()
	caller := v.Visitor().Principal
	service := control.Service{
		Daemon: v.server.Daemon, Caller: caller, Reach: v.server.Options[caller.Role].Tools.Reach,
	}
	if name == console.SeenAs {
		return v.seenAs(ctx, service, params)
	}
	return service.Ask(ctx, name, params)
}

// seenAs answers with what the server's policy shows to a role or a user, or with null if no rule binds them.
func (v visit) seenAs(ctx context.Context, service control.Service, params json.RawMessage) (json.RawMessage, error) {
	var asked struct {
		Role   identity.Role
		User   string
		Claims tools.Claims
	}
	switch err := json.Unmarshal(params, &asked); {
	case !service.Caller.Oversees():
		return nil, errors.New("only an admin may see the catalog as others do")
	case err != nil || !asked.Role.IsValid():
		return nil, fmt.Errorf("the role must be one of %v, the user a name, and the claims an object",
			identity.Roles())
	}
	claims := tools.Claims{}
	if asked.User != "" {
		claims["sub"] = wire.Marshal(asked.User)
	}
	maps.Copy(claims, asked.Claims)
	box, _ := v.server.Options[asked.Role].Tools.For(identity.Principal{User: asked.User, Role: asked.Role}, claims)
	switch policy := box.Policy(); {
	case policy == nil:
		return wire.Marshal(nil), nil
	case policy.Broken != "":
		return nil, errors.New(policy.Broken)
	default:
		review, err := service.ReviewPolicy(ctx, control.PolicyRequest{Policy: *policy})
		return wire.Marshal(review), err
	}
}

func (v visit) MCP(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	if err := v.spend(gjson.GetBytes(params, "name").Str == tools.CancelTask); err != nil {
		return nil, err
	}
	request := wire.Message{ID: "0", Method: method, Params: params}
	switch answers, err := v.server.callAsProgram(ctx, v.request.Identity, console.ClientName, request); {
	case err != nil:
		return nil, forConsole(err)
	case len(answers) == 0:
		return nil, errors.New("the call was cancelled")
	default:
		return answers[0].result, answers[0].err
	}
}
