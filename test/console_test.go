package test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/duckherd/duckherd/test/drive"
	"github.com/duckherd/duckherd/test/drive/browser"
	"github.com/duckherd/duckherd/test/need"
)

// markup would show as an element, and run, wherever it is not kept as text.
const markup = `<img src=x onerror=alert(1)>`

var shopFlags = []string{"--db-path", "shop.duckdb", "--read-write"}

// console starts duckherd console. It returns the link, and a function that presses Enter for another.
func (w *world) console(flags ...string) (link string, another func() string) {
	w.t.Helper()
	cmd := w.command(append([]string{"console"}, flags...)...)
	cmd.Env = append([]string{"DUCKHERD_NO_OPEN=1"}, cmd.Env...)
	keys, err := cmd.StdinPipe()
	must(w.t, err)
	output, err := cmd.StdoutPipe()
	must(w.t, err)
	cmd.Stderr = w.t.Output()
	must(w.t, cmd.Start())
	w.t.Cleanup(func() {
		if err := interrupt(cmd); err != nil {
			w.t.Errorf("on Ctrl-C the console ended with %v", err)
		}
	})
	lines := bufio.NewScanner(output)
	next := func() string {
		if !lines.Scan() {
			w.t.Fatal("the console printed no link")
		}
		return lines.Text()
	}
	return next(), func() string {
		_, _ = fmt.Fprintln(keys)
		return next()
	}
}

// desk is a world with a browser.
type desk struct {
	*world
	browser *browser.Browser
}

func (d desk) open(url string) *browser.Tab {
	return d.checked(d.browser.Open(url, d.path("downloads"), func(err error) { must(d.t, err) }))
}

// openBeside opens a second tab of the same browser.
func (d desk) openBeside(other *browser.Tab, url string) *browser.Tab {
	return d.checked(d.browser.OpenBeside(other, url, d.path("downloads")))
}

// checked returns a tab, which must end with no exception, no breach of policy and no markup from data.
func (d desk) checked(tab *browser.Tab) *browser.Tab {
	d.t.Cleanup(func() {
		defer tab.Close()
		equal(d.t, strings.Join(tab.Faults(), "\n"), "")
		equal(d.t, tab.Eval(`document.querySelector("[onerror]")`), "null")
	})
	return tab
}

func (d desk) openConsole(flags ...string) *browser.Tab {
	link, _ := d.console(flags...)
	return d.open(link)
}

// fitsAPhone checks that the screen needs no scrolling sideways. If DUCKHERD_TEST_PICTURES names a folder,
// it saves a picture of each width and theme there.
func fitsAPhone(t *testing.T, tab *browser.Tab) {
	t.Helper()
	_, _, line, _ := runtime.Caller(1)
	picture := func(width string) {
		if folder := os.Getenv("DUCKHERD_TEST_PICTURES"); folder != "" {
			name := filepath.Join(folder, fmt.Sprint(filepath.Base(t.Name()), "-", line, "-", width))
			tab.Screenshot(name + ".png")
			tab.Eval(`document.documentElement.dataset.theme = "dark"`)
			tab.Screenshot(name + "-dark.png")
			tab.Eval(`document.documentElement.dataset.theme = ""`)
		}
	}
	picture("wide")
	tab.Resize(360, 740)
	picture("phone")
	equal(t, tab.Eval(`document.documentElement.scrollWidth <= 360 || [...document.querySelectorAll("body *")]
		.filter((e) => e.getBoundingClientRect().right > 360).map((e) => e.localName + "." + e.className)`), "true")
	tab.Resize(1280, 900)
}

// needBrowser takes the error of starting one.
func needBrowser(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, browser.ErrAbsent) {
		need.Missing(t, "the console's screens are not tested: %v", err)
	}
	must(t, err)
}

func TestTheConsoleInABrowser(t *testing.T) {
	t.Parallel()
	chromium, err := browser.Start(t.TempDir(), hang)
	needBrowser(t, err)
	t.Cleanup(chromium.Close)
	for name, use := range map[string]func(*testing.T, desk){
		"live": watchAndCancel, "history": searchAndUndo, "approvals": approveAndReject, "workbench": queryAndExport,
		"team": signInAsEachRole, "editor": completeNames, "once": writeOnce, "shown": runWhatIsShown,
		"drafts": loseNoWork, "aim": cancelWhatWasAimedAt, "review": seeAllOfAWrite, "follow": followTheHistory,
		"tabs": keepEachTabToItsUser, "trouble": blameWhatIsAtFault, "notes": reviewNotes,
		"checks": showChecks, "origins": callFromAnotherOrigin, "branches": reviewABranch,
		"owners": reviewOnlyOwnBranches, "rewind": rewindToAPoint, "tls": signInOverTLS,
		"proxy": signInBehindAProxy, "policy": seeTheCatalogAsARole,
	} {
		t.Run(name, func(t *testing.T) { use(t, desk{newWorld(t), chromium}) })
	}
}

func watchAndCancel(t *testing.T, d desk) {
	c := d.mcp(append(shopFlags, "--release-after", "200ms", "--threads", "1")...)
	tab := d.openConsole()
	tab.See(".recent", "No calls yet")
	tab.See(".actor", "client/", "tester")

	call := c.sql("SELECT sleep_ms(600000), '" + markup + "'")
	tab.See(".call", "tester", "running", markup)
	fitsAPhone(t, tab)
	tab.Click(".call button", "Cancel")
	c.stopped(call, "cancelled", "rolled_back")
	tab.See(".recent .entry", "cancelled", markup)
	tab.See(".call", "ended") // it stays for as long as it is under the pointer
	tab.Click(".brand")
	tab.SeeNo(".call")

	call = c.sql(drive.Runaway)
	tab.Until(`document.querySelector(".call progress")?.value > 0`)
	d.kill(d.engine().PID)
	c.wait(call)
	tab.See(".plot", "Memory", "1 restart", "MiB")
	tab.See(".plot", "Calls", "2 failed or stopped")

	c.rows("CREATE TABLE t (n INT)")
	tab.See(".actor", "engine", "the file is unlocked")
	equal(t, lockedByOthers(t, d.path("shop.duckdb")), false)

	d.mustRun("stop")
	tab.See(".banner", "The daemon is gone")
	tab.Click(".banner button", "Start it again")
	tab.SeeNo(".banner")
	tab.See(".actor", fmt.Sprint("pid ", d.daemon().PID))
}

func searchAndUndo(t *testing.T, d desk) {
	c := d.mcp(shopFlags...)
	c.rows(`CREATE TABLE prices AS SELECT n AS id, n * 10 AS price, '` + markup + `' AS "` + markup +
		`" FROM range(40) t(n)`)
	for n := range 50 {
		c.rows(fmt.Sprint("SELECT ", n))
	}
	c.rows("UPDATE prices SET price = price + 7 WHERE id < 30")
	c.refuses("FROM nowhere")
	d.mustRun("query", "--db-path", "shop.duckdb", "SELECT 'Äpfel'")
	tab := d.openConsole()
	tab.See(".tree")
	tab.Press("2")
	listed := func(n int) { tab.Until(fmt.Sprint(`document.querySelectorAll(".calls .entry").length === `, n)) }
	listed(50)
	tab.Click("button", "Show older calls")
	listed(54)

	only := func(part string) {
		tab.See(".calls li:only-child", part)
		tab.Eval(`location.hash = "#/history"`)
		listed(50)
	}
	tab.Type("[name=q]", "äPFEL select")
	only("Äpfel")
	tab.Type("[name=client]", "duckherd query")
	only("Äpfel")
	tab.Choose("[name=outcome]", "failed")
	only("nowhere")
	tab.Eval(`location.hash = "#/history?time=between&to=2020-01-01T00:00"`)
	tab.Click(".calls a", "clear the filters")
	listed(50)
	tab.Type("[name=table]", "prices")
	listed(2)

	tab.Press(kb.Escape + "j" + kb.Enter)
	tab.See(".detail", "committed")
	tab.Reload()
	listed(2)
	tab.See(".diff", markup)
	equal(t, tab.Eval(`[...document.querySelectorAll(".changed")].slice(0, 4).map((cell) => cell.textContent)`),
		"0,7,10,17")
	tab.Click("button", "Show more rows")
	tab.Until(`document.querySelectorAll(".changed").length === 60`)
	fitsAPhone(t, tab)

	tab.Click("button", "Undo…")
	tab.See("dialog .change", "update", "prices", "30 rows")
	c.expect("SELECT min(price) FROM prices", "[[7]]")
	tab.Click("dialog button", "Undo it")
	tab.See(".detail", "Undoes")
	c.expect("SELECT min(price) FROM prices", "[[0]]")

	c.rows("INSERT INTO prices (id) VALUES (99)")
	tab.See(".calls .entry", "INSERT INTO prices") // it moves the others down
	tab.Click(".calls .entry", "CREATE TABLE")
	tab.See(".detail .sql", "CREATE TABLE")
	tab.Click("button", "Undo…")
	tab.See("dialog .failure", "INSERT INTO prices")
}

func approveAndReject(t *testing.T, d desk) {
	c := d.mcp(append(shopFlags, "--approve", "destructive")...)
	c.rows("CREATE TABLE t AS SELECT n, '" + markup + "' AS note FROM range(2000) t(n)")
	tab := d.openConsole()
	tab.Click("nav a", "Approvals")
	tab.See("main", "Nothing waits")

	call := c.sql("DELETE FROM t WHERE n < 1500 -- \u202e")
	tab.Until(`document.title.startsWith("(1) Approvals")`)
	tab.See(".approval", "tester", "delete", "1,500 rows", markup, `\u202e`, "can be undone")
	fitsAPhone(t, tab)
	tab.Type(".approval [name=reason]", "keep the old ones")
	tab.Click(".approval button", "Reject")
	contains(t, c.queryErr(call).Error, "keep the old ones")
	tab.See(".settled", "Rejected")

	call = c.sql("UPDATE t SET note = 'seen' WHERE n = 7")
	tab.See(".approval .after .changed", "seen")
	tab.Click(".approval button", "Approve")
	c.object(call)
	tab.See(".settled", "Approved and committed")

	call = c.sql("DROP TABLE t")
	tab.See(".approval", "2,000 rows lost", "Approve")
	d.decide(false)
	c.queryErr(call)
	tab.See(".settled", "DROP TABLE", "no longer waits")
	tab.Until(`document.title.startsWith("Approvals")`)
	c.expect("SELECT count(*), count(*) FILTER (note = 'seen') FROM t", "[[2000,1]]")
}

const greeting = `tools:
  - name: greet
    description: Says hello.
    sql: SELECT repeat('hello ' || $name || ' ', $times) AS greeting
    params:
      - {name: name, type: string}
      - {name: times, type: integer, default: 1}
`

func queryAndExport(t *testing.T, d desk) {
	d.write("tools.yaml", greeting)
	d.write("sales.csv", "shop,total\nnorth,3\nsouth,5\n")
	c := d.mcp(shopFlags...)
	c.rows(`CREATE TABLE "` + markup +
		`" AS SELECT 1 AS n; CREATE TABLE orders AS SELECT n AS customer_id FROM range(10) t(n)`)
	tab := d.openConsole(append(shopFlags, "--tools", "tools.yaml", "--max-rows", "60")...)
	tab.Click("nav a", "Workbench")
	tab.Click(".lists a", markup)
	tab.See(".output", markup, "1 row", "Distinct")
	tab.Click(".lists a", "sales.csv")
	tab.See(".output h2", "sales.csv")
	tab.Click(".output button", "Query it")
	tab.See(".output", "2 rows", "south", "Export")
	tab.Click(".tabs button", "Chart")
	tab.Until(`document.querySelector("figure img")?.naturalWidth === 1200`)
	tab.Click(".output button", "Export")
	eventually(t, "the export is downloaded", func() bool {
		saved, _ := filepath.Glob(d.path("downloads/*.csv"))
		content, _ := os.ReadFile(strings.Join(saved, ""))
		return string(content) == "shop,total\nnorth,3\nsouth,5\n"
	})
	tab.Click(".tabs button", "Rows")

	runSQL(tab, "SELECT n * 2 AS twice FROM range(1000000) t(n)")
	tab.Click(`[aria-label="Last page"]`)
	tab.See("tbody tr:nth-child(100)", "1,000,000", "1999998")
	tab.Reload()
	tab.See("tbody tr:nth-child(100)", "1999998")
	tab.See(".cm-content", "AS twice")
	fitsAPhone(t, tab)

	runSQL(tab, "FROM ordrs")
	tab.See(".output .failure", "orders")
	runSQL(tab, "DELETE FROM orders WHERE customer_id < 4", chromedp.ModifierShift)
	tab.See(".output", "dry run", "delete", "4 rows")
	runSQL(tab, "INSERT INTO orders SELECT 1 FROM (SELECT sleep_ms(600000) AS s) WHERE s IS NULL")
	tab.See(".running")
	tab.Click(".running button", "Stop")
	tab.See(".output", "Cancelled", "No table was changed")
	runSQL(tab, "CREATE TABLE refunds AS FROM orders")
	tab.See(".output", "committed", "See or undo")
	tab.See(".lists a", "refunds")

	// SQL that comes in a link is shown, and not run.
	tab.Eval(`location.hash = "#/workbench?sql=DROP+TABLE+orders"`)
	tab.See(".cm-content", "DROP TABLE orders")
	tab.See(".output", "Run a query")
	c.expect("SELECT count(*) FROM orders", "[[10]]")

	tab.Click(".lists a", "greet")
	tab.Type(".tool [name=name]", "Ada")
	tab.Type(".tool [name=times]", "2")
	tab.Click(".tool button", "Run")
	tab.See(".output td", "hello Ada hello Ada")
	tab.Type("[type=search]", "custmer")
	tab.See(".lists a", "customer_id", "in orders")
}

func completeNames(t *testing.T, d desk) {
	d.write("sales.csv", "shop,total\nnorth,3\n")
	d.mcp(shopFlags...).rows(`CREATE TABLE orders AS SELECT 7 AS "Unit Price", 8 AS quantity, 9 AS "` + markup + `"`)
	tab := d.openConsole(shopFlags...)
	tab.Click("nav a", "Workbench")
	complete := func(typed, offered string) {
		tab.Press(typed)
		tab.See(".cm-tooltip-autocomplete:not(.cm-tooltip-autocomplete-disabled) li:first-child", offered)
		tab.Press(kb.Tab)
		tab.SeeNo(".cm-tooltip-autocomplete")
	}
	tab.Click(".theme")
	tab.Click(".cm-content")
	complete("FROM orde", "orders")
	complete(" o SELECT o.quan", "quantity")
	complete(", Unit", "Unit Price")
	tab.See(".cm-content", `FROM orders o SELECT o.quantity, "Unit Price"`)
	equal(t, tab.Eval(`((line) => getComputedStyle(line.firstChild).color !== getComputedStyle(line).color)(
		document.querySelector(".editor").shadowRoot.querySelector(".cm-line"))`), "true")
	tab.Press(" AS qua")
	tab.See(".cm-tooltip-autocomplete", "quantity")
	fitsAPhone(t, tab)
	tab.Press(kb.Enter) // which ends the line, as no completion is chosen
	tab.Press(kb.Enter, chromedp.ModifierCtrl)
	tab.See(".output th", "qua")
	tab.See(".cm-line", "AS qua")
	tab.SeeNo(".cm-line", "AS quantity")

	tab.Type(".cm-content", "CREATE TABLE refunds (n INT)")
	tab.Click(".input button", "Run")
	tab.See(".output", "committed")
	tab.Type(".cm-content", "FROM ")
	complete("refu", "refunds")
	complete(", sale", "sales.csv")
	tab.See(".cm-content", "FROM refunds, 'sales.csv'")
}

func signInAsEachRole(t *testing.T, d desk) {
	d.write("tools.yaml", greeting)
	tokens := map[string]string{}
	for _, role := range []string{"admin", "writer", "tools"} {
		tokens[role] = d.token(role+"1", role, "--db-path", "shop.duckdb")
	}
	m := d.listen(append(shopFlags, "--approve", "destructive", "--tools", "tools.yaml")...)
	writer := m.join(tokens["writer"], legacy)
	writer.rows("CREATE TABLE t AS SELECT 1 AS n")
	m.join(tokens["admin"], legacy).rows("SELECT 'only for admins'")
	call := writer.sql("DELETE FROM t")

	tab := d.open(m.url)
	enterToken(tab, "wrong")
	tab.See(".gate", "not valid")
	enterToken(tab, tokens["writer"])
	tab.See(".recent .entry", "CREATE TABLE")
	tab.SeeNo("main", "only for admins")
	tab.Click(".call a", "Review")
	tab.See(".approval", "An admin decides")
	tab.Click("button", "Sign out")

	enterToken(tab, tokens["admin"])
	tab.Click(".approval button", "Approve")
	writer.object(call)
	equal(t, writer.history(nil)[0].ApprovedBy, "admin1")
	tab.Click("nav a", "Workbench")
	tab.Click(".lists a[title=t]")
	tab.Click(".output button", "Query it")
	tab.See(".output", "No rows")
	d.mustRun("token", "revoke", "admin1", "--db-path", "shop.duckdb")
	tab.See(".gate", "not valid")

	enterToken(tab, tokens["tools"])
	tab.Type(".tool [name=name]", "Grace")
	tab.Press(kb.Enter)
	tab.See(".output td", "hello Grace")
	equal(t, tab.Eval(`document.querySelector("nav").textContent`), "Tools")
}
