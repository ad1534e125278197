package test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/duckherd/duckherd/test/drive"
)

// terminal is duckherd shell on a terminal.
type terminal struct {
	t    *testing.T
	cmd  *exec.Cmd
	keys *os.File

	mu     sync.Mutex
	unread string
}

func (w *world) shell(flags ...string) *terminal {
	needUnix(w.t, "pseudo-terminal of this kind")
	term := &terminal{t: w.t, cmd: w.command(append([]string{"shell"}, flags...)...)}
	term.cmd.Env = append(term.cmd.Env, "TERM=xterm", "NO_COLOR=1")
	var err error
	term.keys, err = pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 40, Cols: 200})
	must(w.t, err)
	go func() { _, _ = io.Copy(term, term.keys) }()
	w.t.Cleanup(func() {
		_, _, _ = term.cmd.Process.Kill(), term.cmd.Wait(), term.keys.Close()
		term.mu.Lock()
		if w.t.Failed() {
			w.t.Logf("the terminal then showed %q", term.unread)
		}
		term.mu.Unlock()
	})
	return term
}

func (term *terminal) Write(shown []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.unread += string(shown)
	return len(shown), nil
}

// press types keys, and waits for texts to be shown in that order.
func (term *terminal) press(keys string, texts ...string) {
	term.t.Helper()
	_, err := term.keys.WriteString(keys)
	must(term.t, err)
	for _, text := range texts {
		eventually(term.t, "the terminal shows "+text, func() bool {
			term.mu.Lock()
			defer term.mu.Unlock()
			_, after, shown := strings.Cut(term.unread, text)
			if shown {
				term.unread = after
			}
			return shown
		})
	}
}

func TestTheShellKeepsItsSessionThroughCtrlC(t *testing.T) {
	const ctrlC, ctrlD, up = "\x03", "\x04", "\x1b[A"
	w := newWorld(t)
	term := w.shell("--db-path", "shop.duckdb", "--read-write")
	term.press("", "shop> ")
	term.press("CREATE TABLE \"Order Lines\" AS SELECT 6 AS quantity; CREATE TEMP TABLE factors AS\r", "... ")
	term.press("\tSELECT 7 AS f;\r", "row in", "shop> ")

	term.press(drive.Runaway + ";\r")
	w.awaitBusy(drive.Runaway)
	term.press(ctrlC, "cancelled", "shop> ")
	term.press("DROP TABLE factors"+ctrlC, "^C", "shop> ")
	term.press("SELECT quant\t * f FROM \"Order L\t, facto\t;\r", "42", "row in", "shop> ")
	term.press(up+"\r", "42", "row in", "shop> ")

	term.press("BEGIN; DELETE FROM \"Order Lines\";\r", "not committed", "shop*> ")
	w.kill(w.engine().PID)
	term.press("SELECT 1;\r", "session_lost", "new session", "shop> ")
	term.press("DROP TABLE \"Order Lines\";\r", "was not run", "shop> ")
	term.press("BEGIN; DROP TABLE \"Order Lines\";\r", "not committed", "shop*> ")
	term.press(ctrlD, "rolled back")
	must(t, term.cmd.Wait())
	contains(t, w.mustRun("query", "--db-path", "shop.duckdb", `FROM "Order Lines"`), "6")

	history, err := os.ReadFile(filepath.Join(w.stateDir(), "shell_history"))
	must(t, err)
	contains(t, string(history), "CREATE TEMP TABLE factors AS SELECT 7 AS f;\n")
}

func TestTheShellRunsAScript(t *testing.T) {
	w := newWorld(t)
	for script, want := range map[string]string{
		"SET VARIABLE v = 41;\n.format csv\nSELECT getvariable('v') + 1 AS n": "n\n42\n",
		"FROM typo;\nSELECT 42 AS n;": "n\n--\n42\nduckherd: not every " +
			"statement succeeded\nexit status 1",
		"BEGIN;\nFROM typo;\nSELECT 42;": "The rest of the script was not " +
			"run\nexit status 1",
	} {
		cmd := w.command("shell")
		cmd.Stdin = strings.NewReader(script)
		output, err := cmd.CombinedOutput()
		if err != nil {
			output = append(output, err.Error()...)
		}
		if !strings.HasSuffix(string(output), want) {
			t.Errorf("%s\nprinted:\n%s", script, output)
		}
	}
}
