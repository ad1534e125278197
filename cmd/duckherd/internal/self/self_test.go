package self

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/duckherd/duckherd/persistence/system"
)

func TestAReplacedBinaryStillStartsItself(t *testing.T) {
	dir := t.TempDir()
	if cmd, err := Command(dir); err != nil || cmd.Path != cmd.Args[0] {
		t.Fatalf("a binary that is in place starts as %v, %v", cmd, err)
	}

	// As on macOS after an upgrade, no path leads to the file that was loaded.
	old := filepath.Join(t.TempDir(), "duckherd")
	if err := os.WriteFile(old, []byte("the old version"), 0o700); err != nil {
		t.Fatal(err)
	}
	defer func(was *os.File) { _, loaded = loaded.Close(), was }(loaded)
	loaded, _ = system.Open(old)
	if err := os.Remove(old); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		cmd, err := Command(dir, "engine")
		if err != nil {
			t.Fatal(err)
		}
		if started, _ := os.ReadFile(cmd.Path); string(started) != "the old version" {
			t.Fatalf("it would start %s", cmd.Path)
		}
		if _, err := exec.LookPath(cmd.Path); err != nil {
			t.Error(err)
		}
	}
}
