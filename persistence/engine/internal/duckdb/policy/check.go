package policy

import (
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Check binds a script's statements without running any, and returns the first that is wrong. It
// does not report an unknown name if an earlier statement might have created it or brought it into
// scope.
func (g *Guard) Check(script []sqltext.Statement) (sqltext.Statement, error) {
	namesChanged := false
	for _, s := range script {
		switch s.Kind {
		case sqltext.Unknown:
			return s, unsupported(s)
		case sqltext.Query, sqltext.Write, sqltext.Copy:
			if err := g.checkOne(s, namesChanged); err != nil && (!namesChanged || isRefusal(err)) {
				return s, err
			}
			namesChanged = namesChanged || s.Is(0, "create", "alter", "prepare")
		case sqltext.Setting:
			namesChanged = namesChanged || s.SetsSearchPath() || s.Is(1, "variable")
		case sqltext.Control, sqltext.Maintenance:
		default:
			namesChanged = true
		}
	}
	return sqltext.Statement{}, nil
}

func (g *Guard) checkOne(s sqltext.Statement, namesChanged bool) error {
	if err := g.vetFunctions(s); err != nil {
		return err
	}
	prepared, err := g.Conn.Prepare(s.SQL())
	if err != nil {
		return err
	}
	prepared.Close()
	switch {
	case g.Access == identity.ReadWrite:
	case s.CopyTargets() != nil:
		return g.NeedsReadWrite(copyTo)
	case s.Writes() && s.Targets() != nil && !namesChanged && !WritesScratch(s):
		return g.NeedsReadWrite(strings.ToUpper(s.Verb()))
	}
	return nil
}

// WritesScratch reports whether a statement's target is qualified with herd_scratch.
func WritesScratch(s sqltext.Statement) bool {
	return slices.ContainsFunc(s.Targets(), func(name []string) bool { return strings.EqualFold(name[0], Scratch) })
}
