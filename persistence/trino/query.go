package trino

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
)

const (
	// abandonedAfter is when Trino by default ends a query whose client is silent.
	abandonedAfter = 5 * time.Minute
	// closeWait is how long an answer waits for the end of a query that it no longer needs.
	closeWait = 2 * time.Second
	// maxWarnings bounds the warnings that are passed on of one query.
	maxWarnings = 3
)

var errSpooled = notSupported("The Trino cluster has sent rows by its spooling protocol, which duckherd neither asks " +
	"for nor reads. Check whether a gateway adds the header X-Trino-Query-Data-Encoding.")

// page is one answer about a query.
type page struct {
	ID      string
	NextURI string
	Columns []Column
	Data    json.RawMessage
	Stats   struct {
		ProgressPercentage float64
	}
	Error       *failure
	Warnings    []struct{ Message string }
	UpdateCount *int64
}

// failure is Trino's description of why a query failed.
type failure struct {
	Message, ErrorName string
	// ErrorLocation is set if the statement was refused during parsing or analysis.
	ErrorLocation *struct{}
}

func (f *failure) Error() string { return f.Message }

func (f *failure) queryErr() *op.QueryError {
	switch f.ErrorName {
	case "SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN", "NO_NODES_AVAILABLE":
		return op.Errorf(Unavailable,
			"The Trino cluster is starting, stopping or has no worker: %s. Try again shortly.", f.Message)
	case "REMOTE_TASK_ERROR", "REMOTE_TASK_MISMATCH", "REMOTE_HOST_GONE", "TOO_MANY_REQUESTS_FAILED",
		"PAGE_TRANSPORT_ERROR", "PAGE_TRANSPORT_TIMEOUT":
		return op.Errorf(Unavailable, "A worker of the Trino cluster failed under the query: %s", f.Message)
	}
	return &op.QueryError{Type: f.ErrorName, Message: f.Message}
}

// Runner runs the statements of one call in a session.
type Runner struct {
	*Cluster
	Session *Session
	// Context ends when the call is stopped.
	Context context.Context
	Call    op.ID
	// Longest is how long the call may run at most, or zero.
	Longest time.Duration
	// Started and Progressed, if set, are called with each query's id, and with its progress in percent.
	Started    func(id string)
	Progressed func(percent float64)
	// Held, if set, is called when a query starts to wait for the cluster, and with "" when the wait ends.
	Held func(task.Wait)

	// probing marks the queries of [Runner.deniesBackstop].
	probing bool
}

// Query is one query on the cluster. It must be closed.
type Query struct {
	ID string
	// Columns is set by the time that there are Rows, and stays nil for a statement without any.
	Columns []Column
	// Rows is the array of the rows of the present page.
	Rows gjson.Result
	// Count is how many rows a write has changed, if the cluster has said.
	Count *int64
	// Warnings are the first of the cluster's, each once.
	Warnings []string

	runner      Runner
	sql         string
	hasBackstop bool
	note        *noteFile
	// next is the URI of the next page, and empty once the cluster has reported the end.
	next string
	// asked says that a page has been asked for, which is what starts the query.
	asked bool
	// running says that it has left the cluster's queue.
	running bool
	// failure is the end that the cluster reported, and err whatever ended the rows.
	failure *failure
	err     error
	workers workerWatch
}

// Read returns a query that has its id, and starts with the first [Query.Next].
func (r Runner) Read(sql string) (*Query, error) { return r.submit(sql, nil) }

// Write is [Runner.Read] for a write, which must end in [Query.Settle].
func (r Runner) Write(sql string, write Intent) (*Query, error) { return r.submit(sql, &write) }

func (r Runner) submit(sql string, write *Intent) (*Query, error) {
	header := r.Session.header()
	header.Set("X-Trino-Client-Info", fmt.Sprintf("duckherd task/%.8s", r.Call))
	hasBackstop := r.addBackstop(header)
	r.hold(task.ForCluster)
	var first page
	// A statement starts only with the first GET, so repeating the POST cannot run it twice.
	err := retry(r.Context, submitRetryFor, isOverloaded, func() error {
		_, err := r.send(r.Context, http.MethodPost, "/v1/statement", header, sql, &first)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case first.Error != nil:
		return nil, first.Error
	case first.ID == "" || first.NextURI == "":
		return nil, &requestError{r.origin, errNotTrino}
	}
	note, err := r.notes.open(note{Call: r.Call, Query: first.ID, Write: write})
	if err != nil {
		return nil, op.Errorf("IOException",
			"The query was not started, because the state folder cannot be written: %v", err)
	}
	if r.Started != nil {
		r.Started(first.ID)
	}
	return &Query{
		ID: first.ID, runner: r, sql: sql, hasBackstop: hasBackstop, note: note, next: first.NextURI,
		workers: newWorkerWatch(),
	}, nil
}

func (r Runner) hold(wait task.Wait) {
	if r.Held != nil {
		r.Held(wait)
	}
}

// Next moves to the next page that has rows. After false, check Err.
func (q *Query) Next() bool {
	q.Rows = gjson.Result{}
	for q.next != "" && q.err == nil && !q.Rows.IsArray() {
		q.err = q.advance()
	}
	if q.err == nil && q.failure != nil {
		q.err = q.failure
	}
	return q.err == nil && q.Rows.IsArray()
}

// Err is what ended the rows early, if anything did.
func (q *Query) Err() error { return q.err }

// Drain runs the query to its end.
func (q *Query) Drain() error {
	for q.Next() {
	}
	return q.err
}

// advance fetches the next page, and retries through a short outage. Fetching a page again runs nothing again.
func (q *Query) advance() error {
	ctx := q.runner.Context
	if err := ctx.Err(); err != nil {
		return err
	}
	err := retry(ctx, pageRetryFor, isOutage, func() error { return q.fetchPage(ctx) })
	switch {
	case err != nil:
		return err
	case q.Rows.IsObject():
		return errSpooled
	case q.next != "" && !q.Rows.IsArray():
		return q.workers.check(q.runner, q.ID)
	}
	return q.resubmitIfDenied()
}

// fetchPage gets the next page.
func (q *Query) fetchPage(ctx context.Context) error {
	var p page
	q.asked = true
	header, err := q.runner.ask(ctx, http.MethodGet, q.next, &p)
	if err != nil {
		return err
	}
	if p.ID != q.ID { // without this check, any JSON would look like a successful last page
		return &requestError{q.runner.origin, errNotTrino}
	}
	q.runner.Session.follow(header)
	q.next, q.failure, q.Rows = p.NextURI, p.Error, gjson.ParseBytes(p.Data)
	if !q.running && !strings.Contains(q.next, "/statement/queued/") {
		// the state field still says QUEUED for one more page
		q.running = true
		q.runner.hold("")
	}
	if q.Columns == nil && len(p.Columns) > 0 {
		q.Columns = p.Columns
	}
	if p.UpdateCount != nil {
		q.Count = p.UpdateCount
	}
	for _, warning := range p.Warnings { // each page repeats those of the last
		text := fmt.Sprintf("Trino warns: %.300s.", strings.TrimSuffix(warning.Message, "."))
		if len(q.Warnings) < maxWarnings && !slices.Contains(q.Warnings, text) {
			q.Warnings = append(q.Warnings, text)
		}
	}
	if percent := p.Stats.ProgressPercentage; percent > 0 && q.next != "" && q.runner.Progressed != nil {
		q.runner.Progressed(min(percent, 100))
	}
	return nil
}

// stop cancels the query repeatedly until the cluster reports its end, and reports whether it did. One
// cancel is not enough, because it can arrive before the cluster knows the query.
func (q *Query) stop(ctx context.Context) (ended bool) {
	for q.asked && q.next != "" {
		err := q.runner.cancel(ctx, q.ID)
		if statusOf(err) != 0 { // a gateway may pass on only the client protocol
			_, _ = q.runner.ask(ctx, http.MethodDelete, q.next, nil)
		}
		switch err = q.fetchPage(ctx); {
		case isForgotten(err):
			return true
		case system.Refused.Caused(err), err != nil && !pause(ctx, retryEvery):
			return false
		}
	}
	return true
}

func queryURI(id string) string { return "/v1/query/" + url.PathEscape(id) }

func (c *Cluster) cancel(ctx context.Context, id string) error {
	_, err := c.ask(ctx, http.MethodDelete, queryURI(id), nil)
	return err
}

// Close stops the query if it is still running. If the call was stopped it has been answered already,
// so Close may wait for minutes. A query whose end cannot be confirmed is left to [Cluster.Sweep].
func (q *Query) Close() {
	patience := closeWait
	if q.runner.Context.Err() != nil {
		patience = abandonedAfter
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	q.note.close(q.stop(ctx))
}

// Texts runs a small query, and returns its rows. Each value is a string as it
// is, NULL as "", and any other as JSON.
func (r Runner) Texts(sql string) ([][]string, error) {
	q, err := r.Read(sql)
	if err != nil {
		return nil, err
	}
	defer q.Close()
	var table [][]string
	for q.Next() {
		for _, row := range q.Rows.ForEach {
			var cells []string
			for _, cell := range row.ForEach {
				cells = append(cells, cell.String())
			}
			table = append(table, cells)
		}
	}
	return table, q.Err()
}

// textsInTime is Texts, but returns when the runner's context ends, without waiting for the query's end.
func (r Runner) textsInTime(sql string) ([][]string, error) {
	var (
		rows [][]string
		err  error
		done = make(chan struct{})
	)
	r.background.Go(func() {
		defer close(done)
		rows, err = r.Texts(sql)
	})
	select {
	case <-done:
		return rows, err
	case <-r.Context.Done():
		return nil, r.Context.Err()
	}
}

// unreported returns a runner for queries that are our own, and not the call's.
func (r Runner) unreported() Runner {
	r.Started, r.Progressed = nil, nil
	return r
}

// Aside returns a runner for auxiliary reads, which has a copy of the session and a time limit.
func (r Runner) Aside(limit time.Duration) (_ Runner, cancel func()) {
	r.Session, r.Held = r.Session.clone(), nil
	r.Context, cancel = context.WithTimeout(r.Context, limit)
	return r.unreported(), cancel
}

// ReadOnly starts a read-only transaction, so that the cluster refuses writes. end rolls it back in
// the background. Run only one statement in it, since that statement could be a COMMIT.
func (r Runner) ReadOnly() (end func(), err error) {
	if _, err := r.unreported().Texts("START TRANSACTION READ ONLY"); err != nil {
		return nil, err
	}
	if r.Session.transaction == "" {
		return nil, op.Errorf(op.NotSupported,
			"The cluster has begun no read-only transaction, so a read-only client cannot use it.")
	}
	return func() {
		last := Runner{Cluster: r.Cluster, Session: r.NewSession(), Call: r.Call}
		last.Session.transaction, r.Session.transaction = r.Session.transaction, ""
		r.background.Go(func() {
			var cancel context.CancelFunc
			last.Context, cancel = context.WithTimeout(context.Background(), abandonedAfter)
			defer cancel()
			_, _ = last.Texts("ROLLBACK") // if this fails, the transaction expires
		})
	}, nil
}

// Close waits for the transactions that are being ended.
func (c *Cluster) Close() { c.background.Wait() }
