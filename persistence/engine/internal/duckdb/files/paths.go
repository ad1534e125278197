// Package files resolves the paths in SQL, knows which files SQL must not write, and keeps the open databases locked.
package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/system"
)

// Absolute returns a name as a client in dir means it, and whether it is on this machine.
func Absolute(name, dir string) (path string, local bool) {
	if name, local = expand(name); !local {
		return name, false
	}
	return system.Absolute(dir, name), true
}

// expand resolves file:// and ~ as DuckDB does.
func expand(name string) (_ string, local bool) {
	for _, prefix := range []string{"file://localhost/", "file:///", "file:/"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return system.FileURLRoot + rest, true
		}
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, "~") {
		return home + name[1:], true
	}
	// DuckDB opens a URL of an unknown scheme as a file, and Windows would follow a ".." out of it.
	isURL := strings.Contains(name, "://") && layout.Scheme(name) != ""
	return name, !isURL || (system.CleansPaths && climbs(name))
}

// climbs reports whether a text may hold a path that leads to a folder above.
func climbs(text string) bool {
	return strings.Contains(text, "../") || strings.Contains(text, ".."+string(filepath.Separator))
}

// CheckName fails for a local name that the system does not read as a plain path, and says why.
func CheckName(name string) error {
	if name, local := expand(name); local {
		return system.CheckName(name)
	}
	return nil
}

// IsRelative reports whether a name depends on the working directory.
func IsRelative(name string) bool {
	name, local := expand(name)
	return local && filepath.VolumeName(name) == "" && strings.IndexAny(name, system.Separators) != 0
}

// Within reports whether path is dir or lies below it. It compares files and
// not names, as a file system may ignore case.
func Within(dir, path string) bool {
	for ; ; path = filepath.Dir(path) {
		if path == dir || sameFile(path, dir) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}

// WithinAny is [Within] for several folders.
func WithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, path) })
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
