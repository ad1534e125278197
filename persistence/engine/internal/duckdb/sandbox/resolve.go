package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/system"
)

const separator = string(filepath.Separator)

// verdict says whether a place is open to the call, or why it is not.
type verdict int

const (
	open verdict = iota
	outside
	// dotted is a name that starts with a dot, and everything below it.
	dotted
	inState
	// private is what a server keeps from its users.
	private
	remote
	// unrecorded is a write that the engine did not plan, and so could not record or undo.
	unrecorded
)

// place is a resolved path, with its verdict.
type place struct {
	// real is empty if the path was refused before it was fully resolved.
	real    string
	verdict verdict
	// key is set inside a folder that the engine has made for one call. It is that folder's random name,
	// and knowing it is what grants access.
	key string
}

// resolve follows an absolute path as the kernel would.
func (s *Sandbox) resolve(path string) place {
	folder, name := layout.Split(path)
	if name == "" {
		return s.resolveRoot(filepath.VolumeName(path) + separator)
	}
	at := s.enter(s.resolveFolder(folder), name)
	if at.real == "" {
		return at
	}
	if info, err := os.Lstat(at.real); err == nil && system.IsLink(info.Mode()) {
		return s.judge(layout.RealPath(at.real))
	}
	return at
}

// resolveRoot resolves / or a drive, which may stand for any folder. It contacts no network share that
// the call has nothing to do with.
func (s *Sandbox) resolveRoot(root string) place {
	if !layout.IsFar(root, "") {
		return s.judgeFolder(layout.RealPath(root))
	}
	for _, known := range slices.Concat(s.reach.Dirs, s.rules.readable, []string{s.rules.stateDir, s.rules.exportDir}) {
		if !layout.IsFar(root, known) {
			return s.judgeFolder(filepath.VolumeName(known) + separator)
		}
	}
	return place{verdict: outside}
}

func (s *Sandbox) resolveFolder(path string) place {
	if known, ok := s.spelled.Load(path); ok {
		return known.(place)
	}
	at := s.resolve(path)
	s.spelled.Store(path, at)
	return at
}

// enter resolves one name in a folder, without following a link.
func (s *Sandbox) enter(folder place, name string) place {
	switch {
	case folder.real == "" || name == "." || name == "":
		return folder
	case name != "..":
	case folder.verdict == open || s.isOnTheWay(folder.real):
		return s.judgeFolder(filepath.Dir(folder.real))
	default:
		// Allowing ".." out of a forbidden folder would reveal that the folder exists.
		return place{verdict: folder.verdict}
	}
	stored := system.StoredName(folder.real, name)
	at := s.judgeIn(folder, stored)
	if stored == "" || (at.key != folder.key && stored != name) {
		return place{verdict: dotted} // a short name is easy to guess, and so is no key
	}
	if at.verdict == dotted && !s.isOnTheWay(at.real) && !slices.Contains(s.rules.readable, at.real) {
		return place{verdict: dotted} // even if it is a link to an open file
	}
	return at
}

// isOnTheWay reports whether a folder contains the client's working folder or an open one. The client
// already knows that such a folder exists.
func (s *Sandbox) isOnTheWay(folder string) bool {
	holds := func(dir string) bool { return layout.Holds(folder, dir) }
	return slices.ContainsFunc(s.reach.Dirs, holds) || holds(s.dir) || holds(layout.RealPath(s.dir))
}

// judge returns the place of a real path.
func (s *Sandbox) judge(real string) place {
	folder, name := filepath.Dir(real), filepath.Base(real)
	switch {
	case !filepath.IsAbs(real):
		return place{verdict: outside}
	case folder != real:
		return s.judgeIn(s.judgeFolder(folder), name)
	case slices.Contains(s.reach.Dirs, real):
		return place{real: real, verdict: open}
	}
	return place{real: real, verdict: outside}
}

func (s *Sandbox) judgeFolder(real string) place {
	if known, ok := s.judged.Load(real); ok {
		return known.(place)
	}
	at := s.judge(real)
	s.judged.Store(real, at)
	return at
}

// judgeIn returns the place of a name in a folder. It inherits the folder's verdict, unless a rule applies to the name.
func (s *Sandbox) judgeIn(folder place, name string) place {
	at := folder
	at.real = strings.TrimSuffix(folder.real, separator) + separator + name
	switch {
	case folder.key != "":
	case s.rules.isOwnFolder(folder, name):
		at.verdict, at.key = open, name
	case folder.verdict == inState || folder.verdict == private:
	case isSameName(at.real, s.rules.stateDir):
		at.verdict = inState
	case s.rules.isPrivate(at.real):
		at.verdict = private
	case (folder.verdict == open || s.isAboveReach(at.real)) && belongsToOtherState(folder.real, name):
		at.verdict = inState
	case slices.Contains(s.reach.Dirs, at.real):
		at.verdict = open
	case folder.verdict == open && strings.HasPrefix(name, "."):
		at.verdict = dotted
	}
	return at
}

func (s *Sandbox) isAboveReach(folder string) bool {
	return slices.ContainsFunc(s.reach.Dirs, func(dir string) bool { return layout.Holds(folder, dir) })
}
