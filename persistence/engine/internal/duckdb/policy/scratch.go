package policy

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

// This file keeps lasting databases from depending on the local clients' herd_scratch. users.go
// does the same for the users of a network.

// vetScratchUse refuses to store SQL that uses herd_scratch in a database that outlasts it.
func (g *Guard) vetScratchUse(s sqltext.Statement) error {
	if g.isUser() || !storesSQL(s) {
		return nil
	}
	search, err := g.Conn.Text("SELECT lower(system.main.current_database())")
	if err != nil {
		return err
	}
	name, database := s.Targets()[0], search
	if len(name) > 1 {
		attached, err := g.Conn.Text("SELECT lower(database_name) FROM system.main.duckdb_databases() WHERE "+
			"lower(database_name) = lower($1)",
			duck.Text(name[0]))
		if err != nil {
			return err
		}
		database = cmp.Or(attached, search)
	}
	endsToo := database == Scratch || database == "temp" ||
		(database == Memory && g.Instance.Config.Database == link.InMemory)
	if endsToo || (search != Scratch && !s.Any(func(i int) bool { return namesScratch(s, i) })) {
		return nil
	}
	return refuse("%s would stay in the database %s, but it uses herd_scratch, which ends with the daemon, "+
		"and would then be broken. "+
		"Make it in herd_scratch too, or first copy what it needs with CREATE TABLE … AS.", strings.Join(name, "."),
		sqltext.Identifier(database))
}

// storesSQL reports whether a statement stores a query or an expression whose names are looked up at each use.
func storesSQL(s sqltext.Statement) bool {
	switch object := s.Object(); {
	case s.Kind != sqltext.Write || !s.Is(0, "create", "alter") || s.CreatesTemporary() || s.Targets() == nil:
		return false
	case s.Is(object, "table"):
		return s.Calls("nextval") && s.Has("default")
	default:
		return s.Is(0, "create") && s.Is(s.Skip(object, "secure"), "view", "macro", "function", "trigger")
	}
}

// namesScratch reports whether a token is the first part of a name in herd_scratch, or such a name given to a function.
func namesScratch(s sqltext.Statement, i int) bool {
	if _, isString := s.String(i); isString {
		return s.Is(i-1, "(") && slices.Contains(namingFunctions, s.Name(i-2)) &&
			strings.HasPrefix(s.Name(i), Scratch+".")
	}
	return s.Is(i+1, ".") && !s.Is(i-1, ".") && s.Name(i) == Scratch
}

// scratchSchema knows whether a schema may have the name herd_scratch. DuckDB
// then finds herd_scratch.t ambiguous.
type scratchSchema struct {
	looked   sync.Once
	mayExist atomic.Bool
}

// qualifyScratch makes herd_scratch.t mean the scratch database, even if a schema has that name.
func (g *Guard) qualifyScratch(p *Plan) {
	schema := &g.Instance.scratchSchema
	isAboutSchema := p.Kind == sqltext.Write && p.Is(p.Object(), "schema")
	if p.Kind == sqltext.Import || (p.Kind == sqltext.Copy && p.Is(2, "database")) ||
		(isAboutSchema && p.Mentions(Scratch)) {
		schema.mayExist.Store(true)
	}
	if g.isUser() || isAboutSchema || !p.Mentions(Scratch) {
		return
	}
	schema.looked.Do(func() {
		found := ""
		err := g.Instance.Aside(g.Place, func(c duck.Conn) (err error) {
			found, err = c.Text("SELECT schema_name FROM system.main.duckdb_schemas() WHERE lower(schema_name) = $1",
				duck.Text(Scratch))
			return err
		})
		if err != nil || found != "" {
			schema.mayExist.Store(true)
		}
	})
	if !schema.mayExist.Load() {
		return
	}
	for i := range p.Len() {
		text, isString := p.String(i)
		switch {
		case p.Is(0, "use"):
			if p.Len() == 2 && i == 1 {
				p.Replace(i, i+1, Scratch+".main")
			}
		case !namesScratch(p.Statement, i):
		case isString && strings.Count(text, ".") == 1:
			p.Replace(i, i+1, sqltext.Literal(Scratch+".main"+text[len(Scratch):]))
		case !isString && !p.Is(i+3, "."):
			p.Replace(i, i+1, Scratch+".main")
		}
	}
	p.Statement = p.Reread()
}
