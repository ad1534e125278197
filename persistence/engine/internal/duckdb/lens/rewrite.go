package lens

import (
	"cmp"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const (
	// ownMark starts the names that the lens makes up, which no caller may use.
	ownMark = "duckherd_lens_"
	// missingMark starts the name of a table that does not exist.
	missingMark = ownMark + "missing_"
)

// rewrite returns a statement in which no name leads past a shadow. It is the caller's own, or else the body of a view.
func (v *viewpoint) rewrite(s sqltext.Statement, view *relation) (sqltext.Statement, error) {
	p := pass{viewpoint: v, s: s, out: s.Clone(), view: view, macrosSeen: map[string]bool{}}
	if err := p.run(); err != nil {
		return s, err
	}
	return p.out.Reread(), nil
}

// pass is one pass over some SQL.
type pass struct {
	*viewpoint
	s, out sqltext.Statement
	view   *relation
	// macrosSeen has the macros whose definitions have been looked at.
	macrosSeen map[string]bool
}

func (p *pass) run() error {
	s := p.s
	if len(s.FileSources()) > 0 {
		return errFiles
	}
	for i := range s.Len() {
		if err := p.vetToken(i); err != nil {
			return err
		}
	}
	if s.Is(0, "show") && !s.Is(1, "tables", "all", "databases", "schemas", "variables") {
		p.out.Replace(0, 1, "DESCRIBE") // SHOW would look the name up by itself
	}
	targets := s.TargetTokens()
	for i := 0; i < s.Len(); i++ {
		if _, isString := s.String(i); !isString && !sqltext.IsName(s.Token(i)) {
			continue
		}
		name, next := s.QualifiedName(i)
		var err error
		switch {
		case slices.Contains(targets, i):
			err = p.aimTarget(name, sqltext.Span{From: i, To: next})
		case s.Is(next, "(") && p.isFunction(name[len(name)-1]):
			p.qualifyMacro(name, i)
		default:
			err = p.redirect(name, sqltext.Span{From: i, To: next})
		}
		if err != nil {
			return err
		}
		i = next - 1
	}
	return nil
}

func (p *pass) vetToken(i int) error {
	name := p.s.FoldedName(i)
	switch {
	case strings.HasPrefix(name, ownMark):
		return refuse("Names that start with %s are reserved under a policy.", ownMark)
	case p.s.Is(i+1, "("):
		return cmp.Or(p.vetCall(p.s, i), p.vetMacro(name))
	}
	return nil
}

// vetMacro lets the macros of a name be bound as they are stored, if the shadows catch every table in them.
func (p *pass) vetMacro(name string) error {
	if p.macros[name] == nil || p.macrosSeen[name] {
		return nil
	}
	p.macrosSeen[name] = true
	for _, m := range p.macros[name] {
		body := sqltext.One(m.definition)
		inner := pass{viewpoint: p.viewpoint, s: body, out: body.Clone(), macrosSeen: p.macrosSeen}
		if err := inner.run(); err != nil || inner.out.SQL() != body.SQL() || p.changesMeaning(body) {
			return refuse("The macro %s is refused under a policy, because of what it reads. "+
				"Write its query in its place.", name)
		}
	}
	return nil
}

// qualifyMacro has a view's shadow call the macros of the view's own schema, as the view does.
func (p *pass) qualifyMacro(name []string, at int) {
	if p.view == nil || len(name) > 1 {
		return
	}
	schema := p.view.schema()
	isBeside := func(m macro) bool { return m.database == schema[0] && m.schema == schema[len(schema)-1] }
	if slices.ContainsFunc(p.macros[sqltext.Fold(name[0])], isBeside) {
		p.out.Replace(at, at+1, sqltext.Identifier(append(slices.Clip(schema), name[0])...))
	}
}

// redirect leads a name to its shadow, if it may be that of a relation which has one.
func (p *pass) redirect(name []string, span sqltext.Span) error {
	last, in := len(name)-1, p.home
	if p.view != nil && isTablePosition(p.s, span.From) && (last > 0 || !p.s.DefinesCTE(name[0])) {
		in = p.view.schema()
		if r := p.resolve(name, in); r != nil {
			return p.lead(r, span)
		}
	}
	switch r := p.resolve(name, in); {
	case last == 0 && p.mayMeanShadowed(name):
		// It may be a column's name. A view that is being shadowed must not wait for one that reads it.
		p.later = append(p.later, sqltext.Fold(name[0]))
	case last == 0:
	case p.mayMeanShadowed(name) && r != nil:
		return p.lead(r, span)
	case p.mayMeanShadowed(name):
		p.toMissing(span)
	default:
		p.shortenColumn(name, span)
	}
	return nil
}

// lead puts a relation's shadow in the place of its name, or its whole path if it needs none.
func (p *pass) lead(r *relation, span sqltext.Span) error {
	switch {
	case r.hidden != "":
		p.toMissing(span)
		return nil
	case r.isWhole():
		p.out.Replace(span.From, span.To, sqltext.Identifier(r.path...))
		return nil
	}
	name, alias := sqltext.Fold(r.name()), ""
	if p.resolve([]string{name}, p.home) != r {
		name = r.shadowName()
		if !p.s.IsAliased(span) && !p.s.Is(span.From-1, "describe", "desc", "show", "summarize", "table") {
			alias = " AS " + sqltext.Identifier(r.name())
		}
	}
	p.out.Replace(span.From, span.To, sqltext.Identifier(temp, "main", name)+alias)
	return p.castShadow(name, r)
}

func (p *pass) toMissing(span sqltext.Span) {
	p.out.Replace(span.To-1, span.To, sqltext.Identifier(missingMark+sqltext.Unquote(p.s.Token(span.To-1))))
}

// shortenColumn turns schema.table.column into table.column, since a shadow is in another schema.
func (p *pass) shortenColumn(name []string, span sqltext.Span) {
	for parts := len(name) - 1; parts > 1; parts-- {
		if r := p.resolve(name[:parts], p.home); r != nil && !r.isWhole() && r.hidden == "" {
			table := span.From + 2*(parts-1)
			p.out.Replace(span.From, table+1, p.s.Token(table))
			return
		}
	}
}

// aimTarget has a write reach the table itself and no shadow, or refuses it.
func (p *pass) aimTarget(name []string, span sqltext.Span) error {
	if p.s.Is(0, "create") && span.From <= p.s.Object()+4 {
		if err := p.vetNewName(name); err != nil || p.s.CreatesTemporary() {
			return err
		}
		if !p.s.Has("replace", "exists") || p.resolve(name, p.home) == nil {
			return nil
		}
	}
	switch r := p.resolve(name, p.home); {
	case r == nil && !p.mayMeanShadowed(name):
	case r == nil || r.hidden != "":
		p.toMissing(span)
	case !r.isWritable():
		return refuse("%s is read-only under this policy. Tables can be kept in herd_scratch.",
			sqltext.Identifier(r.name()))
	case p.mayMeanShadowed(name[len(name)-1:]):
		p.out.Replace(span.From, span.To, sqltext.Identifier(r.path...))
	}
	return nil
}

// vetNewName keeps a new table from replacing one that a rule touches, and from being taken for it.
func (p *pass) vetNewName(name []string) error {
	last := name[len(name)-1]
	isScratch := len(name) > 1 && sameName(name[0], policy.Scratch)
	isInTheWay := func(r *relation) bool {
		return !r.isWritable() && (isScratch == (r.path[0] == policy.Scratch) || p.s.CreatesTemporary())
	}
	mayHideFile := strings.Contains(last, ".") // DuckDB prefers a table to the file that a view reads
	if mayHideFile || p.readByRules[sqltext.Fold(last)] ||
		slices.ContainsFunc(p.named[sqltext.Fold(last)], isInTheWay) {
		return refuse("A table cannot be named %s under this policy. Choose another name.", sqltext.Identifier(last))
	}
	return nil
}
