// Package test holds the black-box tests: they build the real binary, and use
// it as hosts, shells and other programs do.
package test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/duckherd/duckherd/test/drive"
)

var (
	binary string
	// raceLog is where the binary's race detector reports, if it has one.
	raceLog string
)

func TestMain(m *testing.M) { os.Exit(run(m)) }

func run(m *testing.M) int {
	// Property tests run from one seed unless -rapid.seed gives another.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")

	dir, err := os.MkdirTemp("", "duckherd-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	raceLog = filepath.Join(dir, "race")

	var flags []string
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings,
		debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = []string{"-race"}
	}
	if binary = os.Getenv("DUCKHERD_TEST_BINARY"); binary == "" {
		binary, err = drive.Build(dir, flags...)
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	code := m.Run()
	reports, _ := filepath.Glob(raceLog + ".*")
	for _, path := range reports {
		report, _ := os.ReadFile(path)
		fmt.Printf("the binary has a data race:\n%s", report)
		code = 1
	}
	return code
}
