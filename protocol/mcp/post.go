package mcp

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// This file supports transports that carry each message separately, as HTTP does.

// Headers are the values of a request's MCP-Protocol-Version, Mcp-Method and Mcp-Name headers.
type Headers struct{ Version, Method, Name string }

// Route is what a transport must know about a message before it dispatches it.
type Route struct {
	// Stateless is set if the message uses the stateless protocol. Client is then the name that its sender gives.
	Stateless bool
	Client    string
	// Stops is set if the message starts no work, as with a cancellation.
	Stops bool
}

// RouteOf finds a message's protocol version, and checks that a stateless request's headers match its
// body. It parses the body as dispatch will, so the two cannot disagree.
func RouteOf(message wire.Message, headers Headers) (Route, error) {
	var r request
	_ = r.params.read(message.Params) // dispatch refuses what cannot be read
	meta := r.params.Meta
	route := Route{
		Client: clipName(meta.ClientInfo.Name),
		Stops: !message.IsRequest() || message.Method == "tasks/cancel" ||
			(message.Method == "tools/call" && r.params.Name == tools.CancelTask),
	}
	isNewer := func(version string) bool { return version != "" && !slices.Contains(legacyVersions, version) }
	if message.Method == "initialize" ||
		(!isNewer(headers.Version) && (meta.Version == nil || !isNewer(*meta.Version))) {
		return route, nil
	}
	route.Stateless = true
	switch {
	case meta.Version != nil && *meta.Version != headers.Version:
		return route, headerMismatch("MCP-Protocol-Version", headers.Version, *meta.Version)
	case headers.Version != modernVersion:
		return route, unsupportedVersion(headers.Version)
	case !message.IsRequest():
		return route, nil
	case meta.Version == nil:
		return route, missingMeta("protocolVersion")
	}
	return route, cmp.Or(r.checkHeaders(message.Method, headers), r.chooseVersion())
}

func (r *request) checkHeaders(method string, headers Headers) error {
	if headers.Method != method {
		return headerMismatch("Mcp-Method", headers.Method, method)
	}
	var subject string
	switch {
	case method == "tools/call" || method == "prompts/get":
		subject = r.params.Name
	case method == "resources/read":
		subject = r.params.URI
	case strings.HasPrefix(method, "tasks/") && headers.Name != "":
		// clients should send this header, but servers need not require it
		subject = string(r.params.TaskID)
	default:
		return nil
	}
	if decodeHeader(headers.Name) != subject {
		return headerMismatch("Mcp-Name", headers.Name, subject)
	}
	return nil
}

// decodeHeader decodes the =?base64?...?= form, in which a header can hold any text.
func decodeHeader(value string) string {
	rest, opens := strings.CutPrefix(value, "=?base64?")
	encoded, closes := strings.CutSuffix(rest, "?=")
	if decoded, err := base64.StdEncoding.DecodeString(encoded); opens && closes && err == nil {
		return string(decoded)
	}
	return value
}

func headerMismatch(header, sent, inBody string) error {
	message := fmt.Sprintf("Header mismatch: %s is %.100q, and the body has %.100q", header, sent, inBody)
	if sent == "" {
		message = fmt.Sprintf("Header mismatch: %s is missing, and must be %.100q", header, inBody)
	}
	return &jsonrpc2.Error{Code: CodeHeaderMismatch, Message: message}
}

// DispatchAlone is Dispatch for a stateless request. Its id need not be unique, and it is cancelled
// only by the end of ctx.
func (s *Session) DispatchAlone(ctx context.Context, claims tools.Claims, request wire.Message, to Responder) {
	if r := s.dispatch(string(op.NewID()), claims, request, to); r != nil {
		context.AfterFunc(ctx, r.withdraw)
	}
}

// HasBatches reports whether the version that initialize settled on has them.
func (s *Session) HasBatches() bool { return s.handshake.Load().version == batchingVersion }

// earlyCancels remembers the cancellations that matched no request, by request id. Over HTTP a
// cancellation can arrive before its request, on another connection.
type earlyCancels map[string]time.Time

var errWithdrawn = errors.New("the call was cancelled before it arrived")

const (
	maxCancelLead   = 2 * time.Second
	maxEarlyCancels = 256
)

func (e earlyCancels) add(key string) {
	maps.DeleteFunc(e, func(_ string, at time.Time) bool { return time.Since(at) > maxCancelLead })
	if len(e) < maxEarlyCancels && len(key) <= 100 {
		e[key] = time.Now()
	}
}

func (e earlyCancels) take(key string) bool {
	at, found := e[key]
	delete(e, key)
	return found && time.Since(at) <= maxCancelLead
}
