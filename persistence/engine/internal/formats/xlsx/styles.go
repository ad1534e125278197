package xlsx

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
)

// style is what a cell's format says of its number.
type style struct {
	// date and clock say that it shows a day and a time of day, and duration hours that may pass 24.
	date, clock, duration bool
	// zeros is the width to which it pads with zeros, as for a postal code.
	zeros int
}

// literals are the parts of a format that show nothing of the number: quoted text, colours, locales and escapes.
var literals = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].|general|e[+-]`) })

func styleOf(format string) style {
	format = strings.ToLower(format)
	if len(format) > 1 && strings.Trim(format, "0") == "" {
		return style{zeros: len(format)}
	}
	if strings.Contains(format, "[h]") || strings.Contains(format, "[hh]") || strings.Contains(format, "[mm]") {
		return style{duration: true}
	}
	shown := literals().ReplaceAllString(format, "")
	clock := strings.ContainsAny(shown, "hs")
	return style{date: strings.ContainsAny(shown, "yd") || (!clock && strings.Contains(shown, "m")), clock: clock}
}

// builtInStyle returns the style of a format that workbooks use without spelling it out.
func builtInStyle(id int) style {
	switch {
	case id == 46:
		return style{duration: true}
	case (id >= 18 && id <= 21) || id == 32 || id == 33 || id == 45 || id == 47:
		return style{clock: true}
	case id == 22:
		return style{date: true, clock: true}
	}
	return style{date: (id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58)}
}

func (w *Workbook) readStyles(part string) error {
	if w.parts[strings.ToLower(part)] == nil {
		return nil
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var sheet struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
	}
	err := w.decode(part, &sheet)
	own := map[int]style{}
	for _, f := range sheet.Formats {
		own[f.ID] = styleOf(f.Code)
	}
	for _, cell := range sheet.Cells {
		s, isOwn := own[cell.ID]
		if !isOwn {
			s = builtInStyle(cell.ID)
		}
		w.styles = append(w.styles, s)
	}
	return err
}

// lastSerial is the 31st of December 9999.
const lastSerial = 2958465

// number returns a stored number as what its style shows it to be.
func (w *Workbook) number(stored string, styleID int) grid.Cell {
	var s style
	if styleID >= 0 && styleID < len(w.styles) {
		s = w.styles[styleID]
	}
	amount, err := strconv.ParseFloat(strings.TrimSpace(stored), 64)
	if err != nil {
		return grid.Cell{Text: stored}
	}
	inRange := amount >= 0 && amount < lastSerial+1
	switch whole := amount == math.Trunc(amount) && math.Abs(amount) < 1e15; {
	case inRange && (s.duration || (s.clock && amount < 1)):
		seconds := int64(math.Round(amount * 86400))
		return grid.Cell{Text: fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), Typed: true}
	case inRange && (s.date || s.clock) && (amount >= 1 || w.is1904):
		return grid.Cell{Text: w.instant(amount, s), Typed: true}
	case whole && amount >= 0 && s.zeros > len(stored):
		return grid.Cell{Text: fmt.Sprintf("%0*d", s.zeros, int64(amount))}
	case whole:
		stored = strconv.FormatInt(int64(amount), 10)
	case strings.ContainsAny(stored, ".eE"): // or it has more digits than a DOUBLE keeps
		stored = strconv.FormatFloat(amount, 'g', -1, 64)
		if size := math.Abs(amount); size >= 1e-6 && size < 1e15 {
			stored = strconv.FormatFloat(amount, 'f', -1, 64)
		}
	}
	return grid.Cell{Text: stored, Typed: true}
}

func (w *Workbook) instant(serial float64, s style) string {
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if w.is1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if serial < 60 { // Excel has a 29th of February 1900
		serial++
	}
	days, fraction := math.Modf(serial)
	at := epoch.AddDate(0, 0, int(days)).Add(time.Duration(math.Round(fraction*86400e3)) * time.Millisecond)
	if fraction == 0 && !s.clock {
		return at.Format(time.DateOnly)
	}
	return at.Format("2006-01-02 15:04:05.999")
}
