package formats

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// advise warns that a source is read as DuckDB reads it, if that is wrong.
func (r *Reader) advise(src source, found *finding) {
	if found.misread == nil {
		r.tell(src.name, found.notes, found.with)
		return
	}
	r.warn(fmt.Sprintf("%s is misread here: %s. Read it right with: %s", src.name, strings.Join(found.misread[:min(3, len(found.misread))], "; "), found.exact))
}

// tell passes on the notes about a file that bear on the statement, each with the call for the other reading.
func (r *Reader) tell(name string, notes []grid.Note, with func(option string) string) {
	var plain, choices []string
	for _, note := range notes {
		switch {
		case !r.mayShow(note.Column):
		case note.Other == nil:
			plain = append(plain, note.Text)
		default:
			if purpose, expression := otherReading(note, with); !strings.Contains(r.written.SQL(), expression) { // or it has been heeded
				choices = append(choices, note.Text+" "+purpose+", read it with: "+expression)
			}
		}
	}
	if said := slices.Concat(plain[:min(len(plain), 5)], choices[:min(len(choices), 3)]); len(said) > 0 {
		r.warn(name + ": " + strings.Join(said, " "))
	}
}

// otherReading returns the expression for a note's other reading, and what it is for.
func otherReading(note grid.Note, with func(option string) string) (purpose, expression string) {
	const forThat, forNulls = "For that", "To take those for NULL"
	other, column := note.Other, sqltext.Identifier(note.Column)
	replace := func(value string) string {
		return fmt.Sprintf("(SELECT * REPLACE (%s AS %s) FROM %s)", value, column, with(""))
	}
	switch {
	case other.DateFormat != "":
		return forThat, with("dateformat = " + sqltext.Literal(other.DateFormat))
	case other.TimestampFormat != "":
		return forThat, with("timestampformat = " + sqltext.Literal(other.TimestampFormat))
	case other.Notation != nil:
		return forThat, with(fmt.Sprintf("decimal_separator = '%s', thousands = '%s'", other.Notation.Mark(), other.Notation.Other().Mark()))
	case other.Nulls != nil:
		return forNulls, with("nullstr = " + list(append([]string{""}, other.Nulls...)))
	case other.Value != nil:
		return forThat, replace(other.Value(column))
	case other.AllText:
		return forThat, with("all_varchar = true")
	case other.NoHeader:
		return forThat, with("header = false")
	case other.Split != nil:
		return forThat, splitting(other.Split, with(""))
	case other.Without != nil && other.Without.Text == "":
		return "To leave out NULL", fmt.Sprintf("(FROM %s WHERE %s IS NOT NULL)", with(""), sqltext.Identifier(other.Without.Column))
	case other.Without != nil:
		return "To leave it out", fmt.Sprintf("(FROM %s WHERE %s IS DISTINCT FROM %s)", with(""), sqltext.Identifier(other.Without.Column), sqltext.Literal(other.Without.Text))
	}
	return forNulls, replace("TRY_CAST(" + column + " AS " + other.Cast + ")")
}

// splitting spells a query that cuts the texts of a reader's one column.
func splitting(split *grid.Split, call string) string {
	columns := make([]string, len(split.Names))
	for i, name := range split.Names {
		if columns[i] = fmt.Sprintf(`trim(cells[%d], ' "')`, i+1); split.Numeric[i] {
			columns[i] += "::DOUBLE"
		}
		columns[i] += " AS " + sqltext.Identifier(cmp.Or(name, fmt.Sprint("column", i)))
	}
	return fmt.Sprintf("(SELECT %s FROM (SELECT regexp_split_to_array(%s, %s) AS cells FROM %s))",
		strings.Join(columns, ", "), sqltext.Identifier(split.Column), sqltext.Literal(split.Pattern), call)
}

func list(texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = sqltext.Literal(text)
	}
	return "[" + strings.Join(literals, ", ") + "]"
}
