package formats

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// unlike is the expression with which a guard fails.
var unlike = "error(" + sqltext.Literal(errUnlikeHead.Error()) + ")"

func isNumber(t grid.Type) bool {
	return t == grid.BigInt || t == grid.Double || t == grid.HugeInt || t == grid.BigNum
}

func isTemporal(t grid.Type) bool {
	return t == grid.Day || t == grid.Timestamp || t == grid.TimestampTZ
}

// needsCleaning reports whether no option of DuckDB's readers would make values of a column's cells.
func needsCleaning(r grid.Reading) bool {
	return r.Trim || r.Nulls != nil || r.Unit != "" || r.Quirks != 0 || len(r.Formats) > 1 || (r.Formats != nil && (r.Type == grid.TimestampTZ || r.Type == grid.Time))
}

// trimmed spells a cell without the spaces around it, or NULL if that is all.
func trimmed(cell string) string {
	return "nullif(trim(" + cell + ", ' ' || chr(9) || chr(160)), '')"
}

// cleaned spells a cell as text that a cast or strptime takes.
func cleaned(r grid.Reading, cell string) string {
	if r.Trim {
		cell = trimmed(cell)
	}
	if r.Nulls != nil {
		cell = fmt.Sprintf("if(list_contains(%s, %s), NULL, %[2]s)", list(r.Nulls), cell)
	}
	replace := func(when bool, old, with string) {
		if when {
			cell = fmt.Sprintf("replace(%s, %s, %s)", cell, sqltext.Literal(old), sqltext.Literal(with))
		}
	}
	rewrite := func(when bool, pattern, with string) {
		if when {
			cell = fmt.Sprintf("regexp_replace(%s, %s, %s, 'g')", cell, sqltext.Literal(pattern), sqltext.Literal(with))
		}
	}
	if r.Quirks&grid.FullWidth != 0 {
		cell = fmt.Sprintf("translate(%s, '%s', '%s')", cell, grid.WideDigits, grid.NarrowDigits)
	}
	replace(r.Unit != "", r.Unit, "")
	rewrite(r.Unit != "" || r.Quirks&grid.Spaced != 0, `[\pZ'’]`, "")
	rewrite(r.Quirks&grid.TypographicMinus != 0, `[−–]`, "-")
	rewrite(r.Quirks&grid.Brackets != 0, `^\((.*)\)$`, `-\1`)
	rewrite(r.Quirks&grid.TrailingMinus != 0, `^(.*)-$`, `-\1`)
	replace(r.Grouped, r.Notation.Other().Mark(), "")
	replace(r.Notation == grid.Comma, ",", ".")
	return cell
}

// converted spells a cell as a value. If the rows are filtered, DuckDB may try that on a row that is no data.
func converted(r grid.Reading, cell string, filtered bool) string {
	cell, try := cleaned(r, cell), ""
	if filtered {
		try = "try_"
	}
	if r.Formats != nil {
		cell = fmt.Sprintf("%sstrptime(%s, %s)", try, cell, list(r.Formats))
	}
	if r.Type == grid.Varchar {
		return cell
	}
	return fmt.Sprintf("%sCAST(%s AS %s)", strings.ToUpper(try), cell, r.Type)
}

// surprise spells the condition that a cell would be converted wrongly, and without an error. It is "" if none can be.
func surprise(r grid.Reading, cell string) string {
	var conditions []string
	if r.Grouped {
		conditions = append(conditions, fmt.Sprintf(`regexp_matches(%s, '%s(\d{0,2}(\D|$)|\d{4})')`, cell, regexp.QuoteMeta(r.Notation.Other().Mark())))
	} else if isNumber(r.Type) && r.Notation == grid.Comma {
		conditions = append(conditions, "contains("+cell+", '.')")
	}
	switch text := cleaned(r, cell); {
	case r.Empty:
		conditions = append(conditions, fmt.Sprintf("TRY_CAST(%s AS DOUBLE) IS NOT NULL OR TRY_CAST(%[1]s AS DATE) IS NOT NULL", cell))
	case isNumber(r.Type) && r.Type != grid.Double: // DuckDB would round a fraction, and drop leading zeros
		conditions = append(conditions, fmt.Sprintf("CAST(%s AS %s)::VARCHAR <> %[1]s", text, r.Type))
	case (r.Type == grid.Day || r.Type == grid.Timestamp) && r.Formats == nil: // it would drop a time or a zone
		conditions = append(conditions, fmt.Sprintf("strlen(%s) > %d", text, r.Longest))
	case r.Type == grid.Varchar && !r.Trim:
		conditions = append(conditions, fmt.Sprintf("prefix(%s, ' ') OR suffix(%[1]s, ' ')", cell))
	}
	return strings.Join(conditions, " OR ")
}

// guard spells a value that fails on a condition.
func guard(condition, value string) string {
	if condition == "" {
		return value
	}
	return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", condition, unlike, value)
}

// selection spells a reader's call with some of its columns left out, some replaced, and its rows filtered.
func selection(call string, excluded, replaced []string, filter string) string {
	if excluded == nil && replaced == nil && filter == "" {
		return call
	}
	text := "(SELECT *"
	if excluded != nil {
		text += " EXCLUDE (" + strings.Join(excluded, ", ") + ")"
	}
	if replaced != nil {
		text += " REPLACE (" + strings.Join(replaced, ", ") + ")"
	}
	if text += " FROM " + call; filter != "" {
		text += " WHERE " + filter
	}
	return text + ")"
}

// fitsSubquery reports whether a subquery can stand in for a source, and adds the option that it needs for that.
func fitsSubquery(src *source, given options) bool {
	s := src.in
	if s.Is(src.To, "with") || s.Has("file_index") {
		return false
	}
	if !s.Has("filename", `"filename"`) || given.has("filename") {
		return true
	}
	stars, implied := s.Stars() // which do not show the column filename, unless it is asked for
	given["filename"] = "true"
	return stars == nil && !implied
}
