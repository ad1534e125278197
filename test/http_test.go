package test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/test/drive"
)

const asleep = "SELECT sleep_ms(600000)"

func TestServeRefusesToListenUnprotected(t *testing.T) {
	w := newWorld(t)
	for flags, cause := range map[string]string{
		"--listen 0.0.0.0:0":                                       "--behind-proxy",
		"--listen :0 --behind-proxy --no-auth":                     "only for a loopback address",
		"--listen 127.0.0.1:0 --behind-proxy --no-auth":            "other machines",
		"--listen 8080":                                            "HOST:PORT",
		"--listen 127.0.0.1:0 --tls-key k.pem":                     "go together",
		"--listen 127.0.0.1:0 --tls-key k.pem --tls-cert c.pem":    "c.pem: no such file",
		"--listen 127.0.0.1:0 --public-url data.example":           "https://",
		"--listen 127.0.0.1:0 --oidc-issuer http://issuer.invalid": "https URL",
		"--no-auth": "needs --listen",
	} {
		output, code := w.run(append([]string{"serve"}, strings.Fields(flags)...)...)
		equal(t, code != 0, true)
		contains(t, output, cause)
	}
}

func TestEachBadRequestGetsItsStatus(t *testing.T) {
	w := newWorld(t)
	m, token := w.listen("--public-url", "https://data.example/herd/"), w.token("ana", "reader")
	session := m.http("POST /mcp", token, initialize).is(t, 200).Header.Get("Mcp-Session-Id")
	call, ping := statelessSQL("SELECT 6 * 7"), rpc(2, "ping", nil)
	with := func(method string, meta object) string { return rpc(1, method, object{"_meta": meta, "taskId": "x"}) }
	for _, c := range []struct {
		route, body string
		headers     []string
		status      int
		says        string
	}{
		{"POST /mcp", call, nil, 200, "[[42]]"},
		{"POST /mcp", call, []string{"Accept", "application/json"}, 200, "[[42]]"},
		{"POST /mcp", call, []string{"Mcp-Name", "=?base64?ZXhlY3V0ZV9xdWVyeQ==?="}, 200, "[[42]]"},
		{"POST /mcp", call, []string{"Mcp-Name", "get_task"}, 400, `"id":1,"error":{"code":-32020`},
		{"POST /mcp", call, []string{"Mcp-Name", ""}, 400, "Mcp-Name is missing"},
		{"POST /mcp", call, []string{"Mcp-Method", "tools/list"}, 400, "-32020"},
		{"POST /mcp", call, []string{"Mcp-Protocol-Version", ""}, 400, "-32020"},
		{"POST /mcp", call, []string{"Mcp-Protocol-Version", "2025-11-25"}, 400, "-32020"},
		{
			"POST /mcp", with("ping", object{"io.modelcontextprotocol/protocolVersion": "2099-01-01"}), nil, 400,
			"-32022",
		},
		{
			"POST /mcp", with("ping", object{"io.modelcontextprotocol/protocolVersion": "2026-07-28"}), nil, 400,
			"clientCapabilities",
		},
		{"POST /mcp", with("nothing", drive.Modern(false)), nil, 404, "-32601"},
		{"POST /mcp", with("tasks/get", drive.Modern(false)), nil, 400, "-32021"},
		{"POST /mcp", "[" + call + "]", []string{"Mcp-Protocol-Version", "2026-07-28"}, 400, "batches"},

		{"POST /mcp", ping, []string{"Mcp-Session-Id", session}, 200, `"result":{}`},
		{"POST /mcp", ping, nil, 400, "send initialize first"},
		{"POST /mcp", ping, []string{"Mcp-Session-Id", "0"}, 404, "no such session"},
		{"POST /mcp", ping, []string{"Mcp-Session-Id", session, "Mcp-Protocol-Version", "soon"}, 400, "-32022"},
		{"POST /mcp", "[" + ping + "]", []string{"Mcp-Session-Id", session}, 400, "batches"},
		{
			"POST /mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`, []string{"Mcp-Session-Id", session},
			202, "",
		},
		{"POST /mcp", rpc(2, "duckherd/stop", nil), []string{"Mcp-Session-Id", session}, 200, "-32601"},
		{"GET /mcp", "", nil, 405, "POST"},
		{"PUT /mcp", "", nil, 405, ""},

		{"POST /mcp", "", nil, 400, "-32700"},
		{"POST /mcp", `{"jsonrpc":`, nil, 400, "-32700"},
		{"POST /mcp", call, []string{"Content-Type", "text/plain"}, 415, "application/json"},
		{"POST /mcp", strings.Repeat("x", 16<<20+1), []string{"Expect", "100-continue"}, 413, "16 MiB"},

		{"POST /mcp", call, []string{"Origin", "https://elsewhere.example"}, 403, "Origin"},
		{"POST /mcp", call, []string{"Origin", "http://127.0.0.1:1"}, 403, "Origin"},
		{"POST /mcp", call, []string{"Origin", "null"}, 403, "Origin"},
		{"POST /mcp", call, []string{"Host", "elsewhere.example"}, 403, "--public-url"},
		{"POST /mcp", call, []string{"Origin", m.url}, 200, "[[42]]"},
		{"POST /mcp", call, []string{"Host", "data.example", "Origin", "https://data.example"}, 200, "[[42]]"},
		{"POST /mcp/", call, nil, 200, "[[42]]"},
		{"POST /mcp/", "", nil, 400, "-32700"},
		{"GET /metrics", "", []string{"Host", "duckherd.default.svc"}, 200, "duckherd_engine_up"},
		{"GET /.well-known/oauth-protected-resource/herd/mcp", "", nil, 404, ""}, // there is no provider

		{"DELETE /mcp", "", []string{"Mcp-Session-Id", session}, 204, ""},
		{"POST /mcp", ping, []string{"Mcp-Session-Id", session}, 404, "no such session"},
	} {
		m.http(c.route, token, c.body, c.headers...).is(t, c.status, c.says)
	}
	equal(t, m.http("POST /mcp?access_token="+token, "", call).is(t, 401).Header.Get("WWW-Authenticate"),
		`Bearer realm="duckherd"`)
}

func TestEachEraHasItsOwnRuleForADroppedConnection(t *testing.T) {
	m := newWorld(t).listen("--no-auth")
	drop := func(body, session string) {
		ctx, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		response, err := http.DefaultClient.Do(drive.Post(ctx, m.url+"/mcp", "", session, []byte(body)))
		must(t, err)
		defer response.Body.Close()
		equal(t, response.Header.Get("Content-Type"), "text/event-stream")
		m.awaitCall(asleep, task.Running)
		m.http("POST /mcp", "", statelessSQL("SELECT 6 * 7")).is(t, 200, "[[42]]") // under the same id
	}
	drop(statelessSQL(asleep), "")
	m.awaitQuiet()

	session := m.http("POST /mcp", "", initialize).Header.Get("Mcp-Session-Id")
	inSession := func(body string) reply { return m.http("POST /mcp", "", body, "Mcp-Session-Id", session) }
	sleep := func(id int) string {
		return rpc(id, "tools/call", object{"name": "execute_query", "arguments": object{"sql": asleep}})
	}
	cancel := func(id int) {
		inSession(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`,
			id)).is(t, 202)
	}
	drop(sleep(7), session)
	inSession(sleep(7)).is(t, 200, "has not been answered")
	cancel(7)
	m.awaitQuiet()

	cancel(8) // before its request
	equal(t, strings.Contains(inSession(sleep(8)).is(t, 200).body, "data:"), false)
}

func TestToolChangesAndTaskEndsReachBothErasOverHTTP(t *testing.T) {
	w := newWorld(t)
	w.write("tools.yaml", "tools: [{name: first, sql: SELECT 1}]")
	m := w.listen("--no-auth", "--tools", "tools.yaml")
	old, modern := m.join("", legacy), m.join("", extension)
	id := modern.startTask(asleep)
	modern.Send("subscriptions/listen",
		object{"notifications": object{"toolsListChanged": true, "taskIds": []string{id}}})
	modern.notification("notifications/subscriptions/acknowledged")
	w.write("tools.yaml", "tools: [{name: second, sql: SELECT 2}]")
	old.notification("notifications/tools/list_changed")
	modern.notification("notifications/tools/list_changed")
	old.wait(old.aboutTask("cancel", id))
	contains(t, string(modern.notification("notifications/tasks")), `"status":"cancelled"`)
}

func TestReadinessTurnsFirstAndTheDrainAnswersEveryCall(t *testing.T) {
	m := newWorld(t).listen("--no-auth", "--drain", "1h")
	old, modern := m.join("", legacy), m.join("", older)
	modern.Meta = drive.Modern(false)
	eventually(t, "the server is ready", func() bool {
		return m.http("GET /readyz", "", "").StatusCode == http.StatusOK
	})
	first, second := old.sql(asleep), modern.sql(asleep+" AS other")
	m.awaitCall(asleep, task.Running)
	m.awaitCall(asleep+" AS other", task.Running)

	m.signal(m.server.pid(), syscall.SIGTERM)
	eventually(t, "the server is not ready", func() bool {
		return m.http("GET /readyz", "", "").StatusCode == http.StatusServiceUnavailable
	})
	m.http("GET /healthz", "", "").is(t, 200)
	m.http("POST /mcp", "", initialize).is(t, 503, "server_shutdown")
	old.stopped(old.sql("SELECT 1"), "server_shutdown", "rolled_back")
	equal(t, len(first.Line)+len(second.Line), 0)

	m.signal(m.server.pid(), syscall.SIGTERM)
	old.stopped(first, "server_shutdown", "rolled_back")
	modern.stopped(second, "server_shutdown", "rolled_back")
	equal(t, m.server.exitCode(), 0)
}

func TestOneUsersExcessCostsAnotherNothing(t *testing.T) {
	w := newWorld(t)
	m, greedy, other := w.listen("--rate-limit", "1", "--max-chars", "0"), w.token("greedy", "reader"),
		w.token("other", "reader")
	dial := func(text string) net.Conn {
		conn, err := net.Dial("tcp", strings.TrimPrefix(m.url, "http://"))
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		must(t, conn.SetDeadline(time.Now().Add(hang)))
		_, err = io.WriteString(conn, text)
		must(t, err)
		return conn
	}
	slowHeaders := dial("POST /mcp HTTP/1.1\r\nHost: localhost\r\n")
	var large strings.Builder
	must(t, m.request("POST /mcp", greedy, statelessSQL("SELECT repeat('x', 8000000)")).Write(&large))
	neverReads := dial(large.String())

	var tooLarge strings.Builder
	must(t, m.request("POST /mcp", other, strings.Repeat(" ", 32<<20)).Write(&tooLarge))
	answer, err := io.ReadAll(dial(tooLarge.String())) // by a client that writes it all first
	must(t, err)
	contains(t, string(answer), "413", "16 MiB")

	var refused reply
	eventually(t, "the rate limit is reached", func() bool {
		refused = m.http("POST /api/tools/list_databases", greedy, "")
		return refused.StatusCode != http.StatusOK
	})
	equal(t, refused.is(t, 429, "--rate-limit").Header.Get("Retry-After"), "1")
	m.http("POST /api/tools/cancel_task", greedy, `{"task_id":"x"}`).is(t, 404, "no such task")
	m.http("POST /mcp", other, statelessSQL("SELECT 6 * 7")).is(t, 200, "[[42]]")

	_, err = io.ReadAll(slowHeaders)
	must(t, err)
	eventually(t, "the client that never reads is dropped", func() bool {
		_, err := neverReads.Write([]byte("\r\n"))
		return err != nil
	})
}

func TestAbandonedSessionsMakeRoomAndOneInUseStays(t *testing.T) {
	const limit = 2048
	m := newWorld(t).listen("--no-auth", "--rate-limit", "0")
	open := func() string { return m.http("POST /mcp", "", initialize).is(t, 200).Header.Get("Mcp-Session-Id") }
	ping := func(session string) reply {
		return m.http("POST /mcp", "", rpc(2, "ping", nil), "Mcp-Session-Id", session)
	}
	inUse, abandoned := open(), open()
	ping(inUse).is(t, 200)
	for range limit + 100 {
		open()
	}
	eventually(t, "the clients are within the limit", func() bool { return m.daemon().Clients == limit })
	ping(inUse).is(t, 200)
	ping(abandoned).is(t, 404)
}

// bearerTransport adds a token to every request.
type bearerTransport struct {
	http.RoundTripper
	token string
}

func (b bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.RoundTripper.RoundTrip(r)
}

// certify writes a self-signed cert.pem for loopback, and its key.pem. It returns the roots that trust it.
func (w *world) certify() *x509.CertPool {
	t := w.t
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "duckherd"}, NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	w.write("cert.pem", string(certificate))
	w.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	return roots
}

func TestTheOfficialGoSDKIsServedOverTLS(t *testing.T) {
	w := newWorld(t)
	roots := w.certify()
	m := w.listen("--tls-cert", "cert.pem", "--tls-key", "key.pem")
	contains(t, m.url, "https://127.0.0.1:")
	secure := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	httpClient := &http.Client{Transport: bearerTransport{secure, w.token("ana", "reader")}}
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "sdk", Version: "1"}, nil).Connect(t.Context(),
			&mcp.StreamableClientTransport{Endpoint: m.url + "/mcp", HTTPClient: httpClient},
			&mcp.ClientSessionOptions{ProtocolVersion: version})
		must(t, err)
		equal(t, session.InitializeResult().ProtocolVersion, version)
		query := func(ctx context.Context, sql string) (*mcp.CallToolResult, error) {
			return session.CallTool(ctx, &mcp.CallToolParams{Name: "execute_query", Arguments: object{"sql": sql}})
		}
		ctx, cancel := context.WithCancel(t.Context())
		go func() { _, _ = query(ctx, asleep) }()
		equal(t, m.awaitCall(asleep, task.Running).User, "ana")
		cancel()
		m.awaitQuiet()
		result, err := query(t.Context(), "SELECT 6 * 7")
		must(t, err)
		contains(t, result.Content[0].(*mcp.TextContent).Text, `"rows":[[42]]`)
		must(t, session.Close())
	}
}

func TestAWriteIsApprovedByElicitationInBothErasAndOnlyByItsUser(t *testing.T) {
	w := newWorld(t)
	m := w.listen("--read-write", "--approve", "destructive", "--init-sql", "CREATE TABLE t AS FROM range(3) r(n)")
	ana, boss := w.token("ana", "writer"), w.token("boss", "admin")
	canAsk := object{"elicitation": object{}}

	old, bridge := m.bridge(ana)
	hello := drive.Initialize(string(legacy), "tester")
	hello["capabilities"] = canAsk
	old.result("initialize", hello)
	call := old.sql("DELETE FROM t WHERE n = 0")
	question := decode[drive.Message](t, <-old.Other)
	equal(t, question.Method, "elicitation/create")
	accept := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"action":"accept","content":{"approve":true}}}`,
		question.ID)
	m.http("POST /mcp", boss, accept, "Mcp-Session-Id", bridge.Session()).is(t, 404)
	equal(t, len(call.Line), 0)
	old.Write(accept + "\n")
	old.object(call)

	meta := drive.Modern(false)
	meta["io.modelcontextprotocol/clientCapabilities"] = canAsk
	params := object{"name": "execute_query", "arguments": object{"sql": "DELETE FROM t WHERE n = 1"}, "_meta": meta}
	post := func(token string) reply {
		return m.http("POST /mcp", token, rpc(1, "tools/call", params), "Accept", "application/json").is(t, 200)
	}
	asked := decode[struct {
		Result struct {
			RequestState  string
			InputRequests object
		}
	}](t, []byte(post(ana).body)).Result
	for key := range asked.InputRequests {
		params["requestState"], params["inputResponses"] = asked.RequestState,
			object{key: object{"action": "accept", "content": object{"approve": true}}}
	}
	contains(t, post(boss).body, "was not given for this call")
	contains(t, post(ana).body, `"action":"delete"`)
	old.expect("FROM t", "[[2]]")
}
