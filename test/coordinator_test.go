package test

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/duckherd/duckherd/actors/task"
)

// The tests here need no Java: they are of what a real coordinator cannot be made to do.

func serveHTTP(t *testing.T, handler http.Handler) (host string) {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.Listener.Addr().String()
}

// forgetful is a proxy for a real coordinator. It forgets each INSERT once that has committed, as a restart would.
func forgetful(t *testing.T, host string) string {
	var forgotten sync.Map
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(response *http.Response) error {
		body, err := io.ReadAll(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"updateType":"INSERT"`)) && bytes.Contains(body, []byte(`"updateCount"`)) {
			forgotten.Store(decode[struct{ ID string }](t, body).ID, true)
			response.StatusCode = http.StatusNotFound
		}
		return err
	}
	return serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if slices.ContainsFunc(strings.Split(r.URL.Path, "/"),
			func(part string) bool { _, is := forgotten.Load(part); return is }) {
			w.WriteHeader(http.StatusGone)
			return
		}
		r.Header.Del("Accept-Encoding")
		proxy.ServeHTTP(w, r)
	}))
}

// coordinator is a fake, on which every query runs until a cancel is heard.
type coordinator struct {
	// With deaf it ignores cancels, and with full it keeps queries in the queue.
	deaf, full       atomic.Bool
	started, cancels atomic.Int32
	ended            sync.Map
}

func (f *coordinator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, stage := filepath.Base(r.URL.Path), "executing"
	if f.full.Load() {
		stage = "queued"
	}
	switch _, ended := f.ended.Load(id); {
	case r.Method == http.MethodPost:
		fmt.Fprintf(w, `{"id":"q%d","nextUri":"/v1/statement/queued/q%[1]d"}`, f.started.Add(1))
	case r.Method == http.MethodDelete:
		f.cancels.Add(1)
		if !f.deaf.Load() {
			f.ended.Store(id, true)
		}
	case strings.HasPrefix(r.URL.Path, "/v1/query/") && ended:
		w.WriteHeader(http.StatusGone)
	case strings.HasPrefix(r.URL.Path, "/v1/query/"):
		fmt.Fprint(w, `{"state":"RUNNING"}`)
	case ended:
		fmt.Fprintf(w, `{"id":%q,"error":{"message":"Query was canceled","errorName":"USER_CANCELED"}}`, id)
	default:
		time.Sleep(pollEvery) // as a real one waits for news
		fmt.Fprintf(w, `{"id":%q,"nextUri":"/v1/statement/%s/%[1]s"}`, id, stage)
	}
}

func TestARemoteQueryKeepsItsSlotUntilItsEndIsConfirmed(t *testing.T) {
	w, fake := newWorld(t), new(coordinator)
	fake.deaf.Store(true)
	c := w.mcp("--db-path", "trino://"+serveHTTP(t, fake), "--read-write", "--max-running", "1", "--interrupt-grace",
		"10ms")
	first := c.sql("SELECT 1")
	eventually(t, "the query has left the queue", func() bool {
		return fake.started.Load() == 1 && w.awaitCall("SELECT 1", task.Running).RemoteID == "q1"
	})
	c.Cancel(first)
	c.sql("SELECT 2")
	eventually(t, "the cancel is repeated", func() bool { return fake.cancels.Load() > 20 })
	w.awaitCall("SELECT 1", task.Interrupting)
	w.awaitCall("SELECT 2", task.Queued)
	fake.deaf.Store(false)
	equal(t, w.awaitCall("SELECT 2", task.Running).SQL, "SELECT 2")
	equal(t, w.engine().Restarts, 0)
}

func TestARemoteWriteThatWillNotStopIsAnsweredAsUnknown(t *testing.T) {
	w, fake := newWorld(t), new(coordinator)
	fake.deaf.Store(true)
	c := w.mcp("--db-path", "trino://"+serveHTTP(t, fake), "--read-write", "--allow-irreversible")
	id := c.startTask("DELETE FROM a.b.c")
	eventually(t, "the write runs", func() bool { return strings.Contains(c.task(id).StatusMessage, "as q1") })
	contains(t, string(c.object(c.Tool("cancel_task", object{"task_id": id}))), `"outcome":"unknown"`, "q1",
		"do not send it again")
	fake.deaf.Store(false)
	w.awaitQuiet()
	equal(t, fake.started.Load(), 1)
}

func TestARemoteWriteIsApprovedBeforeItStarts(t *testing.T) {
	w, fake := newWorld(t), new(coordinator)
	c := w.mcp("--db-path", "trino://"+serveHTTP(t, fake)+"/lake/sales", "--read-write", "--approve", "destructive",
		"--max-running", "1")
	const script = "INSERT INTO copy SELECT * FROM orders; DROP TABLE orders"
	c.sql(script)
	w.waiting()
	contains(t, strings.Join(strings.Fields(w.mustRun("approve")), " "),
		"insert an unknown number of rows into lake.sales.copy", "drop table lake.sales.orders", "no counts",
		"cannot be undone")
	equal(t, fake.started.Load(), 0)

	other := c.sql("SELECT 1")
	w.awaitCall("SELECT 1", task.Running)
	approval := w.command("approve", string(w.waiting().ID))
	must(t, approval.Start())
	defer func() { _, _ = approval.Process.Kill(), approval.Wait() }()
	w.awaitCall(script, task.Queued)
	c.Cancel(other)
	eventually(t, "the write has started", func() bool { return w.awaitCall(script, task.Running).RemoteID != "" })
}

func TestWhatATrinoClusterCannotPromiseIsNotOffered(t *testing.T) {
	w, fake := newWorld(t), new(coordinator)
	c := w.mcp("--db-path", "trino://"+serveHTTP(t, fake), "--read-write")
	offered := string(c.result("tools/list", nil))
	for _, word := range []string{`"undo"`, "dry_run", "idempotency_key", "DuckDB", "herd_scratch", "rolled back"} {
		equal(t, fmt.Sprint(word, strings.Contains(offered, word)), fmt.Sprint(word, false))
	}
	for _, arguments := range []object{
		{"sql": "DELETE FROM t", "dry_run": true}, {"sql": "DELETE FROM t", "idempotency_key": "k"},
		{"sql": "BEGIN; DELETE FROM t"}, {"sql": "SET SESSION query_max_run_time = '100d'; SELECT 1"},
	} {
		equal(t, c.queryErr(c.Tool("execute_query", arguments)).ErrorType, "NotSupported")
	}
	equal(t, fake.started.Load(), 0)
}

func TestATrinoClusterThatDoesNotWorkIsNamedAsTheCause(t *testing.T) {
	full := new(coordinator)
	full.full.Store(true)
	answers := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	for name, test := range map[string]struct {
		handler http.Handler
		says    string
	}{
		"down":    {nil, "cannot be reached"},
		"gateway": {answers(503, ""), "503 Service Unavailable"},
		"starting": {answers(200,
			`{"id":"q","error":{"message":"Trino server is still initializing","errorName":"SERVER_STARTING_UP"}}`),
			"is starting"},
		"not Trino": {answers(200, "<html>"), "does not speak Trino's protocol"},
		"full":      {full, "for the cluster to start it"},
		"silent": {http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if r.Method == http.MethodPost {
				<-r.Context().Done()
			}
		}), "for the cluster to start it"},
	} {
		t.Run(name, func(t *testing.T) {
			w, host := newWorld(t), freeAddress(t)
			if test.handler != nil {
				host = serveHTTP(t, test.handler)
			}
			c := w.mcp("--db-path", "trino://"+host)
			eventually(t, "the engine has started", func() bool { return w.engine().State == "running" })
			contains(t, string(c.wait(c.sqlWithin("SELECT 1", 2000)).Line), test.says, "rolled_back")
		})
	}
}

func TestTrinosWarningsReachTheAnswerOnce(t *testing.T) {
	const (
		columns = `"columns":[{"name":"n","type":"bigint","typeSignature":{"rawType":"bigint"}}]`
		early   = `{"warningCode":{"name":"REDUNDANT_ORDER_BY"},"message":"ORDER BY in subquery may have no effect"}`
		late    = `{"warningCode":{"name":"TOO_MANY_STAGES"},"message":"Too many stages"}`
	)
	pages := map[string]string{
		"/v1/statement": `{"id":"q","nextUri":"/1"}`,
		"/1":            `{"id":"q","nextUri":"/2",` + columns + `,"data":[[1]],"warnings":[` + early + `]}`,
		"/2":            `{"id":"q",` + columns + `,"data":[[2]],"warnings":[` + early + `,` + late + `]}`,
	}
	w := newWorld(t)
	host := serveHTTP(t, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		fmt.Fprint(out, pages[r.URL.Path])
	}))
	c := w.mcp("--db-path", "trino://"+host, "--read-write")
	for _, sql := range []string{"SELECT n", "SELECT n; SELECT n"} {
		answer := c.table(c.sql(sql))
		equal(t, string(answer.Rows), "[[1],[2]]")
		equal(t, answer.Warning, "Trino warns: ORDER BY in subquery may have no effect. Trino warns: Too many stages.")
	}
}

func TestTrinoCredentialsAreCheckedAndNeverShownOrStored(t *testing.T) {
	needUnix(t, "SSL_CERT_FILE")
	const password, token = "s3cret-pass", "s3cret-token"
	w, fake := newWorld(t), new(coordinator)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); (user == "ann" && given == password) ||
			r.Header.Get("Authorization") == "Bearer "+token {
			fake.ServeHTTP(out, r)
		} else {
			http.Error(out, "Refused: "+given+r.Header.Get("Authorization"), http.StatusUnauthorized)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	w.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	host, plain, trusted := server.Listener.Addr().String(), slices.Clip(w.env), "SSL_CERT_FILE="+w.path("ca.pem")

	var shown strings.Builder
	for _, test := range []struct {
		name, says string
		env        []string
	}{
		{"trinos://ann@" + host, "is not trusted", []string{"TRINO_PASSWORD=" + password}},
		{"trinos://ann@" + host, "refuses the credentials", []string{trusted, "TRINO_PASSWORD=s3cret-typo"}},
		{"trinos://ann@" + host, "timeout", []string{trusted, "TRINO_PASSWORD=" + password}},
		{"trinos://ann@" + host, "differs", []string{trusted, "TRINO_PASSWORD=s3cret-typo"}},
		{"trinos://ann:" + password + "@" + host + "/lake", "timeout", []string{trusted}},
		{"trinos://" + host, "timeout", []string{trusted, "TRINO_TOKEN=" + token}},
		{"trinos://ann:s3cret/x@" + host, "TRINO_PASSWORD", nil},
	} {
		w.env = append(plain, test.env...)
		output, _ := w.run("query", "--db-path", test.name, "--query-timeout", "1s", "SELECT 1")
		contains(t, output, test.says)
		shown.WriteString(output)
	}
	shown.WriteString(w.mustRun("status", "--json"))
	must(t, filepath.WalkDir(w.stateDir(), func(path string, entry fs.DirEntry, _ error) error {
		shown.WriteString(path)
		if entry != nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path) // it may be gone already
			shown.Write(content)
		}
		return nil
	}))
	contains(t, shown.String(), "trinos://ann@"+host+"/lake")
	for _, secret := range []string{"s3cret", base64.StdEncoding.EncodeToString([]byte("ann:s3cret"))[:12]} {
		equal(t, strings.Count(shown.String(), secret), 0)
	}
}
