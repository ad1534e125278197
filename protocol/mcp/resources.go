package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// This file serves what a user picks for the model: resources and prompts, and the completion of both.

const (
	// codeNoResource is the error code for an unknown resource, except in the stateless protocol.
	codeNoResource = -32002
	// listWait is how long a list of resources waits for the tables.
	listWait = 3 * time.Second
)

// reference is what a completion is for.
type reference struct{ Type, Name, URI string }

// runner returns a function that runs queries for the request, as calls that are named for the method.
func (r *request) runner(ctx context.Context, method string) tools.Runner {
	return func(request op.Request) (json.RawMessage, error) {
		request.Longest = r.timeout()
		watch := r.session.client.Submit(ctx, task.Call{
			Request: request, Tool: method, Principal: r.principal, Arrived: r.arrived, Timeout: r.timeout(),
			Trace: r.trace(),
		})
		<-watch.Ended()
		switch record := watch.Record(); {
		case record.End.Reason != "":
			return nil, stopError(record)
		case record.End.QueryError != nil:
			return nil, record.End.QueryError
		default:
			return record.End.Result, nil
		}
	}
}

// listing returns the result of a method that lists all in one page.
func (r *request) listing(key string, list json.RawMessage, caching *cacheable) (json.RawMessage, error) {
	if r.params.Cursor != "" {
		return nil, lookupError(task.ErrBadCursor)
	}
	result := json.RawMessage("{}")
	if r.modern {
		result = wire.Marshal(caching)
	}
	return r.complete(withMember(result, key, list)), nil
}

// uncached marks results that depend on the database, which any call may change.
var uncached = &cacheable{Scope: "private"}

func (s *Session) listResources(r *request) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeoutCause(r.ctx, min(listWait, r.timeout()/2), task.Timeout)
	defer cancel()
	return r.listing("resources", wire.Marshal(r.tools.Resources(r.runner(ctx, "resources/list"))), uncached)
}

func (s *Session) listTemplates(r *request) (json.RawMessage, error) {
	return r.listing("resourceTemplates", wire.Marshal(r.tools.Templates()), s.cacheable())
}

func (s *Session) readResource(r *request) (json.RawMessage, error) {
	if r.params.URI == "" {
		return nil, invalidParams("uri is required")
	}
	contents, err := r.tools.Read(r.params.URI, r.runner(r.ctx, "resources/read"))
	if missing, ok := errors.AsType[*tools.NotFound](err); ok {
		code := int64(codeNoResource)
		if r.modern {
			code = jsonrpc2.CodeInvalidParams
		}
		return nil, withData(code, missing.Why, map[string]string{"uri": r.params.URI[:min(len(r.params.URI), 4096)]})
	} else if err != nil {
		return nil, err
	}
	list := []byte("[") // by hand, as an export may be many megabytes
	for _, item := range contents {
		list = slices.Concat(list, item, []byte(","))
	}
	list[len(list)-1] = ']'
	return r.listing("contents", list, uncached)
}

func (s *Session) listPrompts(r *request) (json.RawMessage, error) {
	return r.listing("prompts", wire.Marshal(r.tools.ListPrompts()), s.cacheable())
}

func (s *Session) getPrompt(r *request) (json.RawMessage, error) {
	prompt, err := r.tools.Prompt(r.params.Name)
	if err != nil {
		return nil, invalidParams("%v", err)
	}
	text, err := r.tools.Fill(prompt, r.params.Arguments)
	if err != nil {
		return nil, invalidParams("%v", err)
	}
	type content struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	type message struct {
		Role    string  `json:"role"`
		Content content `json:"content"`
	}
	return r.complete(wire.Marshal(struct {
		Description string    `json:"description,omitempty"`
		Messages    []message `json:"messages"`
	}{prompt.Description, []message{{"user", content{"text", text}}}})), nil
}

func (s *Session) completeArgument(r *request) (json.RawMessage, error) {
	var (
		ref, argument = r.params.Ref, r.params.Argument
		run           = r.runner(r.ctx, "completion/complete")
		completion    tools.Completion
		err           error
	)
	switch ref.Type {
	case "ref/resource":
		completion, err = r.tools.CompleteResource(ref.URI, argument.Name, argument.Value, run)
	case "ref/prompt":
		prompt, unknown := r.tools.Prompt(ref.Name)
		if unknown != nil {
			return nil, invalidParams("%v", unknown)
		}
		completion, err = r.tools.CompletePrompt(prompt, argument.Name, argument.Value, run)
	default:
		return nil, invalidParams("ref.type must be ref/prompt or ref/resource")
	}
	if _, missing := errors.AsType[*tools.NotFound](err); missing {
		return nil, invalidParams("%v", err)
	} else if err != nil {
		return nil, err
	}
	return r.complete(withMember([]byte("{}"), "completion", wire.Marshal(completion))), nil
}
