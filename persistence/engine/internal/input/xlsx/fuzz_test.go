package xlsx

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
)

func FuzzARangeIsRefusedOrLiesOnASheet(f *testing.F) {
	for _, text := range []string{"B2:D9", "$b:$d", "B2", "3:9", "XFD1048576"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := ParseArea(text)
		if err == nil && (a.Left < 0 || a.Left > a.Right || a.Right >= MaxColumns || a.Top < 0 || a.Top > a.Bottom) {
			t.Errorf("%q is %+v", text, a)
		}
	})
}

func FuzzANumberInAnyFormatIsSpelledAsItsKindIs(f *testing.F) {
	f.Add(`[$-407]dd\.mm\.yyyy\ hh:mm;@`, 45306.5, false)
	f.Add("[h]:mm:ss.000", -1.6, true)
	f.Add(`00000;(#,##0.00 "USD")`, 2134.0, false)
	f.Fuzz(func(t *testing.T, format string, amount float64, is1904 bool) {
		cell := (&Workbook{is1904: is1904}).number(strconv.FormatFloat(amount, 'g', -1, 64), styleOf(format))
		var err error
		switch cell.Stored {
		case grid.Date:
			_, err = time.Parse(time.DateOnly,
				cell.Text[len(strings.SplitN(cell.Text, "-", 2)[0])-4:][:len(time.DateOnly)])
		case grid.Clock:
			_, err = time.Parse(time.TimeOnly, cell.Text)
		case grid.Duration:
			_, err = time.ParseDuration(strings.Replace(strings.Replace(cell.Text, ":", "h", 1), ":", "m", 1) + "s")
		default:
			if read, _ := strconv.ParseFloat(cell.Text, 64); read != amount && !math.IsNaN(amount) {
				err = errors.New("another number")
			}
		}
		if err != nil {
			t.Errorf("%v as %q is %+v: %v", amount, format, cell, err)
		}
	})
}
