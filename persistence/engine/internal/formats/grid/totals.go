package grid

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// What a row may be left out as.
const (
	asTotal   = "a total"
	asRule    = "a rule"
	asComment = "a comment"
	asFooter  = "a footer"
	asHeader  = "a repeat of the header"
)

const totalWords = `(?:grand |sub-? ?|overall )?totals?|sum|summe|gesamt(?:summe)?|insgesamt|zwischensumme|totale|totaal|totalt|totaux|somme|suma|summa|soma|` +
	`razem|celkem|yhteensä|i alt|toplam|итого|всего`

// TotalLabel matches the label of a row of totals, in Go's syntax and DuckDB's.
const TotalLabel = `(?i)^\s*(?:(?:` + totalWords + `)(?:$|[\s:(])|合計|合计|总计|總計|小計|小计|합계)| (?:sub)?total:?$`

var (
	totalLabel = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(TotalLabel) })
	// bareTotal is a label that says no more than that.
	bareTotal = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(?:` + totalWords + `|total g[ée]n[ée]ral|合計|合计|总计|總計|합계)\s*:?$`)
	})
	footerStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?i)^(?:```|[*©\\x00\\x1a]|# |(?:sources?|notes?|quelle|stand|fuente) ?:|(?:generated|exported|printed|end of|copyright) |\\(\\d+ rows?\\b)")
	})
)

// IsTotalLabel reports whether a cell may head a row of totals.
func IsTotalLabel(text string) bool { return totalLabel().MatchString(text) }

// suspect is a row that may be a total or a footer.
type suspect struct {
	row
	// as is what it is left out as if it is below the data, or "" if it is only doubted.
	as string
}

func (s *Survey) repeatsHeader(r row) bool {
	if !s.table.HasHeader || len(s.header.values) < 2 {
		return false
	}
	for i := range s.header.values {
		if strings.TrimPrefix(r.at(i).Text, "\ufeff") != s.header.values[i].Text {
			return false
		}
	}
	return s.header.filled() > 1
}

// isRule reports whether a row is a line of dashes, as under the header of a table that was printed.
func (r row) isRule() bool {
	isLong := false
	for i := range r.values {
		text := r.values[i].Text
		if r.values[i].kind.isValue() || strings.TrimLeft(text, "-=+: ") != "" {
			return false
		}
		isLong = isLong || len(text) > 2
	}
	return isLong
}

// isComment reports whether a row starts with #, and does not have the shape of data, which may start so too.
func (s *Survey) isComment(r row) bool {
	text := r.at(0).Text
	if !strings.HasPrefix(text, "#") || r.at(0).kind != Text || len(s.table.Columns) == 0 {
		return false
	}
	isProse := text == "#" || strings.HasPrefix(text, "# ") || strings.HasPrefix(text, "##")
	misplaced := s.table.Columns[0].mostly().isValue()
	return (isProse && (misplaced || len(r.values) < len(s.table.Columns))) || (misplaced && r.filled() == 1)
}

// isSummaryLabel reports whether a cell may head a row that sums up the others, though not by their sum.
func isSummaryLabel(text string) bool {
	return len(text) < 14 && strings.IndexByte("amdp", text[0]|' ') >= 0 && slices.ContainsFunc(summaryWords, func(word string) bool {
		return strings.EqualFold(word, strings.TrimSuffix(text, ":"))
	})
}

var summaryWords = []string{"average", "avg", "mean", "median", "durchschnitt", "mittelwert", "moyenne", "promedio"}

// suspects leaves out a row that is surely a total, and holds one that may be a total or a footer.
func (s *Survey) suspects(r row) bool {
	if s.table.Rows == 0 {
		return false
	}
	first := r.first()
	label := &r.values[first]
	sums, numbers, labels, gaps := s.compare(r)
	misplaced := label.kind == Text && first < len(s.table.Columns) && s.table.Columns[first].mostly().isValue()
	// The pattern costs more than all else, so it waits for some other sign. Without one it can only raise a doubt.
	labelled := label.kind == Text && numbers > 0 && (sums > 0 || gaps > 0 || misplaced || len(label.Text) < 20) && mayBeTotalLabel(label.Text) && IsTotalLabel(label.Text)
	bare := labelled && bareTotal().MatchString(label.Text)

	var as string
	switch {
	case labelled && sums > 0 && (s.table.Rows > 1 || gaps > 0 || misplaced || (bare && sums == numbers)):
		s.release()
		for _, column := range s.table.Columns {
			column.subtotal = [2]float64{}
		}
		s.afterGap = true
		return s.leaveOut(r, asTotal)
	case labelled && (misplaced || (bare && gaps > 0 && labels == 1)), sums > 0 && labels == 0 && gaps > 0 && s.table.Rows > 1:
		as = asTotal
	case r.filled() == 1 && len(s.table.Columns) > 1 && label.kind == Text &&
		(misplaced || footerStart().MatchString(label.Text) || (gaps > 0 && strings.Contains(label.Text, " ") && s.afterGap)):
		as = asFooter
	case len(s.table.Columns) == 1 && label.Text == "```":
		as = asFooter
	case bare, sums == numbers && sums > 0 && labels > 0 && s.table.Rows > 2 && (sums > 1 || gaps > 0):
	case numbers > 0 && label.kind == Text && isSummaryLabel(label.Text) && !slices.Contains(s.table.Columns[min(first, len(s.table.Columns)-1)].strays, label.Text):
	case r.filled() == 1 && label.kind == Text && gaps > 1 && strings.Count(label.Text, " ") > 1:
	default:
		return false
	}
	if len(s.held) == topRows {
		s.release()
	}
	s.held = append(s.held, suspect{r.kept(), as})
	return true
}

// mayBeTotalLabel is a quick test that every match of [TotalLabel] passes.
func mayBeTotalLabel(text string) bool {
	last := text[len(text)-1] | ' '
	return last == 'l' || last == ':' || text[0] >= 0x80 || strings.IndexByte("gsotizrcy", text[0]|' ') >= 0
}

// compare counts a row's numbers and those that are the sum of the numbers
// above them; its texts; and its blank cells in columns that had none so far.
func (s *Survey) compare(r row) (sums, numbers, labels, gaps int) {
	for i, column := range s.table.Columns {
		switch v := r.at(i); v.kind {
		case Number:
			if numbers++; column.isSum(&v.number) {
				sums++
			}
		case Blank:
			if column.counts[Blank] == 0 {
				gaps++
			}
		case Missing:
		default:
			labels++
		}
	}
	return sums, numbers, labels, gaps
}

// isSum allows for the rounding of each number to cents.
func (p *profile) isSum(n *number) bool {
	for notation, r := range n.as {
		if !r.fits || r.amount == 0 || p.misfits[notation] != "" {
			continue
		}
		slack := 1e-9 * math.Abs(r.amount)
		if p.fraction[notation] {
			slack += min(0.011, 1e-3*math.Abs(r.amount))
		}
		if math.Abs(r.amount-p.total[notation]) <= slack || math.Abs(r.amount-p.subtotal[notation]) <= slack {
			return true
		}
	}
	return false
}

// release counts the held rows as data.
func (s *Survey) release() {
	for _, held := range s.held {
		s.keep(held.row)
	}
	s.held = s.held[:0]
}

// endTable leaves out the held rows, as no data follows them.
func (s *Survey) endTable() {
	for _, held := range s.held {
		if held.as != "" && s.leaveOut(held.row, held.as) {
			continue
		}
		s.keep(held.row)
		s.doubted = held.row
	}
	s.held = nil
}
