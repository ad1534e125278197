package test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/test/drive"
)

func TestADaemonPutsBackItsSocketAndItsLock(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"its own socket": nil, "a given socket": {"--socket", "given.sock"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c := w.mcp(append(flags, sharedFile...)...)
			c.rows("CREATE TABLE herd_scratch.s AS SELECT 1")
			daemon := w.daemon()
			home := filepath.Dir(daemon.LogFile)
			for _, path := range []string{daemon.Socket, filepath.Join(home, "address"), filepath.Join(home, "lock")} {
				must(t, os.Remove(path))
				eventually(t, path+" is back", func() bool {
					_, err := os.Stat(path)
					return err == nil && len(statuses(w.stateDir())) == 1
				})
			}
			must(t, os.Remove(daemon.Socket))
			w.mcp(sharedFile...).expect("FROM herd_scratch.s", "[[1]]")
			c.expect("FROM herd_scratch.s", "[[1]]")
			equal(t, w.daemon().PID, daemon.PID)
			w.mustRun("stop")
			equal(t, w.exists("given.sock") || w.exists("given.sock.lock"), false)
		})
	}
}

func TestADaemonThatLosesItsFolderMakesWayForTheNext(t *testing.T) {
	needUnix(t, "way to remove a folder that is in use")
	t.Parallel()
	for name, damage := range map[string]func(home string) error{
		"state folder removed": func(home string) error { return os.RemoveAll(filepath.Dir(home)) },
		"state folder moved": func(home string) error {
			return os.Rename(filepath.Dir(home), filepath.Dir(home)+".old")
		},
		"home removed":         os.RemoveAll,
		"scratch data removed": func(home string) error { return os.RemoveAll(filepath.Join(home, "work")) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			flags := append([]string{"--release-after", "0"}, sharedFile...)
			first := w.mcp(flags...)
			first.rows("CREATE TABLE t AS SELECT 1 AS n")
			runaway, old := first.sql(drive.Runaway), w.daemon()
			w.awaitCall(drive.Runaway, task.Running)
			must(t, damage(filepath.Dir(old.LogFile)))

			second := w.mcp(flags...) // its daemon may start before the first has noticed
			first.stopped(runaway, "server_shutdown", "rolled_back")
			eventually(t, "the first daemon exits", func() bool { return !alive(old.PID) })
			for _, c := range []*client{second, first} {
				c.result("ping", nil)
				c.rows("INSERT INTO t VALUES (1); COMMIT; CREATE OR REPLACE TABLE herd_scratch.s AS FROM t")
			}
			second.expect("SELECT sum(n) FROM herd_scratch.s", "[[3]]")
			equal(t, w.daemon().Clients, 2)
		})
	}
}

func TestServeFailsWhenItsFolderIsRemoved(t *testing.T) {
	needUnix(t, "way to remove a folder that is in use")
	w := newWorld(t)
	server := w.serve(sharedFile...)
	w.direct().rows("CREATE TABLE t AS SELECT 5")
	must(t, os.RemoveAll(w.stateDir()))
	equal(t, server.exitCode(), 1)
	contains(t, server.log(), "lost its place in the state folder")
	equal(t, w.exists("db.duckdb.wal"), false)
	w.mcp(sharedFile...).expect("FROM t", "[[5]]")
}

func TestAPrivateDaemonKeepsItsClientWhenItsFolderIsRemoved(t *testing.T) {
	needUnix(t, "way to remove a folder that is in use")
	w := newWorld(t)
	c := w.mcp()
	c.rows("CREATE TABLE t AS SELECT 5")
	must(t, os.RemoveAll(w.stateDir()))
	eventually(t, "it has noticed", func() bool { return strings.Contains(c.log(), "no longer find") })
	c.expect("FROM t", "[[5]]")
}

// macOS refuses a connection to a live socket whose backlog is full, as this one does.
func TestASocketThatRefusesIsNotTakenFromADaemonThatLives(t *testing.T) {
	needUnix(t, "daemon on a unix socket")
	w := newWorld(t)
	server := w.serve("--socket", "given.sock")
	defer w.freeze(server.pid())()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: w.path("refusing.sock")})
	must(t, err)
	must(t, os.Rename(w.path("refusing.sock"), w.path("given.sock")))
	must(t, listener.Close())
	output, code := w.run(append([]string{"serve", "--socket", "given.sock"}, sharedFile...)...)
	equal(t, code, 1)
	contains(t, output, "in use by another daemon")
}
