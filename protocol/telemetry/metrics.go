// Package telemetry turns a daemon's notices into Prometheus metrics and
// OpenTelemetry traces. Neither holds SQL, values or the text of an error, unless
// the traces are asked for the SQL.
//
// Spans are made and batched by OpenTelemetry's SDK, but uploaded by this package.
// The SDK's exporters link gRPC, even the one for HTTP. With them the binary is
// 4 MB larger, and the benchmark's idle memory about 7% higher for every user,
// whether or not they send traces.
package telemetry

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/duckherd/duckherd/actors/task"
)

// seconds are the buckets of a time, from a small call to a long task.
var seconds = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 1800}

// Metrics counts what a daemon has done, and serves that with how it stands now.
// Every label has few values, none of which a caller can choose.
type Metrics struct {
	http.Handler
	calls, refusals *prometheus.CounterVec
	durations       *prometheus.HistogramVec
	waits           prometheus.Histogram

	reruns, stuck, restarts, panics prometheus.Counter
}

// NewMetrics returns the metrics of a daemon, which asks tree at each scrape.
func NewMetrics(version string, tree func() task.Node) *Metrics {
	counter := func(name, help string) prometheus.CounterOpts { return prometheus.CounterOpts{Name: name, Help: help} }
	histogram := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds}
	}
	m := &Metrics{
		calls: prometheus.NewCounterVec(counter("duckherd_calls_total",
			"Calls that have ended, by why they did and what became of their writes."),
			[]string{"tool", "reason", "outcome"}),
		refusals: prometheus.NewCounterVec(counter("duckherd_http_refusals_total",
			"HTTP requests that were answered with an error status."), []string{"code"}),
		durations: prometheus.NewHistogramVec(histogram("duckherd_call_duration_seconds",
			"Time from a call's arrival to its end."), []string{"tool"}),
		waits: prometheus.NewHistogram(histogram("duckherd_call_wait_seconds",
			"Time that a call waited: in the queue, for the engine or for approval.")),
		reruns: prometheus.NewCounter(counter("duckherd_call_reruns_total",
			"Runs of calls that were cut off because of other calls.")),
		stuck: prometheus.NewCounter(counter("duckherd_stuck_queries_total", "Queries that ignored their interrupt.")),
		restarts: prometheus.NewCounter(counter("duckherd_engine_restarts_total",
			"Engines that crashed or were killed.")),
		panics: prometheus.NewCounter(counter("duckherd_actor_panics_total", "Messages on which an actor failed.")),
	}
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "duckherd_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.calls, m.refusals, m.durations, m.waits, m.reruns,
		m.stuck, m.restarts, m.panics, build, gauges(tree),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.Handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

// Observe takes a notice. It does not block.
func (m *Metrics) Observe(notice task.Notice) {
	switch n := notice.(type) {
	case task.CallEnded:
		record := n.Record
		m.calls.WithLabelValues(record.Tool, reasonOf(record.End), string(record.End.Outcome)).Inc()
		m.durations.WithLabelValues(record.Tool).Observe(record.Elapsed().Seconds())
		m.waits.Observe(record.Delay.Waited.Seconds())
		m.reruns.Add(float64(record.Delay.Restarts))
	case task.CallStuck:
		m.stuck.Inc()
	case task.EngineEnded:
		if !n.Released {
			m.restarts.Inc()
		}
	case task.ActorPanicked:
		m.panics.Inc()
	}
}

// Refused counts an HTTP request that was answered with an error status.
func (m *Metrics) Refused(status int) { m.refusals.WithLabelValues(strconv.Itoa(status)).Inc() }

func reasonOf(end *task.End) string {
	if end.QueryError != nil {
		return "error"
	}
	return cmp.Or(string(end.Reason), "completed")
}

// gauges reads the current state from the supervision tree.
type gauges func() task.Node

// openPhases always have a series, so that an alert finds a zero and not a gap.
var openPhases = []task.Phase{
	task.Queued, task.Running, task.AtGate, task.Committing, task.Interrupting, task.Stuck, task.AwaitingApproval,
}

func (tree gauges) Describe(to chan<- *prometheus.Desc) { prometheus.DescribeByCollect(tree, to) }

func (tree gauges) Collect(to chan<- prometheus.Metric) {
	gauge := func(name, help string, value int64, labels prometheus.Labels) {
		to <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels),
			prometheus.GaugeValue, float64(value))
	}
	actors, inPhase := map[string]task.Node{}, map[task.Phase]int64{}
	for _, actor := range tree().Children {
		actors[actor.Name] = actor
	}
	for _, call := range actors["tasks"].Children {
		inPhase[task.Phase(call.State)]++
	}
	for _, phase := range openPhases {
		gauge("duckherd_open_calls", "Calls and tasks that are not over. Those in the phase queued are the queue.",
			inPhase[phase], prometheus.Labels{"phase": string(phase)})
	}
	gauge("duckherd_clients", "Clients that are connected.", int64(len(actors["clients"].Children)), nil)
	gauge("duckherd_sessions", "SQL sessions that are open.", int64(len(actors["sessions"].Children)), nil)
	engine := actors["engine"]
	gauge("duckherd_engine_up", "1 while an engine process runs.", int64(min(engine.PID, 1)), nil)
	gauge("duckherd_engine_resident_memory_bytes",
		"Resident memory of the engine, which runs DuckDB.", engine.RSSBytes, nil)
}
