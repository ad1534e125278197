// Package plan reads DuckDB's bound plan of a statement into a small typed tree.
//
// The plan is not optimised, so it has what the author wrote, with views, macros, WITH clauses and
// subqueries spelled out. Each column leads back to where its values come from, and a part of
// the tree can be turned into SQL again, unless running it twice could give other rows.
package plan

import (
	"iter"
	"slices"
	"strings"
)

// Plan is one bound statement.
type Plan struct {
	// Roots has the statement first, and then the writes in its WITH clause that nothing reads.
	Roots []*Node
	// Changeable says that the statement could give other rows without a commit in between: it
	// reads a file or a TEMP table, or asks for the time. Binding may also have made a constant of the time.
	Changeable bool
}

// Kind is what a node does.
type Kind int

// The kinds of node. An inner join is a Filter over a Join that has no condition.
const (
	// Other is any node of which only the inputs are known.
	Other Kind = iota
	// Scan reads a table, or files.
	Scan
	// Values has Rows that are written in the statement.
	Values
	// Project computes columns. Window does so too, and passes on those of its input.
	Project
	Window
	// Filter keeps the rows for which all of Conditions hold.
	Filter
	Join
	Aggregate
	Distinct
	Order
	Limit
	Union
	// Write changes the table of its Path.
	Write
)

// JoinType says which rows a [Join] gives.
type JoinType string

// A Mark join gives the rows on its left, and a column that says whether each has a match.
const (
	Cross JoinType = "CROSS"
	Left  JoinType = "LEFT"
	Right JoinType = "RIGHT"
	Full  JoinType = "FULL"
	Semi  JoinType = "SEMI"
	Anti  JoinType = "ANTI"
	Mark  JoinType = "MARK"
)

// Node is one step of a plan.
type Node struct {
	Kind    Kind
	Inputs  []*Node
	Columns []*Column
	// Name is what a reader would call it: a table, a file, or a query of a WITH clause.
	Name string
	// Path is the database, schema and name of the table that is scanned or written.
	Path []string
	// SecureView is the path of the one that it stands for. It then has no inputs.
	SecureView []string
	// Files are the absolute names, or patterns, of those that are scanned.
	Files []string
	// IsOuterRow says that it stands, within a correlated subquery, for the row of the query around it.
	IsOuterRow bool

	// Conditions are those of a Filter or a Join.
	Conditions []*Expr
	Join       JoinType
	// IsSingle says that a Left join is that of a scalar subquery, and fails for a row with several matches.
	IsSingle bool
	// Negated says that a Mark join, or an Aggregate, computes a NOT IN or a NOT EXISTS.
	Negated bool
	// Keys are what an Aggregate groups by, an Order sorts by, or a Distinct tells rows apart by.
	Keys []*Expr
	// Limit and Offset are those of a Limit.
	Limit, Offset int64
	Rows          [][]*Expr
	// Actions are what a Write does to a row.
	Actions []Action

	id int
	// source is what a FROM clause calls a Scan or a table function.
	source string
	// clause is the rest of what it takes to spell the node: its grouping sets, its order or its set operator.
	clause string
	// hasRowID says that a Scan can tell its rows apart by rowid.
	hasRowID bool
	// isPadded says that an outer join or a ROLLUP may put NULL in the place of its values.
	isPadded bool
	// isOpaque says that its rows cannot be had again.
	isOpaque bool
}

// Action is one way in which a write stores values.
type Action struct {
	// Inserts is false for an update.
	Inserts bool
	// When, if set, chooses the rows of the input that it is for.
	When *Expr
	// Row tells the table's rows apart, if it updates.
	Row *Expr
	// Values go to the columns of the same index in Names.
	Names  []string
	Values []*Expr
}

// Column is one column of a node's rows.
type Column struct {
	Name string
	Type Type
	// Node is where it is read or computed, and Expr how it is computed, if it is.
	Node *Node
	Expr *Expr

	id int
	// isOpaque says that its values cannot be had again.
	isOpaque bool
}

// Nodes yields every node, each before its inputs.
func (p *Plan) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, root := range p.Roots {
			if !root.walk(yield) {
				return
			}
		}
	}
}

// Nodes yields the node and all that are below it.
func (n *Node) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Inputs, func(input *Node) bool { return !input.walk(yield) })
}

// Scans returns the nodes that read a table or files. The Columns of a table are those that the
// statement uses.
func (p *Plan) Scans() (scans []*Node) {
	for n := range p.Nodes() {
		if n.Kind == Scan {
			scans = append(scans, n)
		}
	}
	return scans
}

// ReadsWhatItWrites reports whether the statement changes a table that it also reads.
func (p *Plan) ReadsWhatItWrites() bool {
	scans := p.Scans()
	for n := range p.Nodes() {
		isTarget := func(scan *Node) bool {
			return scan.Path != nil && slices.EqualFunc(scan.Path, n.Path, strings.EqualFold)
		}
		if n.Kind == Write && slices.ContainsFunc(scans, isTarget) {
			return true
		}
	}
	return false
}

// Computed returns the expressions of the columns that the node itself computes.
func (n *Node) Computed() (computed []*Expr) {
	for _, column := range n.Columns {
		if column.Node == n && column.Expr != nil {
			computed = append(computed, column.Expr)
		}
	}
	return computed
}

// IsRepeatable reports whether [Node.SQL] is sure to give the rows that the statement saw.
func (n *Node) IsRepeatable() bool { return !n.isOpaque }

// IsExcept reports whether the node is an EXCEPT.
func (n *Node) IsExcept() bool { return n.Kind == Other && strings.HasPrefix(n.clause, "EXCEPT") }
