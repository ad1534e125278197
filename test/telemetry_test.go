package test

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/duckherd/duckherd/test/need"
)

func TestMetricsCountCallsAndHoldNothingOfThem(t *testing.T) {
	w := newWorld(t)
	m := w.listen("--max-running", "1")
	scraper, c := w.token("prometheus", "tools"), m.join(w.token("confidential-user", "reader"), legacy)
	c.rows("SELECT 'confidential'")
	c.refuses("FROM confidential", "does not exist")
	c.failure(c.Tool("confidential", nil))
	c.stopped(c.sqlWithin(asleep, 100), "timeout", "rolled_back")
	w.awaitQuiet()
	w.kill(w.engine().PID)
	m.http("GET /metrics", "", "").is(t, 401)
	eventually(t, "the restart is counted", func() bool {
		return strings.Contains(m.http("GET /metrics", scraper, "").body, "\nduckherd_engine_restarts_total 1\n")
	})
	c.sql(asleep)
	w.awaitCall(asleep, "running")
	c.sql("SELECT 2")
	w.awaitCall("SELECT 2", "queued")

	text := m.http("GET /metrics", scraper, "").is(t, 200,
		`duckherd_calls_total{outcome="committed",reason="completed",tool="execute_query"} 1`,
		`duckherd_calls_total{outcome="rolled_back",reason="error",tool="execute_query"} 1`,
		`duckherd_calls_total{outcome="rolled_back",reason="timeout",tool="execute_query"} 1`,
		`duckherd_call_duration_seconds_count{tool="execute_query"} 3`, "duckherd_call_wait_seconds_count 3",
		`duckherd_open_calls{phase="queued"} 1`, `duckherd_open_calls{phase="running"} 1`,
		`duckherd_open_calls{phase="stuck"} 0`,
		`duckherd_http_refusals_total{code="401"} 1`, "duckherd_clients 1", "duckherd_engine_up 1", "go_goroutines",
	).body
	if strings.Contains(text, "confidential") || strings.Contains(text, "\nduckherd_engine_resident_memory_bytes 0\n") {
		t.Errorf("the metrics show a caller's words, or no memory:\n%s", text)
	}
	t.Run("promtool", func(t *testing.T) {
		need.Program(t, "promtool")
		check := exec.Command("promtool", "check", "metrics")
		check.Stdin = strings.NewReader(text)
		if output, err := check.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	})
}

// collectTraces has the world's daemons send their traces to handler, on loopback.
func (w *world) collectTraces(handler http.HandlerFunc, variables ...string) {
	collector := httptest.NewServer(handler)
	w.t.Cleanup(collector.Close)
	w.env = append(append(w.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL), variables...)
}

// collectSpans returns a function that waits for the next span, and gives it as one line with its resource.
func (w *world) collectSpans(variables ...string) (next func() string) {
	lines := make(chan string, 100)
	w.collectTraces(func(_ http.ResponseWriter, r *http.Request) {
		var traces otlp.TracesData
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, &traces); err != nil || r.URL.Path != "/v1/traces" {
			lines <- fmt.Sprint(r.URL, err)
			return
		}
		for _, span := range traces.ResourceSpans[0].ScopeSpans[0].Spans {
			line := fmt.Sprintf("%s-%x %s %s", hex.EncodeToString(span.TraceId), span.ParentSpanId, span.Name,
				span.Status.Code)
			for _, attribute := range append(span.Attributes, traces.ResourceSpans[0].Resource.Attributes...) {
				line += " " + attribute.Key + "=" + attribute.Value.GetStringValue()
			}
			lines <- line + fmt.Sprint(span.Status, span.Events)
		}
	}, variables...)
	return func() string {
		select {
		case line := <-lines:
			return line
		case <-time.After(hang):
			return "no span has come"
		}
	}
}

const parentSpan = "4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7"

func tracedSQL(sql string, parent any) object {
	return object{"name": "execute_query", "arguments": object{"sql": sql}, "_meta": object{"traceparent": parent}}
}

func TestACallIsASpanOfItsCallersTrace(t *testing.T) {
	w := newWorld(t)
	next := w.collectSpans("OTEL_BSP_SCHEDULE_DELAY=10", "OTEL_SERVICE_NAME=warehouse")
	m := w.listen()
	token := w.token("ann", "reader")
	c := m.join(token, legacy)

	c.result("tools/call", tracedSQL("SELECT 1", "00-"+parentSpan+"-00")) // which its caller does not sample
	c.result("tools/call", tracedSQL("SELECT 'confidential'::INT", "00-"+parentSpan+"-01"))
	failed := next()
	contains(t, failed, parentSpan+" tools/call execute_query STATUS_CODE_ERROR", "error.type=ConversionException",
		"mcp.method.name=tools/call",
		"gen_ai.tool.name=execute_query", "user.name=ann", "duckherd.outcome=rolled_back", "service.name=warehouse",
		"running")
	if strings.Contains(failed, "confidential") {
		t.Errorf("the span holds a value: %s", failed)
	}
	m.http("POST /api/tools/list_tables", token, "", "Traceparent", "00-"+parentSpan+"-01").is(t, 200)
	contains(t, next(), parentSpan+" tools/call list_tables STATUS_CODE_UNSET")
	for _, broken := range []any{"00-nonsense", 7} {
		c.result("tools/call", tracedSQL("SELECT 1", broken))
		contains(t, next(), "- tools/call execute_query")
	}
}

func TestTheLastSpansAreSentAtExitWithTheirSQLIfAsked(t *testing.T) {
	w := newWorld(t)
	next := w.collectSpans("OTEL_BSP_SCHEDULE_DELAY=600000", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")
	w.mustRun("query", "SELECT 42")
	contains(t, next(), "db.query.text=SELECT 42", "service.name=duckherd")
}

func TestACollectorThatHangsHoldsUpNothing(t *testing.T) {
	w := newWorld(t)
	w.collectTraces(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		<-r.Context().Done()
	}, "OTEL_BSP_SCHEDULE_DELAY=1", "OTEL_BSP_MAX_QUEUE_SIZE=2", "OTEL_BSP_EXPORT_TIMEOUT=600000",
		"OTEL_EXPORTER_OTLP_TIMEOUT=600000")
	server := w.serve()
	c := w.direct()
	for range 20 {
		c.expect("SELECT 1", "[[1]]")
	}
	w.mustRun("stop")
	equal(t, server.exitCode(), 0)
}
