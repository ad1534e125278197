package layout

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/duckherd/duckherd/persistence/system"
)

// RealPath resolves every symbolic link in a path that need not exist yet.
// The daemon and the engine both name a file by it.
func RealPath(path string) string {
	const maxLinks = 40
	for range maxLinks {
		if resolved, err := system.EvalLinks(path); err == nil {
			path, _ = filepath.Abs(resolved)
			return path
		}
		dir, base := Split(path)
		if dir == "" || base == "" {
			return path
		}
		dir = RealPath(dir)
		target, err := os.Readlink(filepath.Join(dir, base))
		if err != nil {
			return filepath.Join(dir, base)
		}
		path = system.Absolute(dir, target)
	}
	return path
}

var scheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+_]+:`)

// Scheme returns the start of a name that is no local path, such as "s3:" or "md:", or else "".
func Scheme(name string) string { return scheme.FindString(name) }

// Split is [filepath.Split], but for any separators at the end. A root has no name.
func Split(path string) (folder, name string) {
	return filepath.Split(strings.TrimRight(path, system.Separators))
}

// Below returns what a path adds to a folder, without a separator before it. Both are clean, and spelled alike.
func Below(dir, path string) (rest string, ok bool) {
	const separator = string(filepath.Separator)
	return strings.CutPrefix(path, strings.TrimSuffix(dir, separator)+separator)
}

// Holds reports whether path is dir or lies below it. Both are clean and absolute, and are compared as text.
func Holds(dir, path string) bool {
	below, ok := strings.CutPrefix(system.Comparable(path),
		strings.TrimRight(system.Comparable(dir), system.Separators))
	return ok && (below == "" || below[0] == filepath.Separator)
}

// IsFar reports whether a path is on a network share or a device, and not on that of the folder dir. Only
// Windows has such paths. Even to look at one contacts its host, and signs in there as the user.
func IsFar(path, dir string) bool {
	volume := filepath.VolumeName(path)
	return len(volume) > len("C:") && system.Comparable(volume) != system.Comparable(filepath.VolumeName(dir))
}

// RealUnlessFar is [RealPath] for a path that someone who works in dir has given. One that [IsFar] is not looked at.
func RealUnlessFar(path, dir string) string {
	if IsFar(path, dir) {
		return filepath.Clean(path)
	}
	return RealPath(path)
}
