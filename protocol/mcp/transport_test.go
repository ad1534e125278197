package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// recorder is a Responder that keeps what it is given, one a line.
type recorder chan string

func (r recorder) Notify(method string, _ any) { r <- method }
func (r recorder) Congested() bool             { return false }
func (r recorder) Drop()                       { r <- "dropped" }

func (r recorder) Ask(context.Context, string, any) (json.RawMessage, error) { return nil, nil }

func (r recorder) Reply(result json.RawMessage, err error) { r <- fmt.Sprint(string(result), err) }

// named is a client of which only the principal works.
type named struct {
	Client
	name atomic.Value
}

func (n *named) SetName(name string) { n.name.Store(name) }

func (n *named) Principal() identity.Principal {
	name, _ := n.name.Load().(string)
	return identity.Principal{Name: name, ID: "7", User: "ann"}
}

// held is a client whose calls run until the test ends them.
type held struct {
	named
	calls chan heldCall
}

type heldCall struct {
	task.Call
	ctx   context.Context
	watch *task.Watch
}

func (h *held) Submit(ctx context.Context, call task.Call) *task.Watch {
	watch := task.NewWatch(task.Record{Created: call.Arrived, Phase: task.Running})
	h.calls <- heldCall{call, ctx, watch}
	return watch
}

func TestEachRequestIsAnsweredAtItsOwnResponder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, news := &held{calls: make(chan heldCall, 2)}, make(recorder, 10)
		session := NewSession(client, Options{
			Tools: tools.NewBox(tools.Settings{}, nil), Timeout: time.Second, MaxTimeout: time.Hour,
			Log: slog.New(slog.DiscardHandler),
		}, news)
		send := func(id wire.ID, method, params string) recorder {
			to := make(recorder, 100)
			messages, _ := wire.Parse(wire.Request(id, method, json.RawMessage(params)))
			session.Dispatch(nil, messages[0], to)
			return to
		}
		expect := func(from recorder, part string) {
			t.Helper()
			if got := <-from; !strings.Contains(got, part) {
				t.Errorf("got %s, want %s", got, part)
			}
		}
		expect(send("0", "initialize", `{"protocolVersion":"2025-11-25","clientInfo":{"name":"editor"}}`),
			`"serverInfo"`)
		expect(send("0", "nothing", `{}`), "Method not found")

		slow := send("1", "tools/call",
			`{"name":"execute_query","arguments":{"sql":"SELECT\n'\u00e9'"},"_meta":{"progressToken":1}}`)
		unwanted := send("2", "tools/call", `{"name":"execute_query","arguments":{"sql":"SELECT 2"}}`)
		first, second := <-client.calls, <-client.calls
		if first.Request.Op.String() != "SELECT\n'é'" || first.Timeout != time.Second ||
			first.Principal != (identity.Principal{Name: "editor", ID: "7", User: "ann"}) {
			t.Errorf("the call is %+v", first.Call)
		}
		expect(slow, "notifications/progress")

		send("", "notifications/cancelled", `{"requestId":2}`)
		expect(unwanted, "dropped")
		time.Sleep(2 * time.Second)
		if first.ctx.Err() != nil || task.ReasonOf(second.ctx) != task.Cancelled || second.ctx.Err() == nil {
			t.Errorf("the deadline is the actor's and the cancel is ours, but the calls ended with %v and %v",
				first.ctx.Err(), second.ctx.Err())
		}
		for _, call := range []heldCall{first, second} {
			call.watch.Publish(task.Record{End: &task.End{Result: []byte(`{"rows":[]}`)}})
		}
		synctest.Wait()
		for len(slow) > 1 {
			expect(slow, "notifications/progress")
		}
		expect(slow, `"structuredContent":{"rows":[]`)
		if len(unwanted)+len(news) > 0 {
			t.Errorf("%d messages followed the cancel, and %d went to the session", len(unwanted), len(news))
		}
	})
}
