//go:build unix

package system

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	// Separators are the characters that end a folder's name in a path.
	Separators = "/"
	// HomeVariable names the user's home folder, for Go and for DuckDB.
	HomeVariable = "HOME"
	// FileURLRoot is what DuckDB puts in the place of file:/// to make a path.
	FileURLRoot = "/"
	// CleansPaths says that ".." is resolved by the text alone, so that it leads even out of a folder that is missing.
	CleansPaths = false
)

// UserTemp is this user's folder in /tmp. It ignores TMPDIR, which differs between a terminal and a host.
func UserTemp() string { return fmt.Sprintf("/tmp/duckherd-%d", os.Getuid()) }

// Absolute returns the path that the system would open for a name in a process that works in dir.
func Absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	// Not filepath.Join, which would resolve ".." across a symbolic link wrongly.
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// CheckName fails for a name that the system does not read as a plain path, and says why. Only Windows has such names.
func CheckName(string) error { return nil }

// Comparable returns a path in a form in which those spellings are equal that always mean the same.
func Comparable(path string) string { return path }

// OwnFolder is where the system keeps itself, if a host may start a server there.
func OwnFolder() string { return "" }

// EvalLinks resolves every link in a path that exists.
func EvalLinks(path string) (string, error) { return filepath.EvalSymlinks(path) }

// IsLink reports whether a file of this mode may lead elsewhere.
func IsLink(mode os.FileMode) bool { return mode&os.ModeSymlink != 0 }

// StoredName returns the name under which a folder lists what name finds in it, where the system can tell.
// It returns "" for what may be a short name, in a folder that cannot be listed.
func StoredName(_, name string) string { return name }

// Alias returns another path for a folder, which has none of the names in its own. It may make a link at link.
func Alias(folder, link string) (string, error) {
	if err := os.Symlink(folder, link); err != nil && !os.IsExist(err) {
		return "", err
	}
	return link, nil
}

// WriteAddress leaves a path at another path, for [ReadAddress].
func WriteAddress(at, path string) error {
	_ = os.Remove(at) // if this fails, Symlink reports it
	return os.Symlink(path, at)
}

// ReadAddress returns what [WriteAddress] has left.
func ReadAddress(at string) (string, error) { return os.Readlink(at) }
