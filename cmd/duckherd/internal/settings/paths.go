package settings

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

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

// variable matches ${NAME}, {{name}}, and $NAME or %NAME% at the start of a
// file's or folder's name.
var variable = regexp.MustCompile(`\$\{[^}]*\}|\{\{[^}]*\}\}|(?:^|/)(?:\$[A-Za-z_]\w*|%[A-Za-z_]\w*%)`)

// refuseUnexpanded refuses a variable that a host has passed on without expanding it. It would
// otherwise become the name of a new database or folder.
func refuseUnexpanded(set *pflag.FlagSet, absolute func(string) string) (err error) {
	set.VisitAll(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, repeatable := f.Value.(pflag.SliceValue); repeatable {
			values = list.GetSlice()
		}
		for _, value := range values {
			at := variable.FindStringIndex(filepath.ToSlash(value))
			// SQL has its own uses for $.
			if at == nil || (f.Name == "init-sql" && strings.ContainsAny(value, " \t\n")) {
				continue
			}
			rest, _, _ := strings.Cut(filepath.ToSlash(value[at[1]:]), "/")
			// If a file of that very name exists, it is no variable.
			if _, missing := os.Lstat(absolute(value[:at[1]] + rest)); missing != nil {
				err = fmt.Errorf("--%s holds %s, a variable that the host did not expand: "+
					"set that variable where the host runs, or write its value in its place", f.Name,
					strings.TrimLeft(value[at[0]:at[1]], system.Separators))
			}
		}
	})
	return err
}
