package confine

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/duckherd/duckherd/test/need"
)

const rootVariable = "CONFINE_TEST_ROOT"

// The test runs itself again, since there is no way back.
func TestAConfinedProcessReachesOnlyItsFolders(t *testing.T) {
	abi, _ := kernel.LandlockGetABIVersion()
	if abi < 4 {
		need.Missing(t, "this kernel has no Landlock that covers the network")
	}
	root := os.Getenv(rootVariable)
	if root == "" {
		again := exec.Command(os.Args[0], "-test.run", t.Name())
		again.Env = append(os.Environ(), rootVariable+"="+t.TempDir())
		if output, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}

	in := func(name string) string { return filepath.Join(root, name) }
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	for _, dir := range []string{"a", "b", "readable", "other"} {
		err = errors.Join(err, os.Mkdir(in(dir), 0o700), os.WriteFile(in(dir+"/f"), nil, 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	started, confined, onOlderThread := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		runtime.LockOSThread()
		close(started)
		<-confined
		onOlderThread <- errorOf(os.ReadFile(in("other/f")))
	}()
	<-started
	allowed, err := Enter([]string{in("a"), in("b"), in("missing")}, []string{in("readable")})
	close(confined)
	if err := errors.Join(err, allowed.Check(), os.Rename(in("a/f"), in("b/g")),
		errorOf(os.ReadFile(in("readable/f")))); err != nil {
		t.Fatal(err)
	}
	for what, err := range map[string]error{
		"a read elsewhere":          errorOf(os.ReadFile(in("other/f"))),
		"a read on an older thread": <-onOlderThread,
		"a listing of the parent":   errorOf(os.ReadDir(root)),
		"a write where it may read": os.WriteFile(in("readable/g"), nil, 0o600),
		"a connection":              errorOf(net.Dial("tcp", listener.Addr().String())),
	} {
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s gave %v", what, err)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }
