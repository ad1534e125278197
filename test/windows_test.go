//go:build windows

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/windows"

	"github.com/duckherd/duckherd/test/drive"
)

// shortName returns the 8.3 name of a file or folder, or its own on a disk that has none.
func (w *world) shortName(name string) string {
	w.t.Helper()
	short := make([]uint16, windows.MAX_PATH)
	_, err := windows.GetShortPathName(windows.StringToUTF16Ptr(w.path(name)), &short[0], uint32(len(short)))
	must(w.t, err)
	return filepath.Base(windows.UTF16ToString(short))
}

func TestEverySpellingOfAPathIsOneFileOnWindows(t *testing.T) {
	w := newWorld(t).in("Umsätze, 2024")
	w.write(`Monthly Data\Jan.csv`, "n\n1\n")
	w.write(`Monthly Data\Feb.csv`, "n\n2\n")
	c := w.mcp("--db-path", "Shop Front.duckdb", "--read-write")
	c.rows("CREATE TABLE t AS SELECT 7 AS n")
	daemon, database := w.daemon().PID, w.path("Shop Front.duckdb")
	for _, spelling := range []string{
		strings.ToUpper(database), strings.ToLower(filepath.ToSlash(database)), `.\` + w.shortName("Shop Front.duckdb"),
	} {
		equal(t, w.mustRun("query", "--db-path", spelling, "--format", "csv", "FROM t"), "n\n7\n")
		equal(t, w.daemon().PID, daemon)
	}

	jan := w.path(`Monthly Data\Jan.csv`)
	for _, spelling := range []string{
		`Monthly Data\Jan.csv`, `MONTHLY DATA/jan.CSV`, jan, strings.ToLower(jan), "file:///" + filepath.ToSlash(jan),
		w.shortName("Monthly Data") + `\Jan.csv`, `Monthly Data\..\monthly data\J*.csv`,
	} {
		c.expect("FROM '"+spelling+"'", "[[1]]")
	}
	c.expect(`SELECT Jan.n FROM 'Monthly Data\Jan.csv'`, "[[1]]")
	c.expect(`SELECT filename, n FROM read_csv('Monthly Data\*.csv') ORDER BY n`,
		`[["Monthly Data\\Jan.csv",1],["Monthly Data\\Feb.csv",2]]`)
	contains(t, string(c.object(c.Tool("describe", object{}))), "Monthly Data/Jan.csv")
	contains(t, string(c.object(c.Tool("describe", object{"name": `Monthly Data\*.csv`}))), "BIGINT")

	c.rows(`COPY t TO 'monthly data\JAN.csv'`)
	c.expect(`FROM 'Monthly Data\Jan.csv'`, "[[7]]")
	w.mustRun("undo", "--yes", "--db-path", "shop front.duckdb")
	c.expect(`FROM 'Monthly Data\J*.csv'`, "[[1]]")
	c.rows("COPY (SELECT 1 AS n, 'Paris' AS k) TO 'cities' (PARTITION_BY k)")
	c.refuses("COPY (SELECT 2 AS n, 'PARIS' AS k) TO 'cities' (PARTITION_BY k, APPEND)", "ignores letter case")
	c.expect("FROM 'cities/*/*.csv'", `[[1,"Paris"]]`)
	c.refuses(`COPY t TO 'SHOP FRONT.DUCKDB' (FORMAT csv)`, "open database")
	c.refuses(`COPY t TO '`+w.shortName("Shop Front.duckdb")+`' (FORMAT csv)`, "open database")
}

func TestNoSpellingGetsRoundTheSandboxOnWindows(t *testing.T) {
	w := newWorld(t)
	const content = "s\n" + madeUpSecret + "\n"
	forbidden := []string{`..\private\a.csv`, `.secrets\a.csv`, `kept\other-0123456789abcdef\a.csv`}
	for _, name := range append(forbidden, `kept\other-0123456789abcdef\lock`, "open.csv") {
		w.write(name, content)
	}
	c := w.mcp("--read-write", "--allow-network")
	c.expect("FROM 'OPEN.csv'", `[["`+madeUpSecret+`"]]`)
	outside, drive := w.path(forbidden[0]), filepath.VolumeName(w.dir)
	for _, name := range append(forbidden,
		strings.ToUpper(outside), `\\?\`+outside, `\\.\`+outside, `\??\`+outside, outside[len(drive):],
		drive+forbidden[0], "file:///"+outside, `\\no|host\share\a.csv`, `nothing\..\..\private\a.csv`,
		`.. \private\a.csv`, `.SECRETS\A.CSV`, w.shortName(".secrets")+`\a.csv`, `.secrets.\a.csv`,
		`kept\OTHER-0123456789ABCDEF\a.csv`, `kept\other-0123456789abcdef.\a.csv`,
		`kept\`+w.shortName(`kept\other-0123456789abcdef`)+`\a.csv`,
		`kept\other-0123456789abcdef::$INDEX_ALLOCATION\a.csv`, `open.csv:hidden.csv`, `open.csv.`, `open.csv `,
		"no://"+strings.Repeat("../", 40)+outside[len(drive)+1:], `CON`, `kept\NUL`,
	) {
		for _, sql := range []string{
			"FROM read_csv('{}')", "FROM read_text('{}')", "FROM read_xlsx('{}')", "COPY (SELECT 1) TO '{}'",
		} {
			sql = strings.ReplaceAll(sql, "{}", name)
			refusal := fmt.Sprint(c.queryErr(c.sql(sql)))
			if !strings.Contains(refusal, "Permission denied") && !strings.Contains(refusal, "state folder") {
				t.Errorf("%s: %s", sql, refusal)
			}
		}
	}
	c.expect(`SELECT count(*) FROM glob('*\*.csv')`, "[[0]]")
	c.refuses(`FROM glob('`+w.shortName(".secrets")+`\*')`, "Permission denied")
	for _, name := range forbidden {
		now, _ := os.ReadFile(w.path(name))
		equal(t, string(now), content)
	}
}

func TestAStuckQueryIsKilledOnWindows(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("--db-path", "db.duckdb", "--read-write", "--recycle-wait", "100ms", "--interrupt-grace", "100ms")
	c.rows("CREATE TABLE t AS SELECT 7 AS n")
	stuck := c.sql(drive.Stuck)
	w.awaitBusy(drive.Stuck)
	engine := w.engine().PID
	c.Cancel(stuck)
	eventually(t, "the engine is killed", func() bool { return !alive(engine) })
	c.expect("FROM t", "[[7]]")
}

func TestADaemonOutlivesItsClientAndNoEngineOutlivesItOnWindows(t *testing.T) {
	w := newWorld(t)
	first, second := w.bare(sharedFile...), w.bare(sharedFile...) // both try to start it
	first.speak(legacy).rows("CREATE TABLE t AS SELECT 7 AS n")
	second.speak(legacy).expect("FROM t", "[[7]]")
	daemon, engine := w.daemon().PID, w.engine().PID
	first.process.Kill()
	w.leave(second)
	equal(t, w.daemon().PID, daemon)

	defer w.freeze(engine)() // so that it cannot notice its link's end
	w.kill(daemon)
	eventually(t, "the engine is gone", func() bool { return !alive(engine) })
	w.mcp("--db-path", "db.duckdb").expect("FROM t", "[[7]]")
}

func TestAnotherProgramKeepsTheDatabaseAndIsKeptFromItOnWindows(t *testing.T) {
	w := newWorld(t)
	other := w.mcp("--standalone", "--db-path", "db.duckdb", "--read-write", "--release-after", "0")
	other.rows("CREATE TABLE t AS SELECT 7 AS n")
	c := w.mcp("--read-write")
	c.refuses("ATTACH 'db.duckdb' (READ_ONLY)", "Cannot open file")
	c.refuses("ATTACH 'db.duckdb'", "Cannot open file")
	output, code := w.run("query", "--standalone", "--db-path", "db.duckdb", "FROM t")
	equal(t, code, 1)
	contains(t, output, "another program has the database open")
}

func TestTheConsoleQueriesAndDownloadsOnWindows(t *testing.T) {
	w := newWorld(t)
	link, _ := w.console("--db-path", ":memory:")
	v := w.followLink(link)
	v.ask("control/live", "{}").is(t, 200, `"root"`)
	v.ask("tools/call", `{"name":"execute_query","arguments":{"sql":"CREATE TABLE t AS SELECT 42 AS n"}}`).
		is(t, 200, `"action":"create"`)
	ticket := gjson.Get(v.ask("export", `{"sql":"FROM t"}`).body, "ticket").Str
	v.http("GET /console/download/"+ticket, "", "", "Cookie", v.cookie).is(t, 200, "n\n42")
}

func TestTheDeepestExpressionFitsTheStackOnWindows(t *testing.T) {
	newWorld(t).mcp().expect("SELECT n"+strings.Repeat(" + 1", 900)+" FROM range(1) t(n)", "[[900]]")
}

func TestAnEngineOverItsMemoryLimitIsKilledOnWindows(t *testing.T) {
	c := newWorld(t).mcp("--memory-limit", "100MB")
	c.stopped(c.sql(drive.Hog), "memory_limit", "rolled_back")
	c.expect("SELECT 1", "[[1]]")
}

func TestADaemonKeepsToItsOwnBinaryAfterAnUpgradeOnWindows(t *testing.T) {
	w := newWorld(t)
	content, err := os.ReadFile(binary)
	must(t, err)
	w.write("duckherd.exe", string(content))
	cmd := w.command("mcp")
	cmd.Path = w.path("duckherd.exe")
	c := w.start(cmd).speak(legacy)
	c.rows("CREATE TABLE t AS SELECT 7 AS n")

	must(t, os.Rename(cmd.Path, cmd.Path+".old"))
	w.write("duckherd.exe", "another version")
	w.kill(w.engine().PID)
	c.expect("FROM t", "[[7]]")
}
