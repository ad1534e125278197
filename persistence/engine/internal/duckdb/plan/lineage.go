package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// maxSteps bounds the tracing of an expression, whose size can double with each subquery.
const maxSteps = 500

// Domain is all the values that some expressions could have had, whichever rows were filtered out on the way.
type Domain struct {
	// SQL can stand after FROM. It has the columns v0, v1 and so on, one for each expression.
	SQL string
	// Names has what a reader would call each, such as orders.status.
	Names []string
	// Source is the scan, or the UNION of several.
	Source *Node
}

// Columns lists the names of those that SQL has.
func (d Domain) Columns() string {
	columns := make([]string, len(d.Names))
	for i := range columns {
		columns[i] = "v" + strconv.Itoa(i)
	}
	return strings.Join(columns, ", ")
}

// DomainOf traces expressions back to the table or file that they are all computed from, or to
// one for each branch of a UNION. It fails if there is none, as for the result of an aggregate.
func DomainOf(all ...*Expr) (Domain, bool) {
	t := tracer{}
	if !t.trace(all) || t.names == nil {
		return Domain{}, false
	}
	if t.source.Kind == Union { // whose values are not those of its first table alone
		for i, e := range all {
			t.names[i] = e.String()
		}
	}
	return Domain{"(" + strings.Join(t.branches, " UNION ALL ") + ")", t.names, t.source}, true
}

type tracer struct {
	branches, names []string
	source          *Node
	steps           int
}

func (t *tracer) trace(all []*Expr) bool {
	tuple := t.inline(&Expr{Op: Coalesce, Args: all})
	columns := tuple.Columns()
	if t.steps > maxSteps || !tuple.IsRepeatable() {
		return false
	}
	if columns == nil {
		t.add(tuple.Args, "")
		return true
	}
	source := columns[0].Node
	t.source = cmp.Or(t.source, source)
	isElsewhere := func(column *Column) bool { return column.Node != source }
	isLenient := func(e *Expr) bool { return !e.isStrict() }
	switch {
	case slices.ContainsFunc(columns, isElsewhere):
		return false
	case source.isPadded && slices.ContainsFunc(tuple.Args, isLenient):
		return false
	case source.Kind == Union:
		return !slices.ContainsFunc(source.Inputs, func(branch *Node) bool {
			return !t.trace(tuple.withColumns(func(c *Column) *Expr {
				return branch.Columns[slices.Index(source.Columns, c)].Ref()
			}).Args)
		})
	case source.Kind != Scan:
		return false
	}
	if t.names == nil {
		for i, e := range tuple.Args {
			t.names = append(t.names, source.nameOf(e, all[i]))
		}
	}
	named := tuple.withColumns(func(c *Column) *Expr { return Raw(sqltext.Identifier(c.Name)) })
	t.add(named.Args, " FROM "+source.source)
	return true
}

// nameOf names an expression over a scan, which the statement knows as written.
func (n *Node) nameOf(e, written *Expr) string {
	if e = e.Uncast(); e.Op == Ref {
		return n.Name + "." + e.Column.Name
	}
	return written.String()
}

func (t *tracer) add(values []*Expr, from string) {
	list := make([]string, len(values))
	for i, e := range values {
		list[i] = e.SQL() + " AS v" + strconv.Itoa(i)
	}
	t.branches = append(t.branches, "SELECT "+strings.Join(list, ", ")+from)
}

// Inlined returns the expression with each column that is computed from one row replaced by how it is computed.
func (e *Expr) Inlined() *Expr { return new(tracer).inlineWhere(e, isProjected) }

// InlinedAbove is [Expr.Inlined], but stops at the columns of some nodes.
func (e *Expr) InlinedAbove(nodes []*Node) *Expr {
	return new(tracer).inlineWhere(e, func(c *Column) bool {
		has := func(n *Node) bool { return slices.Contains(n.Columns, c) }
		return isProjected(c) && !slices.ContainsFunc(nodes, has)
	})
}

func isProjected(c *Column) bool { return c.Node.Kind == Project }

// inline also passes through the keys of an aggregate, which are values of its input.
func (t *tracer) inline(e *Expr) *Expr {
	return t.inlineWhere(e, func(c *Column) bool {
		return isProjected(c) || (c.Node.Kind == Aggregate && slices.Contains(c.Node.Keys, c.Expr))
	})
}

func (t *tracer) inlineWhere(e *Expr, passes func(*Column) bool) *Expr {
	return e.withColumns(func(c *Column) *Expr {
		t.steps++
		if t.steps > maxSteps || !passes(c) || (c.Node.isPadded && c.Expr.Columns() == nil) {
			return c.Ref()
		}
		return t.inlineWhere(c.Expr, passes)
	})
}

func (e *Expr) withColumns(replace func(*Column) *Expr) *Expr {
	return e.Rewrite(func(part *Expr) *Expr {
		if part.Op != Ref {
			return nil
		}
		return replace(part.Column)
	})
}

// isStrict reports whether the expression is NULL when its columns are.
func (e *Expr) isStrict() bool {
	for part := range e.Parts() {
		isStrictCall := part.Op == Call && strictFunctions[part.Name]
		if part.Op != Ref && part.Op != Constant && part.Op != Cast && !isStrictCall {
			return false
		}
	}
	return true
}
