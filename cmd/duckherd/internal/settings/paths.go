package settings

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
)

// IsFile reports whether the database is a local file, which daemons share.
func (s *Settings) IsFile() bool { return filepath.IsAbs(s.Database) }

// IsRemote reports whether the database is a cluster, or a name that only DuckDB understands.
func (s *Settings) IsRemote() bool { return !s.IsFile() && s.Database != link.InMemory }

// Home returns the user's home folder, even where a host has stripped the
// environment, or "" if there is none.
func Home() string {
	if home := os.Getenv(system.HomeVariable); filepath.IsAbs(home) {
		return home
	}
	if current, err := user.Current(); err == nil {
		if _, err := os.Stat(current.HomeDir); err == nil {
			return current.HomeDir
		}
	}
	return ""
}

func (s *Settings) resolvePaths() error {
	var err error
	if s.Dir, err = os.Getwd(); err != nil {
		s.Dir = "/" // it has been deleted
	}
	if err := refuseUnexpanded(s.flags(), s.absolute); err != nil {
		return err
	}
	if s.WorkDir != "" {
		s.Dir = filepath.Clean(s.absolute(s.WorkDir))
		if err := os.Chdir(s.Dir); err != nil {
			return fmt.Errorf("--work-dir %s: %w", s.WorkDir, errors.Unwrap(err))
		}
	}
	s.StartDir, s.UserHome = s.Dir, Home()
	switch _, err := os.Lstat(s.Database); {
	case s.Database == "" || strings.HasPrefix(s.Database, link.InMemory):
		s.Database = link.InMemory
	case s.IsCluster():
		if err := s.resolveCluster(); err != nil {
			return err
		}
	case err == nil || layout.Scheme(s.Database) == "":
		s.Database = layout.RealPath(s.absolute(s.Database))
	}
	switch home := Home(); {
	case s.StateDir != "":
		s.StateDir = filepath.Clean(s.absolute(s.StateDir))
	case home != "":
		s.StateDir = filepath.Join(home, ".local", "state", "duckherd")
	default:
		s.StateDir = filepath.Join(system.UserTemp(), "state")
	}
	for _, path := range []*string{&s.Socket, &s.Tools, &s.Policy, &s.ExportDir, &s.HomeDir} {
		if *path != "" {
			*path = filepath.Clean(s.absolute(*path))
		}
	}
	if s.Notes != "" {
		s.Notes = layout.RealPath(s.absolute(s.Notes))
	}
	if err := s.resolveAllowDirs(); err != nil {
		return err
	}
	return s.readInitSQL()
}

// absolute makes a path absolute. It also expands ~, because hosts start servers without a shell.
func (s *Settings) absolute(path string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		path = Home() + path[1:]
	}
	return system.Absolute(s.Dir, path)
}

func (s *Settings) readInitSQL() error {
	if s.InitSQL == "" {
		return nil
	}
	content, err := system.ReadFile(s.absolute(s.InitSQL))
	if err == nil {
		s.InitFile = s.absolute(s.InitSQL)
		s.InitSQL = strings.TrimPrefix(string(content), "\uFEFF")
	} else if strings.HasSuffix(s.InitSQL, ".sql") && !strings.ContainsAny(s.InitSQL, ";\n") {
		return fmt.Errorf("--init-sql: %w", err)
	}
	s.InitSQL = strings.TrimSpace(s.InitSQL)
	return nil
}
