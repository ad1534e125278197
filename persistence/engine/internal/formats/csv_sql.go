package formats

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// spellAlike returns the expression that reads files of one layout. It uses the
// options of read_csv as far as they go, and reads as text what needs more.
func (p csvPlan) spellAlike(argument string, surveys []*csvFile, guarded bool) string {
	first := surveys[0]
	call := p.layoutOptions(surveys)
	columns := make([]column, first.width)
	for i := range columns {
		if columns[i] = (column{fmt.Sprintf("spare%d", i), grid.Varchar}); i < len(first.table.Columns) {
			columns[i].name = first.table.Columns[i].Name
		}
	}
	filter := p.rowFilter(columns, surveys, guarded)
	filtered := slices.ContainsFunc(surveys, func(f *csvFile) bool { return f.table.LeftOut != nil || f.table.Blank > 0 })
	native := options{}
	if !guarded && !filtered {
		native = p.nativeOptions()
	}
	var excluded, replaced []string
	for i, c := range columns {
		cell := sqltext.Identifier(c.name)
		if i >= len(first.table.Columns) || first.table.Columns[i].Unused {
			excluded = append(excluded, cell)
			continue
		}
		reading, condition := p.readings[strings.ToLower(c.name)], ""
		if guarded && !p.fixed[strings.ToLower(c.name)] {
			condition = surprise(reading, cell)
		}
		if !filtered && condition == "" && isNative(reading, native) {
			columns[i].kind = reading.Type
			continue
		}
		// Only a row that was left out can fail to convert, and none such is known of a file that has not been read whole.
		lenient := filtered && !slices.ContainsFunc(surveys, func(f *csvFile) bool { return !f.whole }) && !p.fixed[strings.ToLower(c.name)]
		if value := guard(condition, converted(reading, cell, lenient)); value != cell {
			replaced = append(replaced, value+" AS "+cell)
		}
	}
	call["columns"] = columnsOption(columns)
	return selection(p.given.only(passedOptions...).over(native.over(call)).call("read_csv", argument), excluded, replaced, filter)
}

// layoutOptions returns the options that cut the files into the right cells, but for those that are DuckDB's defaults.
func (p csvPlan) layoutOptions(surveys []*csvFile) options {
	first := surveys[0]
	call := options{"auto_detect": "false", "header": "false", "skip": strconv.Itoa(first.skip)}.over(first.dialect)
	if first.skip == 1 && first.table.HasHeader {
		call["header"], call["skip"] = "true", "0"
	}
	if slices.ContainsFunc(surveys, func(f *csvFile) bool { return f.short > 0 }) || p.given.isOn("null_padding") {
		if call["null_padding"] = "true"; slices.ContainsFunc(surveys, func(f *csvFile) bool { return f.multiline }) {
			call["parallel"] = "false"
		}
	}
	for name, usual := range map[string]string{"skip": "0", "delim": "','", "quote": `'"'`} {
		if call[name] == usual {
			delete(call, name)
		}
	}
	return call
}

// nativeOptions returns the options for numbers and dates on which all columns agree.
func (p csvPlan) nativeOptions() options {
	native, disputed := options{}, map[string]bool{}
	want := func(name, value string) {
		if before, wanted := native[name]; wanted && before != value {
			disputed[name] = true
		}
		native[name] = value
	}
	for _, r := range p.readings {
		switch format := strings.Join(r.Formats, ""); {
		case r.Type == grid.Varchar || r.Type == grid.Bool || r.Type == grid.Time:
		case needsCleaning(r) || (!isNumber(r.Type) && !isTemporal(r.Type)): // DuckDB may apply the options to a cast too
			return options{}
		case r.Type == grid.Day:
			want("dateformat", format)
		case isTemporal(r.Type):
			want("timestampformat", format)
		case r.Type == grid.Double || r.Grouped:
			if want("decimal_separator", r.Notation.Mark()); r.Grouped {
				want("thousands", r.Notation.Other().Mark())
			}
		}
	}
	if len(disputed) > 0 {
		return options{}
	}
	for name, value := range native {
		if native[name] = sqltext.Literal(value); value == "" || (name == "decimal_separator" && value == ".") {
			delete(native, name)
		}
	}
	return native
}

// isNative reports whether read_csv with some options reads a column right.
func isNative(r grid.Reading, native options) bool {
	isPlain := r.Formats == nil && !r.Grouped && r.Notation == grid.Point
	return !needsCleaning(r) && (isPlain || len(native) > 0)
}

// rowFilter spells the condition that a row is data, or "" if all are.
func (p csvPlan) rowFilter(columns []column, surveys []*csvFile, guarded bool) string {
	cell := func(i int) string { return sqltext.Identifier(columns[i].name) }
	// key is a column that every row of data fills, and not the first if that can be helped: a footer fills that too.
	key := -1
	for i, c := range surveys[0].table.Columns {
		if key <= 0 && !c.Unused && !slices.ContainsFunc(surveys, func(f *csvFile) bool { return f.table.Columns[i].HasBlanks() }) {
			key = i
		}
	}
	var others []string
	for _, f := range surveys {
		if f.table.Blank > 0 {
			var cells []string
			for i := range columns {
				cells = append(cells, cell(i))
			}
			others = append(others, trimmed("concat("+strings.Join(cells, ", ")+")")+" IS NULL")
		}
		for _, row := range f.table.LeftOut {
			// Its first cell, its label, its last and its key tell it from data.
			var same []string
			for i := range columns {
				text := strings.Join(row.Cells[min(i, len(row.Cells)):min(i+1, len(row.Cells))], "")
				if i == 0 || i == key || i == len(row.Cells)-1 || (text != "" && strings.Join(row.Cells[:i], "") == "") {
					same = append(same, "coalesce("+trimmed(cell(i))+", '') = "+strings.ReplaceAll(sqltext.Literal(text), "\x00", "' || chr(0) || '"))
				}
			}
			others = append(others, strings.Join(same, " AND "))
		}
	}
	slices.Sort(others)
	isOther := strings.Join(slices.Compact(others), " OR ")
	switch {
	case guarded && !p.given.isOff("header"):
		return fmt.Sprintf("CASE WHEN %s THEN false WHEN %s THEN %s ELSE true END", cmp.Or(isOther, "false"), p.oddRow(columns, surveys[0], key), unlike)
	case isOther != "":
		return "NOT (" + isOther + ")"
	}
	return ""
}

// oddRow spells the condition that a row may be blank, a total, a footer or a second header.
func (p csvPlan) oddRow(columns []column, f *csvFile, key int) string {
	at := slices.IndexFunc(f.table.Columns, func(c *grid.Column) bool { return !c.Unused })
	first, reading := sqltext.Identifier(columns[at].name), p.readings[strings.ToLower(columns[at].name)]
	odd := []string{fmt.Sprintf("regexp_matches(%s::VARCHAR, %s) OR %[1]s::VARCHAR = %[3]s", first, sqltext.Literal(grid.TotalLabel), sqltext.Literal(reading.Name))}
	if reading.Type != grid.Varchar { // a label fails to convert
		odd = []string{fmt.Sprintf("(%s IS NOT NULL AND %s IS NULL)", cleaned(reading, first), converted(reading, first, false))}
	}
	if !f.table.Columns[at].HasBlanks() {
		odd = append(odd, first+" IS NULL")
	}
	if key >= 0 && key != at {
		odd = append(odd, sqltext.Identifier(columns[key].name)+" IS NULL")
	} else if key < 0 {
		var cells []string
		for _, c := range columns {
			cells = append(cells, sqltext.Identifier(c.name)+" IS NULL")
		}
		odd = append(odd, "("+strings.Join(cells, " AND ")+")")
	}
	return strings.Join(odd, " OR ")
}
