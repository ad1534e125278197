package formats

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// sniff is the result of DuckDB's sniffer.
type sniff struct {
	delimiter, quote, escape, comment string
	// skip counts the lines above the data, with the header.
	skip    int
	columns []column
	formats []string
}

func (s csvSurveyor) sniff() (*sniff, error) {
	given := s.given.only(slices.Concat(dialectOptions, valueOptions, []string{"skip", "header", "null_padding", "sample_size"})...)
	if s.extent == glimpsed {
		given = given.over(options{"sample_size": "2048"})
	}
	rows, err := s.Texts(`SELECT Delimiter, Quote, Escape, Comment, (SkipRows + HasHeader::INT)::VARCHAR, DateFormat, TimestampFormat, c.name, c.type
		FROM (SELECT *, unnest(Columns) AS c FROM system.main.` + given.over(options{"force_match": "false"}).call("sniff_csv", s.file.literal()) + ")")
	if len(rows) == 0 {
		return nil, err
	}
	first := rows[0]
	for i, text := range first[:4] {
		first[i] = strings.TrimPrefix(text, "(empty)")
	}
	found := &sniff{delimiter: strings.ReplaceAll(first[0], `\t`, "\t"), quote: first[1], escape: first[2], comment: first[3], formats: first[5:7]}
	found.skip, err = strconv.Atoi(first[4])
	for _, row := range rows {
		found.columns = append(found.columns, column{row[7], grid.Type(row[8])})
	}
	return found, err
}

// chooseDelimiter returns the separator, or "" for a file of one column, and
// how many cells a row has. The sniffer's is taken unless some row is short,
// which makes it fall back on one column, or it passed over the first lines.
func (s csvSurveyor) chooseDelimiter(lines []string, sniffed *sniff) (delimiter string, width int, err error) {
	candidates := []string{";", "\t", "|", ","} // a comma may be a decimal mark, so it loses a tie
	if s.given.has("delim") {
		given, err := s.Text("SELECT replace(" + s.given["delim"] + `, '\t', chr(9))`)
		if err != nil {
			return "", 0, err
		}
		candidates = []string{given}
	}
	most := func(delimiter string) (n int) {
		for _, line := range lines {
			n = max(n, strings.Count(line, delimiter))
		}
		return n
	}
	candidates = slices.DeleteFunc(candidates, func(delimiter string) bool { return delimiter == "" || most(delimiter) == 0 })
	if sniffed != nil && len(sniffed.columns) > 1 && sniffed.skip == 1 && slices.Contains(candidates, sniffed.delimiter) && (sniffed.delimiter != "," || len(candidates) == 1) {
		return sniffed.delimiter, len(sniffed.columns), nil
	}
	best := 0
	for _, candidate := range candidates {
		dialect := s.given.only(dialectOptions...).over(options{"delim": sqltext.Literal(candidate), "quote": `'"'`, "escape": `'"'`, "strict_mode": "false"})
		var widths []int
		if _, err := s.each(s.call(dialect, most(candidate)+spareColumns), probeRows, func(cells []grid.Cell) {
			if len(cells) > 1 || (!cells[0].IsBlank() && !strings.HasPrefix(cells[0].Text, "```")) {
				widths = append(widths, len(cells))
			}
		}); duck.AsError(err).Class == duck.Interrupt {
			return "", 0, err
		}
		score := evenness(widths)
		isSniffed := sniffed != nil && sniffed.delimiter == candidate && sniffed.skip == 1 && len(sniffed.columns) > width
		if score > best || (score > 0 && score == best && isSniffed) || (s.given.has("delim") && widths != nil) {
			best, delimiter, width = score, candidate, slices.Max(widths)
		}
	}
	if delimiter == "," && width == 2 && !s.given.has("delim") && isColumnOfDecimals(lines) {
		return "", 1, nil
	}
	return delimiter, max(width, 1), nil
}

// evenness scores a separator by the widths of the rows that it gives. It is 0 unless it cuts most rows, or most below a long title.
func evenness(widths []int) int {
	cut, cutLate, counts := 0, 0, map[int]int{}
	for i, width := range widths {
		if width > 1 {
			cut++
			counts[width]++
			cutLate += min(i/max(len(widths)/2, 1), 1)
		}
	}
	if 2*cut <= len(widths) && (cut < 2 || cutLate < min(len(widths)-len(widths)/2, max(cut, 2)) || widths[len(widths)-1] == 1) {
		return 0
	}
	commonest := 0
	for _, count := range counts {
		commonest = max(commonest, count)
	}
	return 2*cut + commonest
}

// isColumnOfDecimals reports whether one name stands over numbers with decimal commas.
func isColumnOfDecimals(lines []string) bool {
	decimal := regexp.MustCompile(`^(-?[\d.]+(,\d+)?)?$`)
	lines = lines[slices.Index(lines, cmp.Or(lines...)):]
	return !strings.Contains(lines[0], ",") && !decimal.MatchString(lines[0]) &&
		!slices.ContainsFunc(lines[1:], func(line string) bool { return !decimal.MatchString(line) })
}

// dialects returns the ways to cut the file, to be tried in order. None has the
// sniffer's mark for comments, which would also end a row in the middle of a cell.
func (s csvSurveyor) dialects(f *csvFile) (all []options) {
	standard := options{"delim": sqltext.Literal(strings.ReplaceAll(f.delimiter, "\t", `\t`)), "quote": `'"'`, "escape": `'"'`}
	if f.delimiter == "" {
		standard["delim"] = never
	}
	other := options{"escape": `'\'`}
	if sniffed := f.sniffed; sniffed != nil && (sniffed.delimiter == f.delimiter || f.delimiter == "") {
		if sniffed.quote == "" {
			other = options{"quote": "''", "escape": "''"}
		} else if standard["quote"] = sqltext.Literal(sniffed.quote); sniffed.escape != "" {
			standard["escape"] = sqltext.Literal(sniffed.escape)
		} else {
			standard["escape"] = standard["quote"]
		}
	}
	for _, variant := range []options{{}, other, {"strict_mode": "false"}} {
		all = append(all, s.given.only(dialectOptions...).over(variant.over(standard)))
	}
	return all
}
