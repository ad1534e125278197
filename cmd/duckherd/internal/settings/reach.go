package settings

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/system"
)

// NamesDirs reports whether AllowDirs replaces the folders that the client may reach by default.
func (s *Settings) NamesDirs() bool { return len(s.AllowDirs) > 0 || s.Listens }

// Reach returns the files and hosts that the client's SQL may use on a daemon of that database. sealed
// is set if the daemon already confines every call to AllowDirs.
func (s *Settings) Reach(database string, sealed bool) identity.Reach {
	switch {
	case (s.Person || s.NoSandbox) && (sealed || !s.NamesDirs()):
		return identity.Reach{Everywhere: true}
	case s.NamesDirs():
		return identity.Reach{Dirs: s.AllowDirs, Network: s.AllowNetwork}
	}
	dirs := []string{layout.RealPath(s.Dir)}
	if filepath.IsAbs(database) {
		dirs = append(dirs, filepath.Dir(database))
	} else if lake, ok := strings.CutPrefix(database, "ducklake:"); ok && layout.Scheme(lake) == "" {
		dirs = append(dirs, filepath.Dir(layout.RealPath(s.absolute(lake))))
	}
	return identity.Reach{Dirs: slices.DeleteFunc(slices.Compact(dirs), s.holdsHome), Network: s.AllowNetwork}
}

// holdsHome reports whether a folder is the user's home folder, one above it, or the system's own.
// A host may have changed $HOME, so the home in the user database is checked too.
func (s *Settings) holdsHome(dir string) bool {
	info, err := os.Stat(dir)
	if own := system.OwnFolder(); err != nil || (own != "" && layout.Holds(own, dir)) {
		return true
	}
	homes := []string{"/", s.UserHome, Home()}
	if current, err := user.Current(); err == nil {
		homes = append(homes, current.HomeDir)
	}
	for _, home := range slices.Compact(homes) {
		for above := layout.RealPath(home); home != ""; above = filepath.Dir(above) {
			if other, err := os.Stat(above); err == nil && os.SameFile(info, other) {
				return true
			}
			if above == filepath.Dir(above) {
				break
			}
		}
	}
	return false
}

// resolveAllowDirs makes the paths of --allow-dir absolute, and checks that each is a folder. A file
// whose name starts with a dot is accepted too, since allowing its folder would not allow it.
func (s *Settings) resolveAllowDirs() error {
	for i, dir := range s.AllowDirs {
		s.AllowDirs[i] = layout.RealPath(s.absolute(dir))
		info, err := os.Stat(s.AllowDirs[i])
		if dir == "" || err != nil || (!info.IsDir() && !strings.HasPrefix(info.Name(), ".")) {
			return fmt.Errorf("--allow-dir %s is not a folder", dir)
		}
	}
	s.AllowDirs = slices.Compact(slices.Sorted(slices.Values(s.AllowDirs)))
	return nil
}
