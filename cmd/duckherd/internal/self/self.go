// Package self is what the running binary knows about itself: its version, and
// how to start another copy of it.
package self

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/system"
)

// A release sets these when it links, since its source may have no git metadata.
var releaseVersion, releaseCommit string

// Version is the release's or the module's version, or "devel".
var Version = sync.OnceValue(func() string {
	if releaseVersion != "" {
		return releaseVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
})

// Commit is the commit that the binary was built from, or "unknown".
func Commit() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return cmp.Or(releaseCommit, "unknown")
}

// loaded is this binary's file, opened before an upgrade can take its name. It is nil if it cannot be read.
var loaded = func() *os.File {
	if file, err := system.Open(system.RunningBinary); err == nil {
		return file
	}
	path, _ := os.Executable()
	file, _ := system.Open(path)
	return file
}()

// copying keeps two engines that start at once from writing the same copy.
var copying sync.Mutex

// Command returns a command that runs this same binary, even after its file has been deleted or
// upgraded. That may happen long before a daemon starts its next engine. If no path leads to
// the binary any more, a copy of it is made in dir.
func Command(dir string, args ...string) (*exec.Cmd, error) {
	path, _ := os.Executable()
	cmd := &exec.Cmd{Path: path, Args: append([]string{path}, args...)}
	if loaded == nil || leadsHere(path) {
		return cmd, nil
	}
	if leadsHere(system.RunningBinary) {
		cmd.Path = system.RunningBinary
		return cmd, nil
	}
	cmd.Path = filepath.Join(dir, fmt.Sprintf("%d-%s", os.Getpid(), filepath.Base(path)))
	if err := copyTo(cmd.Path); err != nil {
		return nil, fmt.Errorf("%s has been replaced, and the running version cannot be copied: %w", path, err)
	}
	return cmd, nil
}

func leadsHere(path string) bool {
	ours, err := loaded.Stat()
	found, foundErr := os.Stat(path)
	return err == nil && foundErr == nil && os.SameFile(ours, found)
}

func copyTo(path string) error {
	copying.Lock()
	defer copying.Unlock()
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + ".new"
	defer os.Remove(draft)
	if err := disk.Copy(draft, loaded, func(float64) error { return nil }); err != nil {
		return err
	}
	return system.Rename(draft, path)
}
