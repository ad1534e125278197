package stored

import (
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Table is a table and the columns that it stores.
type Table struct {
	Path    Path     `json:",omitempty"`
	Columns []Column `json:",omitempty"`
	// Generated has the positions of the generated columns among all columns.
	Generated []int `json:",omitempty"`
	// HidesRowID says that a column has the name rowid.
	HidesRowID bool `json:",omitempty"`
}

// Column is a column that a table stores.
type Column struct {
	Name, Type string
	Default    string `json:",omitempty"`
	NotNull    bool   `json:",omitempty"`
	// Key says that it is part of the primary key.
	Key bool `json:",omitempty"`
}

// From returns a FROM item that names the table t and its stored columns c0, c1 and so on. That
// makes rowid usable even if a column has that name.
func (t Table) From() string {
	aliases := strings.Split(t.Each("c%d"), ", ")
	for _, place := range t.Generated {
		aliases = slices.Insert(aliases, place, fmt.Sprint("g", place))
	}
	return fmt.Sprintf("%s AS t(%s)", t.Path.SQL(), strings.Join(aliases, ", "))
}

// Nulls returns a select list with a NULL of each column's type, named by prefix and the column's
// number.
func (t Table) Nulls(prefix string) string {
	nulls := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		nulls[i] = fmt.Sprintf("CAST(NULL AS %s) AS %s%d", c.Type, prefix, i)
	}
	return strings.Join(nulls, ", ")
}

// Each formats pattern with the number of each column, and joins the results with commas.
func (t Table) Each(pattern string) string { return Each(t.Others(nil), pattern) }

// Each formats pattern with each number, and joins the results with commas.
func Each(numbers []int, pattern string) string {
	return sqltext.List(numbers, func(n int) string { return fmt.Sprintf(pattern, n) })
}

// Others returns the numbers of all columns except the given ones.
func (t Table) Others(some []int) (numbers []int) {
	for i := range t.Columns {
		if !slices.Contains(some, i) {
			numbers = append(numbers, i)
		}
	}
	return numbers
}

// Only returns the table reduced to the given columns.
func (t Table) Only(numbers []int) Table {
	part := Table{Path: t.Path}
	for _, n := range numbers {
		part.Columns = append(part.Columns, t.Columns[n])
	}
	return part
}

// Number returns the number of the named column, or -1.
func (t Table) Number(name string) int {
	name = sqltext.Fold(name)
	return slices.IndexFunc(t.Columns, func(c Column) bool { return sqltext.Fold(c.Name) == name })
}

// Names returns the names of the columns.
func (t Table) Names() []string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	return names
}

// ColumnList returns the quoted names of the columns, joined with commas.
func (t Table) ColumnList() string {
	return sqltext.List(t.Columns, func(c Column) string { return sqltext.Identifier(c.Name) })
}

// SameColumns reports whether two tables have columns of the same names and types.
func (t Table) SameColumns(other Table) bool {
	return slices.EqualFunc(t.Columns, other.Columns, func(a, b Column) bool {
		return a.Name == b.Name && a.Type == b.Type
	})
}
