package sandbox

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/layout"
)

// As in a shell, a wildcard skips names that start with a dot. It also skips state folders. A pattern
// that could match any other forbidden file is refused entirely, since a result from only some of its
// files would be wrong.

const wildcards = "*?"

// escaped matches a character that is escaped by putting it in brackets.
var escaped = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[(.)\]`) })

// CheckPattern implements [duck.Screen].
func (s *Sandbox) CheckPattern(pattern string, foundNothing bool) error {
	if _, local := files.Absolute(pattern, s.dir); !local {
		return s.Check(pattern)
	}
	if err := checkName(pattern); err != nil {
		return err
	}
	// A host may start a client outside the project's folders. A view's relative name is then found beside
	// its database.
	dirs := []string{s.dir}
	if !foundNothing && files.IsRelative(pattern) && s.resolveFolder(s.dir).verdict != open {
		dirs = append(dirs, s.reach.Dirs...)
	}
	// DuckDB uses a name literally if it matches nothing as a pattern.
	spellings := []string{pattern}
	if strings.Contains(pattern, "[") {
		spellings = append(spellings, escaped().ReplaceAllString(pattern, "$1"))
	}
	var verdicts []verdict
	for _, dir := range dirs {
		for _, spelling := range spellings {
			absolute, _ := files.Absolute(spelling, dir)
			found := s.verdictOnPattern(absolute)
			if found == open {
				return nil
			}
			verdicts = append(verdicts, found)
		}
	}
	return s.refusal(pattern, verdicts[0])
}

func (s *Sandbox) verdictOnPattern(pattern string) verdict {
	known := 0 // a wildcard character in the client's own folder's name is literal
	for _, dir := range append([]string{s.dir}, s.reach.Dirs...) {
		if layout.Holds(dir, pattern) {
			known = max(known, min(len(dir), len(pattern)))
		}
	}
	wildcard := strings.IndexAny(pattern[known:], wildcards)
	if wildcard < 0 {
		return s.verdictOn(s.resolve(pattern))
	}
	fixed := strings.LastIndex(pattern[:known+wildcard], separator) + 1
	start, rest := s.resolveFolder(pattern[:fixed]), strings.Split(pattern[fixed:], separator)
	switch {
	case start.verdict != open:
		return start.verdict
	case slices.Contains(rest, ".."):
		return outside
	case slices.ContainsFunc(rest, func(name string) bool { return name != "." && strings.HasPrefix(name, ".") }) &&
		start.key == "":
		return dotted
	case s.matchesLinkOut(start, rest[:len(rest)-1]):
		return outside
	}
	return open
}

// matchesLinkOut reports whether a pattern's folders match a link to a forbidden folder. The answer
// must not depend on what that folder contains.
func (s *Sandbox) matchesLinkOut(folder place, patterns []string) bool {
	if len(patterns) == 0 || patterns[0] == "**" { // DuckDB's ** follows no link
		return false
	}
	entries, _ := os.ReadDir(folder.real) // what cannot be listed matches nothing
	for _, entry := range entries {
		name := entry.Name()
		if matches, _ := path.Match(patterns[0], name); !matches || entry.Type().IsRegular() ||
			s.enter(folder, name).verdict != open {
			continue
		}
		next := s.resolveFolder(filepath.Join(folder.real, name) + separator)
		if next.verdict == open && s.matchesLinkOut(next, patterns[1:]) {
			return true
		}
		if info, err := os.Stat(next.real); next.verdict != open && err == nil && info.IsDir() {
			return true
		}
	}
	return false
}

// Shows implements [duck.Screen].
func (s *Sandbox) Shows(asked, found string) (bool, error) {
	absolute, local := files.Absolute(found, s.rules.workingDir)
	if !local || (s.reach.Network && s.rules.holdsExtension(asked) && s.rules.holdsExtension(absolute)) {
		return true, nil // what was asked for has been checked
	}
	if err := checkName(found); err != nil {
		return false, err
	}
	at := s.resolve(absolute)
	verdict := s.verdictOn(at)
	if verdict == open {
		return strings.Contains(asked, at.key), nil
	}
	if folder, name := layout.Split(absolute); at.verdict != open &&
		s.enter(s.resolveFolder(folder), name).verdict == open {
		return false, s.refusal(found, verdict) // it is a link in an open folder
	}
	return false, nil
}
