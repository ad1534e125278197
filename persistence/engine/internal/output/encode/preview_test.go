package encode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/duckherd/duckherd/actors/op"
)

func TestOnlyAResultThatIsCutAnywayBecomesAPreviewOfItsFirstRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SampledFrom([]int{0, 5, 40, 300, 4000, 30000})
		widths, rows := rapid.SliceOfN(sizes, 1, 4).Draw(t, "widths"), rapid.IntRange(0, 60).Draw(t, "rows")
		unit, isPage := rapid.SampledFrom([]string{"x", "é", `"`}).Draw(t, "unit"), rapid.Bool().Draw(t, "page")
		value := func(row, column int) string { return fmt.Sprint(row, strings.Repeat(unit, widths[column])) }
		encoded := func(brief bool) []byte {
			caps := op.Caps{Rows: 50, Chars: 50000, Brief: brief}
			result := NewResult(caps, nil)
			if isPage {
				result = NewPage(caps, nil, Page{Total: int64(rows)})
			}
			cells := make([]Cell, result.Begin(make([]Column, len(widths))))
			for i := range cells {
				cells[i] = func(out *Output, row int) { out.text([]byte(value(row, i))) }
			}
			if _, err := result.Add(cells, rows); err != nil {
				t.Fatal(err)
			}
			return result.Finish()
		}
		var full, brief struct {
			Rows                 [][]string
			RowCount, NextOffset int
			Truncated            bool
			Warning              string
		}
		long, short := encoded(false), encoded(true)
		if json.Unmarshal(long, &full) != nil || json.Unmarshal(short, &brief) != nil {
			t.Fatalf("no JSON: %s", short)
		}
		switch isCut := brief.RowCount < rows; {
		case !full.Truncated && !bytes.Equal(long, short):
			t.Fatalf("a whole result became %s", short)
		case brief.Truncated != full.Truncated, isCut != (full.RowCount < rows), brief.RowCount != len(brief.Rows),
			isCut != strings.Contains(brief.Warning, "More rows exist"), isCut && isPage &&
				brief.NextOffset != len(brief.Rows):
			t.Fatalf("%d rows became %s", full.RowCount, short)
		case isCut && !isPage && utf8.RuneCount(short) > 2*previewChars, utf8.RuneCount(short) > 50000:
			t.Fatalf("%d characters", utf8.RuneCount(short))
		}
		for r, row := range brief.Rows {
			for c, got := range row {
				start, isClipped := strings.CutSuffix(got, clipMark)
				if isClipped && (!strings.HasPrefix(value(r, c), start) ||
					!strings.Contains(brief.Warning, clipMark)) ||
					!isClipped && got != value(r, c) || isPage && got != full.Rows[r][c] {
					t.Fatalf("row %d has %q, with the warning %q", r, got, brief.Warning)
				}
			}
		}
	})
}
