package test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/test/drive"
)

// hang is how long anything may take before a test calls it a hang.
const hang = 90 * time.Second

// world is a user with a home, a state folder and a working directory of their own.
type world struct {
	t         *testing.T
	root, dir string
	env       []string
	// team and teamToken are set by bareOverHTTP.
	team      *team
	teamToken string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	root, err := os.MkdirTemp(shortTemp, "dh")
	must(t, err)
	root, err = filepath.EvalSymlinks(root)
	must(t, err)
	w := &world{t: t, root: root, dir: filepath.Join(root, "work"), env: environment(root)}
	must(t, os.Mkdir(w.dir, 0o700))
	t.Cleanup(func() {
		killDaemons(w.stateDir())
		_ = os.RemoveAll(root)
	})
	return w
}

func environment(home string) []string {
	return slices.Clip(append(systemEnvironment(home),
		"HOME="+home, "TZ=UTC", "DUCKHERD_STATE_DIR="+filepath.Join(home, "state"), "DUCKHERD_NO_AUTOINSTALL=1",
		"GORACE=atexit_sleep_ms=0 log_path="+raceLog,
	))
}

func (w *world) stateDir() string { return filepath.Join(w.root, "state") }

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

func (w *world) write(name, content string) {
	w.t.Helper()
	must(w.t, os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	must(w.t, os.WriteFile(w.path(name), []byte(content), 0o600))
}

func (w *world) exists(name string) bool {
	_, err := os.Lstat(w.path(name))
	return err == nil
}

// symlink makes a symbolic link, or skips the test where that takes a privilege.
func symlink(t *testing.T, target, link string) {
	t.Helper()
	err := os.Symlink(target, link)
	if _, missing := os.Lstat(link); missing != nil {
		needUnix(t, "symbolic links for this user")
	}
	must(t, err)
}

// in returns the same user in another working directory.
func (w *world) in(dir string) *world {
	other := *w
	other.dir = w.path(dir)
	must(w.t, os.MkdirAll(other.dir, 0o700))
	return &other
}

func (w *world) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env = w.dir, w.env
	return cmd
}

// run runs a command to its end, and returns all that it printed.
func (w *world) run(args ...string) (output string, code int) {
	w.t.Helper()
	cmd := w.command(args...)
	var printed bytes.Buffer
	cmd.Stdout, cmd.Stderr = &printed, &printed
	must(w.t, cmd.Start())
	defer time.AfterFunc(hang, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	return printed.String(), cmd.ProcessState.ExitCode()
}

func (w *world) mustRun(args ...string) string {
	w.t.Helper()
	output, code := w.run(args...)
	if code != 0 {
		w.t.Fatalf("duckherd %q exited with %d:\n%s", args, code, output)
	}
	return output
}

// start starts a process, and sends it nothing.
func (w *world) start(cmd *exec.Cmd) *client {
	w.t.Helper()
	log, err := os.CreateTemp(w.root, "stderr")
	must(w.t, err)
	defer log.Close()
	cmd.Stderr = log
	process, err := drive.Start(cmd)
	must(w.t, err)
	c := &client{t: w.t, Client: process.Client, process: process, logFile: log.Name()}
	w.t.Cleanup(func() {
		process.Kill()
		if w.t.Failed() {
			w.t.Logf("%q printed:\n%.3000s", cmd.Args[1:], c.log())
		}
	})
	return c
}

// mcp starts `duckherd mcp` as a host of protocol version 2025-11-25 does.
func (w *world) mcp(flags ...string) *client {
	w.t.Helper()
	return w.bare(flags...).speak(legacy)
}

func (w *world) bare(flags ...string) *client {
	w.t.Helper()
	if *allOverHTTP || strings.HasPrefix(w.t.Name(), overHTTP) {
		return w.bareOverHTTP(flags...)
	}
	return w.start(w.command(append([]string{"mcp"}, flags...)...))
}

// serve starts `duckherd serve`, and returns when it listens.
func (w *world) serve(flags ...string) *client {
	w.t.Helper()
	server := w.start(w.command(append([]string{"serve"}, flags...)...))
	eventually(w.t, "serve listens", func() bool {
		return slices.ContainsFunc(statuses(w.stateDir()), func(s control.Status) bool { return s.PID == server.pid() })
	})
	return server
}

func (w *world) socket() system.Conn {
	w.t.Helper()
	conn, err := system.Dial(w.daemon().Socket)
	must(w.t, err)
	w.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// direct speaks MCP straight on the one daemon's socket.
func (w *world) direct() *client {
	w.t.Helper()
	conn := w.socket()
	return (&client{t: w.t, Client: drive.NewClient(conn, conn)}).speak(legacy)
}

// ask puts a control request to each daemon of a state folder that answers.
func ask[Answer any](stateDir string, request func(control.Client, context.Context) (Answer, error)) []Answer {
	var answers []Answer
	addresses, _ := filepath.Glob(filepath.Join(stateDir, "*", "address"))
	for _, address := range addresses {
		socket, _ := system.ReadAddress(address)
		conn, err := system.Dial(socket)
		if err != nil {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), hang)
		daemon := control.NewClient(conn)
		if answer, err := request(daemon, ctx); err == nil {
			answers = append(answers, answer)
		}
		daemon.Close()
		cancel()
	}
	return answers
}

func statuses(stateDir string) []control.Status { return ask(stateDir, control.Client.Status) }

func killDaemons(stateDir string) {
	for _, tree := range ask(stateDir, control.Client.Tree) {
		_ = kill(tree.PID)
		for deadline := time.Now().Add(hang); (alive(tree.PID) || alive(child(tree.Root, "engine").PID)) &&
			time.Now().Before(deadline); {
			time.Sleep(pollEvery)
		}
	}
}

func (w *world) daemon() control.Status {
	w.t.Helper()
	return only(w.t, statuses(w.stateDir()))
}

func (w *world) tree() task.Node {
	w.t.Helper()
	return only(w.t, ask(w.stateDir(), control.Client.Tree)).Root
}

func child(parent task.Node, name string) task.Node {
	return parent.Children[slices.IndexFunc(parent.Children, func(n task.Node) bool { return n.Name == name })]
}

func (w *world) engine() task.Node { return child(w.tree(), "engine") }

// awaitCall returns the node of the call with that SQL, once it is in that state.
func (w *world) awaitCall(sql string, state task.Phase) (found task.Node) {
	w.t.Helper()
	eventually(w.t, "the call is "+string(state), func() bool {
		tree := w.tree()
		return slices.ContainsFunc(child(tree, "tasks").Children, func(n task.Node) bool {
			found = n
			return n.SQL == sql && n.State == string(state) &&
				(state != task.Running || child(tree, "engine").State != "starting")
		})
	})
	return found
}

// awaitBusy returns once the engine has spent CPU time, so that a query sent
// before is past its start.
func (w *world) awaitBusy(sql string) {
	w.t.Helper()
	w.awaitCall(sql, task.Running)
	pid := w.engine().PID
	before := cpuTime(pid)
	eventually(w.t, "the engine is busy", func() bool { return cpuTime(pid) >= before+0.1 })
}

// awaitQuiet returns once the engine has confirmed the end of every call.
func (w *world) awaitQuiet() {
	w.t.Helper()
	eventually(w.t, "no call is left", func() bool { return len(child(w.tree(), "tasks").Children) == 0 })
}

func kill(pid int) error { return sendSignal(pid, syscall.SIGKILL) }

// kill kills a process that the test started, or that one of those did.
func (w *world) kill(pid int) {
	w.t.Helper()
	must(w.t, kill(pid))
	eventually(w.t, "the killed process is gone", func() bool { return !alive(pid) })
}

const pollEvery = 5 * time.Millisecond

// eventually waits for a state of another process that has no event to wait on.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(hang); !holds(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %.600v, want %.600v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from: %.1500s", part, text)
		}
	}
}

func only[T any](t *testing.T, all []T) T {
	t.Helper()
	if len(all) != 1 {
		t.Fatalf("want exactly one, got %+v", all)
	}
	return all[0]
}

func decode[T any](t *testing.T, raw []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(raw, &value); err != nil {
		t.Fatalf("%v in: %.600s", err, raw)
	}
	return value
}

// cpuTime is in seconds.
func cpuTime(pid int) float64 {
	times, err := (&process.Process{Pid: int32(pid)}).Times()
	if err != nil {
		return 0
	}
	return times.User + times.System
}
