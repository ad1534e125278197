package grid

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func FuzzACellIsTheNumberOrTheDayThatGoReads(f *testing.F) {
	for _, text := range []string{
		"-12.50", "1e5", "(1.234,5 €)", "5-", "１２", "2024-02-29",
		"Mon, 3 Apr 2026 1:30 PM +02:00", "10:30:00.123",
		"n/a", "2024-02-2 ",
	} {
		f.Add(text)
	}
	plain := regexp.MustCompile(`^-?(0|[1-9]\d{0,14})(\.\d{1,15})?$`)
	f.Fuzz(func(t *testing.T, text string) {
		var v value
		v.read(Cell{Text: text})
		want, notNumber := strconv.ParseFloat(text, 64)
		got := v.number.as[Point]
		if (plain.MatchString(text) && (v.kind != Number || !got.fits)) ||
			(notNumber == nil && v.kind == Number && got.fits && math.Abs(got.amount-want) > math.Abs(want)/1e12) {
			t.Errorf("%q is of the kind %d, with %+v", text, v.kind, got)
		}
		text = trim(text)
		isISO := len(text) == len(time.DateOnly) && text[4] == '-' && text[7] == '-' && text[0] > '0' && text[0] < '3'
		if _, err := time.Parse(time.DateOnly, text); isISO && (err == nil) != (v.kind == Date) {
			t.Errorf("%q is of the kind %d, and to Go %v", text, v.kind, err)
		}
	})
}

func FuzzATableHasDistinctNamesAndTheRowsThatItCounts(f *testing.F) {
	f.Add("Title / | / k|P|| / |x|y|x / |kg|[m]| / a|1|2,5|03/04/26 / b|2|n/a|13/04/26 / Total|3|| / | / Source: us")
	f.Add("k|k|K / a|$1|yes / b|5%|no / | / x|y|z / 1|2|3")
	f.Fuzz(func(t *testing.T, rows string) {
		table, counted, names := surveyed(rows), 0, map[string]bool{}
		for i, line := range strings.Split(rows, " / ") {
			isBlank := !slices.ContainsFunc(strings.Split(line, "|"),
				func(text string) bool { return trim(text) != "" })
			if !isBlank && table.Has(i+1, false) {
				counted++
			}
		}
		if counted > table.Rows || (counted < table.Rows && !table.KeepsBlank) {
			t.Errorf("it has %d rows, and counts %d", counted, table.Rows)
		}
		for _, column := range table.Decide(Habits{}) {
			if column.Name == "" || column.Type == "" || names[strings.ToLower(column.Name)] {
				t.Errorf("it has the column %q of the type %q", column.Name, column.Type)
			}
			names[strings.ToLower(column.Name)] = true
		}
	})
}
