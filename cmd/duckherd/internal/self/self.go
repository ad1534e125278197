// Package self is what the running binary knows about itself: its version, and
// how to start another copy of it.
package self

import (
	"cmp"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"sync"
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

// Command returns a command that runs this same binary. On Linux that works even after the file has
// been deleted or upgraded, which may happen long before a daemon starts its next engine.
func Command(args ...string) *exec.Cmd {
	const running = "/proc/self/exe"
	path, _ := os.Executable()
	cmd := &exec.Cmd{Path: path, Args: append([]string{path}, args...)}
	if loaded, err := os.Stat(running); err == nil {
		if named, err := os.Stat(path); err != nil || !os.SameFile(loaded, named) {
			cmd.Path = running
		}
	}
	return cmd
}
