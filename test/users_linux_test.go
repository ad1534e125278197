package test

import (
	"fmt"
	"os"
	"testing"

	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/duckherd/duckherd/test/need"
)

func TestTheKernelConfinesASandboxedEngine(t *testing.T) {
	if abi, _ := kernel.LandlockGetABIVersion(); abi < 2 {
		need.Missing(t, "this kernel has no Landlock")
	}
	w := newWorld(t)
	w.mcp("--allow-dir", ".").rows("SELECT 1")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.engine().PID))
	must(t, err)
	contains(t, string(status), "NoNewPrivs:\t1") // all that shows of it from outside
}
