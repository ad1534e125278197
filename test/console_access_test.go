package test

import (
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/op"
)

// visitor uses the console's API as its page does.
type visitor struct {
	*team
	cookie, key string
}

func (v visitor) ask(path, body string, headers ...string) reply {
	v.t.Helper()
	return v.http("POST /console/api/"+path, "", body,
		append([]string{"Cookie", v.cookie, "Duckherd-Key", v.key}, headers...)...)
}

func cookieOf(t *testing.T, response *http.Response) string {
	t.Helper()
	cookie := only(t, response.Cookies())
	equal(t, cookie.HttpOnly && cookie.SameSite == http.SameSiteStrictMode, true)
	return cookie.Name + "=" + cookie.Value
}

func (m *team) signIn(token string) visitor {
	m.t.Helper()
	answer := visitor{team: m}.ask("sign-in", `{"token":"`+token+`"}`).is(m.t, 200)
	return visitor{m, cookieOf(m.t, answer.Response), gjson.Get(answer.body, "key").Str}
}

func (w *world) followLink(link string) visitor {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, link, nil)
	must(w.t, err)
	response, err := http.DefaultTransport.RoundTrip(request)
	must(w.t, err)
	defer response.Body.Close()
	return visitor{
		&team{world: w, url: "http://" + request.Host}, cookieOf(w.t, response),
		strings.TrimPrefix(response.Header.Get("Location"), "/#key="),
	}
}

func TestOnlyItsLinkSignsInToALocalConsoleAndOnlyOnce(t *testing.T) {
	needUnix(t, "/bin/sh")
	w := newWorld(t)
	output, code := w.run("console", "--no-open")
	equal(t, code, 1)
	contains(t, output, "no daemon is running", "--db-path")

	w.write("browser", "#!/bin/sh\necho \"$1\" > opening && /bin/mv opening opened\n")
	must(t, os.Chmod(w.path("browser"), 0o700))
	w.env = append(w.env, "BROWSER="+w.path("browser"), "DUCKHERD_NO_OPEN=0")
	link, another := w.console("--db-path", ":memory:")
	eventually(t, "the browser is opened", func() bool { return w.exists("opened") })
	opened, err := os.ReadFile(w.path("opened"))
	must(t, err)
	equal(t, string(opened), link+"\n")

	v := w.followLink(link)
	v.ask("control/live", "{}").is(t, 200, `"root"`)
	used, err := url.Parse(link)
	must(t, err)
	v.http("GET "+used.Path, "", "").is(t, 403, "has been used")
	contains(t, v.http("GET /", "", "").is(t, 200).Header.Get("Content-Security-Policy"), "default-src 'none'",
		"frame-ancestors 'none'")

	const create = `{"name":"execute_query","arguments":{"sql":"CREATE TABLE t (n INT)"}}`
	other := w.followLink(another())
	v.ask("tools/call", create, "Cookie", "").is(t, 401)
	v.ask("tools/call", create, "Duckherd-Key", "").is(t, 401)
	v.ask("tools/call", create, "Duckherd-Key", other.key).is(t, 401)
	v.ask("tools/call", create, "Origin", "http://127.0.0.1:1").is(t, 403)
	v.ask("tools/call", create, "Sec-Fetch-Site", "same-site").is(t, 403)
	v.ask("tools/call", create, "Host", "rebound.example:80").is(t, 403)
	v.ask("tools/call", create).is(t, 200, `"action":"create"`)

	visitor{team: v.team}.ask("sign-in", `{"token":""}`).is(t, 404)
	v.ask("control/stop", "{}").is(t, 404)
	v.ask("control/history", "{").is(t, 400, "JSON")
	v.ask("tools/call", `"`+strings.Repeat("x", 1<<20)+`"`).is(t, 413, "1 MiB")

	download := "GET /console/download/" +
		gjson.Get(v.ask("export", `{"sql":"SELECT 42 AS answer"}`).body, "ticket").Str
	v.http(download, "", "", "Cookie", v.cookie).is(t, 200, "answer\n42")
	v.http(download, "", "", "Cookie", other.cookie).is(t, 404)
	v.http(download, "", "").is(t, 404)

	v.ask("sign-out", "{}").is(t, 200)
	v.ask("visitor", "{}").is(t, 401)
	other.ask("visitor", "{}").is(t, 200)
}

func TestTheConsoleSearchesTheHistory(t *testing.T) {
	w := newWorld(t)
	c := w.mcp()
	c.rows(`SELECT 'Äpfel' AS "Big Name"`)
	c.refuses("FROM nowhere")
	c.rows(`SELECT '"status":"failed" a\b'`)
	id := string(c.history(nil)[0].ID)
	link, _ := w.console()
	v := w.followLink(link)
	for filter, want := range map[string]string{
		`"search":"select"`: "2", `"search":"äPFEL select"`: "1", `"search":"\"big name\""`: "1",
		`"search":"a\\b"`:          "1",
		`"search":"äpfel nowhere"`: "0", `"search":"elapsedMs"`: "0", `"search":"does not exist"`: "1",
		`"search":"` + id[:8] + `"`: "1",
		`"status":"failed"`:         "1", `"outcome":"unknown"`: "0", `"until":"2020-01-01T00:00:00Z"`: "0",
		`"until":"2999-01-01T00:00:00Z"`: "3",
	} {
		if got := gjson.Get(v.ask("control/history", `{"limit":9,`+filter+`}`).is(t, 200).body,
			"calls.#").Raw; got != want {
			t.Errorf("%s found %s calls, and not %s", filter, got, want)
		}
	}
}

func TestALookAtABusyDaemonShowsWhatLasts(t *testing.T) {
	w := newWorld(t)
	c := w.mcp()
	link, _ := w.console()
	v := w.followLink(link)
	c.sql("SELECT sleep_ms(600000)")
	outline := "0"
	eventually(t, "a look has the slow call", func() bool {
		c.rows("SELECT 1")
		look := v.ask("control/live", `{"outline":`+outline+`}`).is(t, 200).body
		outline = gjson.Get(look, "outline").Raw
		return strings.Contains(look, "sleep_ms")
	})
	eventually(t, "a quick call leaves the outline as it was", func() bool {
		last := outline
		c.rows("SELECT 1")
		outline = gjson.Get(v.ask("control/live", "{}").body, "outline").Raw
		return outline == last
	})
}

func TestTheConsoleKeepsEachUserToTheirRole(t *testing.T) {
	w := newWorld(t)
	tokens := map[string]string{"owner": w.token("owner", "writer", "--db-path", "shop.duckdb")}
	for _, role := range everyRole {
		tokens[role] = w.token(role, role, "--db-path", "shop.duckdb")
	}
	m := w.listen(append(shopFlags, "--approve", "destructive")...)
	owner := m.join(tokens["owner"], legacy)
	change := string(decode[op.Write](t, owner.object(owner.sql("CREATE TABLE private AS SELECT 1 AS n"))).ID)
	call := owner.sql("DELETE FROM private")
	prefix := `"prefix":"` + string(w.waiting().ID) + `"`
	waiting, approval := "{"+prefix+"}", "{"+prefix+`,"approve":true}`

	m.http("POST /console/api/control/live", tokens["admin"], "{}").is(t, 401)
	m.signIn(tokens["owner"]).ask("control/decide", approval).is(t, 422, "only an admin")
	m.signIn(tokens["tools"]).ask("control/live", "{}").is(t, 403, "declared tools")
	m.signIn(tokens["reader"]).ask("tools/call",
		`{"name":"execute_query","arguments":{"sql":"CREATE TABLE t (n INT)"}}`).is(t, 200, `"isError":true`)
	for _, role := range []string{"reader", "writer", "admin"} {
		v := m.signIn(tokens[role])
		for method, body := range map[string]string{
			"live": "{}", "waiting": "{}", "history": `{"limit":9}`, "task": waiting,
			"entry": `{"prefix":"` + change + `","rows":1}`,
			"undo":  `{"changes":["` + change + `"],"dry_run":true}`,
		} {
			if answer := v.ask("control/"+method, body); strings.Contains(answer.body, "private") != (role == "admin") {
				t.Errorf("%s as %s gave %.300s", method, role, answer.body)
			}
		}
		equal(t, strings.Contains(v.ask("control/live", "{}").body, `"calls":`), role == "admin")
		if role != "admin" {
			v.ask("control/cancel", waiting).is(t, 422, "no such task")
			v.ask("control/decide", approval).is(t, 422)
		}
	}
	m.signIn(tokens["admin"]).ask("control/decide", approval).is(t, 200, `"completed"`)
	owner.object(call)
}
