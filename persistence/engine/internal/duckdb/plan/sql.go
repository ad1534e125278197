package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file spells a node as a subquery. Each column has a name that no other has, so a
// subquery can pass on all that it reads, and an expression needs no qualifiers.

// Numbering asks for a column, [Node.RowNumber], that tells apart the rows of some nodes.
// A node that maps to more than zero is cut to that many of its rows.
type Numbering map[*Node]int

// RowNumber names the column that a [Numbering] adds for the node.
func (n *Node) RowNumber() string { return "r" + strconv.Itoa(n.id) }

func (c *Column) alias() string { return "c" + strconv.Itoa(c.id) }

// SQL spells a repeatable node as what can stand after FROM.
func (n *Node) SQL() string { return Numbering(nil).SQL(n) }

// SQL is [Node.SQL] with the row numbers, which reach n unless an aggregate or a set operation is between.
func (numbering Numbering) SQL(n *Node) string {
	most, isNumbered := numbering[n]
	query := numbering.query(n)
	switch {
	case !isNumbered:
		return "(" + query + ")"
	case n.hasRowID:
		query = "SELECT " + selectList("rowid AS "+n.RowNumber(), n.read()) + " FROM " + n.source
	default:
		query = "SELECT *, row_number() OVER () AS " + n.RowNumber() + " FROM (" + query + ")"
	}
	if most > 0 {
		query += " LIMIT " + strconv.Itoa(most)
	}
	return "(" + query + ")"
}

func (numbering Numbering) query(n *Node) string {
	if n.source != "" {
		return "SELECT " + selectList("NULL AS "+n.RowNumber()+"_none", n.read()) + " FROM " + n.source
	}
	switch n.Kind {
	case Values:
		return n.valuesQuery()
	case Join:
		return n.joinQuery(numbering.SQL(n.Inputs[0]), numbering.SQL(n.Inputs[1]))
	case Union, Other:
		return numbering.setQuery(n)
	}
	from := " FROM " + numbering.SQL(n.Inputs[0])
	switch n.Kind {
	case Filter:
		return "SELECT *" + from + " WHERE " + All(n.Conditions...)
	case Order:
		return "SELECT *" + from
	case Distinct:
		return "SELECT DISTINCT ON (" + List(n.Keys, ", ") + ") *" + from
	case Aggregate:
		return "SELECT " + selectList("count(*) AS "+n.RowNumber()+"_size", n.computedSQL()) + from + n.groupBy()
	default:
		return "SELECT " + selectList("*", n.computedSQL()) + from
	}
}

func selectList(first string, others []string) string {
	return strings.Join(append([]string{first}, others...), ", ")
}

// read returns the select list of a scan.
func (n *Node) read() (list []string) {
	for _, column := range n.Columns {
		if !column.isOpaque {
			list = append(list, sqltext.Identifier(column.Name)+" AS "+column.alias())
		}
	}
	return list
}

func (n *Node) computedSQL() (list []string) {
	for _, column := range n.Columns {
		if column.Node == n && !column.isOpaque {
			list = append(list, column.Expr.SQL()+" AS "+column.alias())
		}
	}
	return list
}

func (n *Node) groupBy() string {
	switch {
	case n.HasSubtotals():
		return " GROUP BY " + n.clause
	case len(n.Keys) > 0:
		return " GROUP BY " + List(n.Keys, ", ")
	}
	return ""
}

func (n *Node) valuesQuery() string {
	var rows []string
	for _, row := range n.Rows {
		cells := slices.Clone(row)
		for i, column := range n.Columns {
			if column.isOpaque {
				cells[i] = Raw("NULL")
			}
		}
		rows = append(rows, "("+List(cells, ", ")+")")
	}
	return "FROM (VALUES " + strings.Join(rows, ", ") + ") AS t(" + sqltext.List(n.Columns, (*Column).alias) + ")"
}

func (n *Node) joinQuery(left, right string) string {
	switch n.Join {
	case Cross:
		return "FROM " + left + " CROSS JOIN " + right
	case Mark:
		mark := "EXISTS (FROM " + right + " WHERE " + All(n.Conditions...) + ")"
		for _, compared := range n.Compared() {
			mark = fmt.Sprintf("%s %s ANY (SELECT %s FROM %s WHERE %s)", compared.Args[0].SQL(), compared.Name,
				compared.Args[1].SQL(), right, All(Without(n.Conditions, compared)...))
		}
		return "SELECT *, " + mark + " AS " + n.Columns[len(n.Columns)-1].alias() + " FROM " + left
	default:
		return "FROM " + left + " " + string(n.Join) + " JOIN " + right + " ON " + All(n.Conditions...)
	}
}

// Without returns the conditions other than one.
func Without(conditions []*Expr, one *Expr) []*Expr {
	return slices.DeleteFunc(slices.Clone(conditions), func(e *Expr) bool { return e == one })
}

func (numbering Numbering) setQuery(n *Node) string {
	branches := make([]string, len(n.Inputs))
	for i, input := range n.Inputs {
		var list []string
		for j, column := range n.Columns {
			if !column.isOpaque {
				list = append(list, input.Columns[j].alias()+" AS "+column.alias())
			}
		}
		branches[i] = "SELECT " + selectList("1 AS "+n.RowNumber()+"_one", list) + " FROM " + numbering.SQL(input)
	}
	return strings.Join(branches, " "+n.clause+" ")
}
