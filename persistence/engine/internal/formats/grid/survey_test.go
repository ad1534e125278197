package grid

import (
	"slices"
	"strings"
	"testing"
)

func FuzzEveryCellThatWasSurveyedFitsItsColumn(f *testing.F) {
	for _, text := range []string{
		"Stock\n\nitem;n;price\nnut;1.200;0,05\nbolt;2.500;0,04\nTotal;3.700;",
		"day;at\n03/04/2026;9:30 PM\n13/04/2026;10:05\nn/a;-",
		"when;ok\n5 Jan 2026 10:00;yes\n2026-02-29T01:02:03Z;no",
		"a;b\nkg;%\n(5);$1,000.50\n7-;$2\n# note",
	} {
		f.Add(text, uint8(FindHeader))
	}
	f.Fuzz(func(t *testing.T, text string, header uint8) {
		survey := Survey{Header: Header(header) % (AlwaysFirstRow + 1)}
		var rows [][]Cell
		for line := range strings.SplitSeq(strings.ToValidUTF8(text, "?"), "\n") {
			var cells []Cell
			for cell := range strings.SplitSeq(line, ";") {
				cells = append(cells, Cell{Text: cell})
			}
			survey.Add(cells)
			rows = append(rows, cells)
		}
		table := survey.Finish(true)
		readings, _ := Decide(Habits{Delimiter: ";"}, table)
		for i, cells := range rows {
			if i < table.First || slices.ContainsFunc(table.LeftOut, func(row LeftOut) bool { return row.Index == i }) {
				continue
			}
			for place, cell := range cells {
				if cell.IsBlank() {
					continue
				}
				name := table.Columns[place].Name
				reading := readings[slices.IndexFunc(readings, func(r Reading) bool { return r.Name == name })]
				if _, fits := reading.Convert(cell); !fits {
					t.Fatalf("%q of row %d does not fit %+v", cell.Text, i, reading)
				}
			}
		}
	})
}
