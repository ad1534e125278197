package link

import (
	"os"
	"path/filepath"
	"strings"
)

// RealPath resolves every symbolic link in a path that need not exist yet. Both
// ends of the link name a file by it.
func RealPath(path string) string {
	const maxLinks = 40
	for range maxLinks {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path, _ = filepath.Abs(resolved)
			return path
		}
		dir, base := filepath.Split(strings.TrimRight(path, "/"))
		if dir == "" {
			return path
		}
		dir = RealPath(dir)
		target, err := os.Readlink(filepath.Join(dir, base))
		if err != nil {
			return filepath.Join(dir, base)
		}
		if path = target; !filepath.IsAbs(target) {
			path = dir + "/" + target
		}
	}
	return path
}
