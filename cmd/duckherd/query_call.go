package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/forward"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/wire"
)

// shellCall is the query command's one MCP call.
type shellCall struct {
	started time.Time
	screen  render.Screen

	mu      sync.Mutex
	atStake task.Effects
	// drawn says that the progress line is on the screen, and over that it must not come back.
	drawn, over bool
}

// callOnce calls execute_query and returns its result object. When ctx ends it
// cancels the call, unless the answer is already on its way.
func callOnce(ctx context.Context, conn *net.UnixConn, sql string, background bool) (json.RawMessage, error) {
	const id = "query"
	c := &shellCall{started: time.Now(), screen: render.ScreenOf(os.Stderr), atStake: task.NothingWritten}
	var waiting atomic.Bool // the vigil begins with the client, before it has a way to ping
	vigil := &forward.Vigil{UnixConn: conn, Waiting: waiting.Load}
	client := control.NewClient(vigil, c.notified)
	defer client.Close()
	ping := func(ctx context.Context) { _, _ = control.Call[struct{}](ctx, client, "ping", nil) } // any answer will do
	vigil.Ping = func() { ping(ctx) }
	waiting.Store(true)

	params := fmt.Appendf(nil, `{"name":"execute_query","arguments":{"sql":%s,"background":%t},`+
		`"_meta":{"progressToken":%q,"io.modelcontextprotocol/clientInfo":{"name":"duckherd query"}}}`,
		wire.Marshal(sql), background, id)
	await := control.Send[toolResult](client, "tools/call", json.RawMessage(params), jsonrpc2.PickID(jsonrpc2.ID{Str: id, IsString: true}))
	defer context.AfterFunc(ctx, func() {
		// Once the ping is answered, the call's own answer has come if it ever
		// will, and any commit that was granted has been announced.
		client.Notify("notifications/cancelled", map[string]string{"requestId": id})
		confirming, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		ping(confirming)
		client.Close()
	})()

	result, err := await(context.Background())
	switch {
	case errors.Is(err, control.ErrGone) && ctx.Err() != nil:
		return nil, exit{exitInterrupted, fmt.Errorf("cancelled. %s", c.finish())}
	case errors.Is(err, control.ErrGone):
		return nil, errors.New(mcp.Stopped(task.ServerRestart, c.started, 0, c.finish()).Message)
	}
	c.finish()
	if refusal, ok := errors.AsType[*control.Refusal](err); ok {
		return nil, errors.New(shellWords.Replace(refusal.Error()))
	} else if err != nil {
		return nil, err
	}
	return result.object()
}

type toolResult struct {
	Content           [1]struct{ Text string }
	StructuredContent json.RawMessage
}

// object returns the result object, or the mistake that stands in its place.
func (result toolResult) object() (json.RawMessage, error) {
	if result.StructuredContent != nil {
		return result.StructuredContent, nil
	}
	var mistake struct {
		Error string
		task.Effects
	}
	if err := json.Unmarshal([]byte(result.Content[0].Text), &mistake); err != nil {
		return nil, err
	}
	if mistake.Outcome != task.RolledBack {
		mistake.Error += "\n" + mistake.String()
	}
	return nil, errors.New(mistake.Error)
}

// shellWords turns advice for a model into advice for a person at a shell.
var shellWords = strings.NewReplacer(
	"raise timeout_ms", "raise --query-timeout",
	"background: true", "--background",
	`Unknown tool "execute_query".`, "The daemon runs no SQL but its declared tools (--no-sql).",
)

func (c *shellCall) notified(message wire.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case message.Method == mcp.AtStakeMethod:
		_ = json.Unmarshal(message.Params, &c.atStake) // the daemon wrote it
	case message.Method == "notifications/progress" && c.screen.IsTerminal() && !c.over:
		var progress struct{ Progress, Total float64 }
		_ = json.Unmarshal(message.Params, &progress)
		line := "running"
		if progress.Total > 0 {
			line = c.screen.Bar(progress.Progress, 30)
		}
		line += "  " + render.Span(time.Since(c.started).Milliseconds()) + c.screen.Faint("  Ctrl-C cancels")
		fmt.Fprint(os.Stderr, "\r"+c.screen.Fit(line)+ansi.EraseLineRight)
		c.drawn = true
	}
}

// finish wipes the progress line, and returns what was last at stake.
func (c *shellCall) finish() task.Effects {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.over = true
	if c.drawn {
		fmt.Fprint(os.Stderr, "\r"+ansi.EraseLineRight)
	}
	return c.atStake
}
