package test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// onSmallDisk runs a command with a small file system of its own mounted on dir.
func onSmallDisk(w *world, dir string, command ...string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", append([]string{"-c", `mount -t tmpfs -o size=12m,mode=700 small "$0" && exec "$@"`, dir}, command...)...)
	cmd.Dir, cmd.Env = w.dir, append(w.env, "PATH="+os.Getenv("PATH"))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	return cmd
}

func TestAFullDiskRefusesNewTasksAndLosesNothingAcknowledged(t *testing.T) {
	w := newWorld(t)
	must(t, os.Mkdir(w.stateDir(), 0o700))
	if output, err := onSmallDisk(w, w.stateDir(), "true").CombinedOutput(); err != nil {
		t.Skipf("this user cannot mount a small disk: %v %s", err, output)
	}
	c := w.start(onSmallDisk(w, w.stateDir(), binary, "mcp", "--standalone", "--read-write", "--db-path", "db.duckdb")).speak(older)
	c.rows("CREATE TABLE t (n INTEGER)")
	running := c.startTask("SELECT sleep_ms(600000)")
	filler := fmt.Sprintf("/proc/%d/root%s/filler", c.pid(), w.stateDir())
	equal(t, os.WriteFile(filler, make([]byte, 12<<20), 0o600) != nil, true)

	accepted := 0
	for ; ; accepted++ {
		answer := c.wait(c.sendTask(object{"sql": fmt.Sprintf("INSERT INTO t VALUES (%d); SELECT repeat('x', 40000)", accepted)}))
		id := viewIn(answer.Result).TaskID
		if id == "" {
			contains(t, string(answer.Result), `"isError":true`, "journal cannot be written")
			equal(t, strings.Contains(string(answer.Result), "no space left") || strings.Contains(string(answer.Result), "disk is full"), true)
			break
		}
		equal(t, c.awaitTask(id).Status, "completed")
	}
	c.expect("SELECT count(*) FROM t", fmt.Sprintf("[[%d]]", accepted))
	contains(t, string(c.object(c.aboutTask("cancel", running))), `"status":"cancelled"`)

	must(t, os.Remove(filler))
	equal(t, c.awaitTask(c.startTask("SELECT 1")).Status, "completed")
}
