package setval

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Setters remembers which names may lead to setval, so that most statements need no search. It is
// safe for concurrent use.
type Setters struct {
	// names has each name, in lower case, that has led to setval or to query(). It only grows.
	names    sync.Map
	hasNames atomic.Bool
	// version grows whenever definitions may have been added unseen. scanned is one more than the
	// last version whose definitions are in names.
	version, scanned atomic.Int64
}

// Note must be given each statement. imports is true if it may bring in definitions that are not in
// its text.
func (s *Setters) Note(statement sqltext.Statement, imports bool) {
	stores := statement.Is(0, "alter", "prepare") || (statement.Is(0, "create") && !Evaluates(statement))
	switch {
	case stores && s.MayReach(statement):
		for _, target := range statement.Targets() {
			s.add(strings.ToLower(target[len(target)-1]))
		}
		if statement.Is(0, "prepare") {
			s.add(statement.Name(1))
		}
		s.Forget() // older definitions may use that name
	case imports || (statement.Is(0, "create") && statement.Is(statement.Object(), "sequence")):
		s.Forget()
	}
}

func (s *Setters) add(name string) {
	s.names.Store(name, true)
	s.hasNames.Store(true)
}

// MayReach reports whether a statement mentions anything that may lead to setval.
func (s *Setters) MayReach(statement sqltext.Statement) bool {
	if statement.Calls("setval") || statement.Calls("query") || (s.hasNames.Load() && statement.Calls("query_table")) {
		return true
	}
	return s.hasNames.Load() && statement.Any(func(i int) bool {
		_, found := s.names.Load(statement.Name(i))
		return found
	})
}

// learn adds the names of the definitions that lead to setval, however indirectly.
func (s *Setters) learn(definitions map[string][]definition) {
	for grown := true; grown; {
		grown = false
		for name, all := range definitions {
			_, known := s.names.Load(name)
			if !known && slices.ContainsFunc(all, func(d definition) bool { return s.MayReach(d.sql) }) {
				s.add(name)
				grown = true
			}
		}
	}
}

// Forget must be called after a change to the catalog that no statement shows.
func (s *Setters) Forget() { s.version.Add(1) }

// Evaluates reports whether a statement computes the expressions in it, and does not only store or show them.
func Evaluates(s sqltext.Statement) bool {
	switch {
	case !s.Runs() || s.Is(s.Body, "drop", "comment", "describe", "desc", "show", "deallocate"):
		return false
	case s.Is(s.Body, "create"):
		return s.Is(s.Object(), "table") && s.Find(s.Object(), "as") > 0
	case s.Is(s.Body, "alter"):
		return s.Has("add", "using")
	}
	return s.Kind == sqltext.Query || s.Kind == sqltext.Write || s.Kind == sqltext.Copy || s.Is(1, "variable")
}

// IsCurrent reports whether the names reflect every definition.
func (s *Setters) IsCurrent() bool { return s.scanned.Load() > s.version.Load() }

// BeginScan is called before the catalog is read, and done once the names reflect what was read.
func (s *Setters) BeginScan() (done func()) {
	version := s.version.Load()
	return func() { s.scanned.Store(version + 1) }
}
