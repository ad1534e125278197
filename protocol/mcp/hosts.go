package mcp

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// This file has the workarounds for particular MCP hosts.

// abandonsTasks reports whether a client is VS Code or a build of it. VS Code runs every call as a
// task if it can, and its Stop button never cancels a task, so it is not offered tasks.
func abandonsTasks(client string) bool {
	builds := []string{"Visual Studio Code", "Code - OSS", "VSCodium", "code-server"}
	return slices.ContainsFunc(builds, func(name string) bool { return strings.HasPrefix(client, name) })
}

// hostMaxChars has the hosts that cut the middle out of a longer result, so that the model takes some of
// the rows for all. Codex cuts at 12,000 bytes for a model that it does not know, and at 48,000 for its own.
// Gemini CLI cuts at 40,000 characters.
var hostMaxChars = map[string]int{"codex-mcp-client": 11_000, "gemini-cli-mcp-client": 39_000}

// fitHost lowers a cap on a result to what the host passes on whole, unless the user has chosen the cap.
func (r *request) fitHost(maxChars int) int {
	if most, cuts := hostMaxChars[r.principal.Name]; cuts && r.session.options.DefaultMaxChars {
		return min(maxChars, most)
	}
	return maxChars
}

// sdkTimeout is when the official TypeScript SDK gives a request up, unless its
// host says otherwise.
const sdkTimeout = time.Minute

// margin is how long before its deadline a tool call is stopped. If our default deadline equals the
// SDK's, the SDK would give up just before our answer arrived, and the client would never learn the
// outcome.
func (r *request) margin() time.Duration {
	if r.call != nil && r.timeout() == sdkTimeout && r.timeouts.argument == nil && r.timeouts.meta == nil {
		return time.Second
	}
	return 0
}

// toolMeta returns the _meta of a listed tool. It raises Claude Code's own limit, which by default moves a
// result of over 25,000 tokens to a file.
func toolMeta(maxChars int) map[string]int {
	const most = 500000 // the largest value that Claude Code accepts
	// A result is sent twice, as text and as an object, and get_task adds a wrapper.
	return map[string]int{"anthropic/maxResultSizeChars": min(2*cmp.Or(maxChars, most)+1000, most)}
}
