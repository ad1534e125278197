package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/duckherd/duckherd/test/need"
)

// onSmallDisk runs a command with a small file system of its own mounted on dir.
func onSmallDisk(w *world, dir string, command ...string) *exec.Cmd {
	cmd := exec.Command("/bin/sh",
		append([]string{"-c", `mount -t tmpfs -o size=12m,mode=700 small "$0" && exec "$@"`, dir}, command...)...)
	cmd.Dir, cmd.Env = w.dir, append(w.env, "PATH="+os.Getenv("PATH"))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	return cmd
}

func mcpOnSmallDisk(w *world, dir string, flags ...string) *client {
	if output, err := onSmallDisk(w, dir, "true").CombinedOutput(); err != nil {
		need.Missing(w.t, "this user cannot mount a small disk: %v %s", err, output)
	}
	command := append([]string{binary, "mcp", "--standalone", "--read-write", "--release-after", "0"}, flags...)
	return w.start(onSmallDisk(w, dir, command...)).speak(older)
}

// fill takes all of a server's small disk but spare bytes, until free is called.
func fill(server *client, dir string, spare int64) (free func()) {
	t, filler := server.t, fmt.Sprintf("/proc/%d/root%s/filler", server.pid(), dir)
	equal(t, errors.Is(os.WriteFile(filler, make([]byte, 12<<20), 0o600), syscall.ENOSPC), true)
	info, err := os.Stat(filler)
	must(t, err)
	must(t, os.Truncate(filler, info.Size()-spare))
	return func() { must(t, os.Remove(filler)) }
}

func TestAFullDiskRefusesNewTasksAndLosesNothingAcknowledged(t *testing.T) {
	w := newWorld(t)
	must(t, os.Mkdir(w.stateDir(), 0o700))
	c := mcpOnSmallDisk(w, w.stateDir(), "--db-path", "db.duckdb")
	c.rows("CREATE TABLE t (n INTEGER)")
	running := c.startTask("SELECT sleep_ms(600000)")
	free := fill(c, w.stateDir(), 0)

	accepted := 0
	for ; ; accepted++ {
		answer := c.wait(c.sendTask(object{"sql": fmt.Sprintf("INSERT INTO t VALUES (%d); SELECT repeat('x', 40000)",
			accepted)}))
		id := viewIn(answer.Result).TaskID
		if id == "" {
			contains(t, string(answer.Result), `"isError":true`, "journal cannot be written")
			equal(t, strings.Contains(string(answer.Result), "no space left") ||
				strings.Contains(string(answer.Result), "disk is full"), true)
			break
		}
		equal(t, c.awaitTask(id).Status, "completed")
	}
	c.expect("SELECT count(*) FROM t", fmt.Sprintf("[[%d]]", accepted))
	contains(t, string(c.object(c.aboutTask("cancel", running))), `"status":"cancelled"`)

	free()
	equal(t, c.awaitTask(c.startTask("SELECT 1")).Status, "completed")
}

func TestAFullDiskUnderTheDatabaseFailsWritesTrulyAndLosesNone(t *testing.T) {
	w := newWorld(t)
	disk := w.in("disk").dir
	c := mcpOnSmallDisk(w, disk, "--db-path", "disk/db.duckdb")
	c.rows("CREATE TABLE t (batch INTEGER, text VARCHAR)")
	free := fill(c, disk, 1<<20)

	// Small writes go to the log, large ones to the file, and a checkpoint moves one to the other.
	kept, refused := 0, 0
	for batch, rows := range []int{1, 5000, 200000, 1, 5000, 0, 1, 50000, 5000, 5000, 5000, 5000, 5000, 5000, 0, 1} {
		sql := fmt.Sprintf("INSERT INTO t SELECT %d, md5(n::VARCHAR) FROM range(%d) t(n)", batch, rows)
		if rows == 0 {
			sql = "CHECKPOINT"
		}
		answer := c.wait(c.sql(sql))
		if answer.Error == nil && !decode[toolResult](t, answer.Result).IsError {
			kept += rows
		} else {
			contains(t, string(answer.Line), "No space left", "rolled_back")
			refused++
		}
		c.expect("SELECT count(*) FROM t", fmt.Sprintf("[[%d]]", kept))
	}
	equal(t, kept > 0 && refused > 0, true)

	w.kill(w.engine().PID)
	free()
	eventually(t, "the daemon has seen the engine die", func() bool { return w.engine().PID == 0 })
	c.expect("INSERT INTO t VALUES (0, ''); COMMIT; CHECKPOINT; SELECT count(*) FROM t", fmt.Sprintf("[[%d]]", kept+1))
}

func TestAWriteWhoseUndoDoesNotFitTheDiskSaysSo(t *testing.T) {
	w := newWorld(t)
	must(t, os.Mkdir(w.stateDir(), 0o700))
	c := mcpOnSmallDisk(w, w.stateDir(), "--db-path", "db.duckdb")
	c.change("CREATE TABLE t AS " + noise(300_000))
	small := c.change("INSERT INTO t VALUES (1)")
	free := fill(c, w.stateDir(), 1<<20)
	c.isIrreversible("UPDATE t SET n = n + 1 WHERE n > 1", "update 300,000 rows of t", "no space left")
	c.isIrreversible("DELETE FROM t", "no space left")
	c.commitsForGood("CREATE TABLE u (n UHUGEINT); COMMIT; INSERT INTO u FROM t", "create u 0, insert u 300001",
		"no space left")
	free()
	c.undo(small)
	c.expect("SELECT count(*) FROM t", "[[300000]]")
}

func TestAFullDiskRefusesABranchAndLeavesNone(t *testing.T) {
	w := newWorld(t)
	must(t, os.Mkdir(w.stateDir(), 0o700))
	c := mcpOnSmallDisk(w, w.stateDir(), "--db-path", "db.duckdb", "--branch-limit", "1GB")
	c.rows(smallShop + "; COMMIT; CHECKPOINT")
	free := fill(c, w.stateDir(), 200<<10)
	c.failsWith(c.Tool("branch", object{"action": "create", "name": "b"}), "IOException", "too full")
	free()
	equal(t, len(c.branchNames()), 0)
	c.expect("SELECT count(*) FROM people", "[[3]]")
}
