package locate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/system"
)

// newSettings has a state folder whose path is short enough for a socket.
func newSettings(t *testing.T) *settings.Settings {
	t.Helper()
	dir, err := os.MkdirTemp(filepath.Dir(system.UserTemp()), "dh")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return &settings.Settings{StateDir: dir, Database: "/data/shop.duckdb"}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func claim(t *testing.T, home Home) *Claim {
	t.Helper()
	c, err := home.Claim(t.Context())
	must(t, err)
	t.Cleanup(c.Release)
	return c
}

func listen(t *testing.T, home Home, socket string) *Claim {
	t.Helper()
	c := claim(t, home)
	_, err := c.Listen(socket)
	must(t, err)
	return c
}

func isReachable(home Home) bool {
	conn, err := home.dial()
	return err == nil && conn.Close() == nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestAHomeHasOneDaemonAtATime(t *testing.T) {
	home := HomeOf(newSettings(t))
	first := claim(t, home)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := home.Claim(ended); err == nil {
		t.Fatal("a home was claimed twice")
	}
	first.Release()
	if _, err := home.dial(); !errors.Is(err, ErrNoDaemon) || exists(first.Work()) {
		t.Fatalf("a released home is not clean: %v", err)
	}
	listen(t, home, "")
	if !isReachable(home) {
		t.Error("the next daemon cannot be reached")
	}
}

func TestARemovedLockAndSocketAreRestored(t *testing.T) {
	home := HomeOf(newSettings(t))
	c := listen(t, home, "")
	for _, path := range []string{c.Socket(), home.address(), home.lock()} {
		must(t, os.Remove(path))
		if c.Intact() {
			t.Fatalf("the removal of %s was not noticed", path)
		}
		_, err := c.Restore()
		must(t, err)
		if !c.Intact() || !isReachable(home) {
			t.Fatalf("%s was not restored", path)
		}
	}
	must(t, os.RemoveAll(c.Work()))
	if _, err := c.Restore(); err == nil {
		t.Error("a daemon goes on without its work folder")
	}
}

func TestAHomeLeadsToASocketOutsideIt(t *testing.T) {
	s := newSettings(t)
	socket := filepath.Join(s.StateDir, "short.sock")
	listen(t, HomeOf(s), socket)
	if !isReachable(HomeOf(s)) {
		t.Error("the home does not lead to its socket")
	}
}

func TestAGivenSocketPathNeverReplacesWhatIsInUse(t *testing.T) {
	s := newSettings(t)
	socket, file := filepath.Join(s.StateDir, "a.sock"), filepath.Join(s.StateDir, "notes.txt")
	must(t, os.WriteFile(file, nil, 0o600))
	listen(t, HomeOf(s), socket)
	for path, want := range map[string]string{
		socket: "in use", file: "not a socket", socket + strings.Repeat("x", system.MaxSocketPath): "too long",
	} {
		if _, err := claim(t, PrivateHome(s)).Listen(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", path, err, want)
		}
	}
	if !isReachable(HomeOf(s)) || !exists(file) {
		t.Error("a refused daemon removed what was there")
	}
}

func TestOnlyTheHomesOfDeadPrivateDaemonsAreSwept(t *testing.T) {
	s := newSettings(t)
	alive, dead, starting, shared := PrivateHome(s), PrivateHome(s), PrivateHome(s), HomeOf(s)
	claim(t, alive)
	must(t, errors.Join(starting.Create(), os.MkdirAll(dead.work(), 0o700), os.MkdirAll(shared.work(), 0o700)))
	sweepAbandoned(s.StateDir)
	for home, want := range map[Home]bool{alive: true, dead: false, starting: true, shared: true} {
		if exists(string(home)) != want {
			t.Errorf("%s exists: %t, want %t", home, !want, want)
		}
	}
}

// Stored tasks and history are found by these names.
func TestTheNameOfAHomeIsStableAndHoldsNoSecret(t *testing.T) {
	for database, want := range map[string]string{
		"/data/shop.duckdb":                 "shop-bcb433627d3ec48b",
		"/data/my shop's very long name.db": "my_shop_s_very_l-3721424873c253ea",
		"md:shop?motherduck_token=secret":   "remote-71291e8827095eab",
	} {
		if got := HomeOf(&settings.Settings{Database: database}); string(got) != want {
			t.Errorf("the home of %s is %s, want %s", database, got, want)
		}
	}
}
