package install

import (
	"crypto/sha256"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/system"
)

func thisMachine(home string) (machine, error) {
	binary, err := os.Executable()
	// A package manager keeps each version in a folder of its own, and a link on the PATH to the current one.
	if link, missing := exec.LookPath("duckherd"); missing == nil && !inCache(link) && isSameFile(link, binary) {
		binary = link
	}
	return machine{os: runtime.GOOS, home: home, binary: binary, getenv: os.Getenv}, err
}

// command returns the path that hosts should start. That is a copy of the binary if it is in a cache,
// whose owner may remove it at any time.
func (m machine) command() string {
	if !inCache(m.binary) {
		return m.binary
	}
	return filepath.Join(m.home, ".local", "share", "duckherd", "bin", filepath.Base(m.binary))
}

// inCache reports whether a path is where go run, npx or one of its kind keeps programs.
func inCache(path string) bool {
	dir := filepath.Dir(path)
	// The cache of Go may be anywhere. It names a program's folder by a hash.
	if hash, ok := strings.CutSuffix(filepath.Base(dir), "-d"); ok && len(hash) == 2*sha256.Size {
		return true
	}
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(dir), "/"), func(folder string) bool {
		switch strings.TrimRight(folder, "0123456789") {
		case "_npx", ".pnpm", "go-build", "fnm_multishells":
			return true
		}
		return strings.HasPrefix(folder, "bunx-") || strings.HasPrefix(folder, "xfs-") // Bun's and Yarn's
	})
}

func isSameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// hasSameContent reports whether two files can be read, and are equal.
func hasSameContent(a, b string) bool {
	first := digest(a)
	return first != "" && first == digest(b)
}

func digest(path string) string {
	file, err := system.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return string(hash.Sum(nil))
}

func copyBinary(from, to string) error {
	source, err := system.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return replaceFile(to, source, 0o755, func() error {
		// Windows cannot replace a program that runs, but it can rename it.
		if runtime.GOOS == "windows" && os.Remove(to) != nil {
			_ = system.Rename(to, to+".old")
		}
		return nil
	})
}
