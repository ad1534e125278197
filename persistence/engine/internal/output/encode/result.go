package encode

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/link"
)

const (
	// closingRoom is kept for rowCount, and for the elapsedMs that the daemon adds.
	closingRoom = len(`],"rowCount":1234567,"elapsedMs":12345678}`)
	// warningRoom is kept for truncated and its warning, once they are needed.
	warningRoom = 290
	// maxBytes is the most that a result may have before its closing.
	maxBytes = link.MaxResult
)

var errTooLarge = &op.QueryError{Type: "ResultTooLarge",
	Message: "The result is over 64 MiB. Select less, or write it to a file: " +
		"with the export tool, or with COPY (…) TO 'result.parquet' if this client may write files."}

// Result writes a call's result object. Its whole text stays
// within the cap on characters, and it is encoded here once for all its way to the client.
type Result struct {
	Output
	// Findings go before the rows. They take room from rows only if the cap on characters has cut those anyway.
	Findings op.Findings

	caps     op.Caps
	warnings []string
	// warnedBefore is that member of the object, or empty.
	warnedBefore string
	// room is how many characters rows may still take, if there is no warning.
	room int
	// rows is where each row starts, and how much room there was before it.
	rows []rowMark

	// clippedLabels says that a column's name or type is clipped. firstClipped is the first row
	// that has such a value, or is past any row.
	clippedLabels bool
	firstClipped  int
	// fitted counts the rows that the caps allowed, if a preview shows fewer.
	fitted int
	// cutBy names the cap that left rows out.
	cutBy string
	// hidden counts the columns that were left out.
	hidden int
	// page is set if the rows are some of a kept result.
	page *Page
}

type rowMark struct{ offset, room int }

// NewResult returns a result within caps that count the warnings.
func NewResult(caps op.Caps, warnings []string) *Result {
	return &Result{caps: caps, warnings: warnings, room: math.MaxInt / 8, firstClipped: math.MaxInt}
}

// NoRows returns the result of a statement that has none, as DuckDB gives it.
func NoRows(caps op.Caps, warnings []string) *Result {
	res := NewResult(caps, warnings)
	res.Begin([]Column{{Name: "Success", Type: "BOOLEAN"}})
	return res
}

// Begin writes the columns, as many as the cap leaves room for.
func (res *Result) Begin(columns []Column) (kept int) {
	kept = res.writeColumns(columns)
	if res.caps.Chars > 0 {
		res.room = res.caps.Chars - utf8.RuneCount(res.json) - closingRoom - res.page.room()
		for _, warning := range res.warnings {
			res.room -= len(`,"warning":""`) + len(warning)
		}
	}
	return kept
}

// Add writes rows until a cap is reached.
func (res *Result) Add(cells []Cell, rows int) (more bool, err error) {
	first := res.page.skip()
	for row := first; row < rows && res.cutBy == ""; row++ {
		res.writeRow(cells, row, rows-row)
		if len(res.json) > maxBytes {
			return false, errTooLarge
		}
		if len(res.rows) == 1 { // the first row tells how much memory the chunk will take
			rowSize := len(res.json) - res.rows[0].offset
			res.json = slices.Grow(res.json, min(rowSize*(rows-1)*5/4, max(res.room, 0), 4<<20))
		}
	}
	return res.cutBy == "", nil
}

// Warn adds a warning that has come up since the rows were written. Rows give way to it.
func (res *Result) Warn(warning string) {
	res.warnings = append(res.warnings, warning)
	res.Reserve(len(`,"warning":""`) + len(warning))
}

// Remind names the files whose warnings an earlier result had. Rows give way to it.
func (res *Result) Remind(files []string) {
	if len(files) == 0 || res.warnedBefore != "" {
		return
	}
	names := make([][]byte, len(files))
	for i, name := range files {
		names[i] = appendQuoted(nil, []byte(name))
	}
	res.warnedBefore = `,"warnedBefore":` + string(joinRow(names))
	res.Reserve(utf8.RuneCountInString(res.warnedBefore))
}

// Reserve takes room from the rows that have been written.
func (res *Result) Reserve(chars int) {
	res.room -= chars
	for i := range res.rows {
		res.rows[i].room -= chars
	}
}

func (res *Result) writeColumns(columns []Column) (kept int) {
	count := len(columns)
	labels := make([][]byte, 2*count)
	for i, column := range columns {
		labels[i], labels[count+i] = appendQuoted(nil, []byte(column.Name)), appendQuoted(nil, []byte(column.Type))
	}
	names, typeNames := labels[:count], labels[count:]
	if limit := res.caps.Chars; limit > 0 {
		res.clippedLabels = clipToFit(labels, max(limit/2, 1000)) // an ENUM's type spells out every label
		if totalChars(labels)+4*count > max(limit-closingRoom-warningRoom, limit/2, 200) {
			tooMany := func(n int) bool {
				return totalChars(names[:n])+totalChars(typeNames[:n])+2*n > (limit-warningRoom)/4
			}
			count = max(1, sort.Search(count, tooMany))
			res.hidden = len(columns) - count
		}
	}
	res.limit = maxBytes
	res.raw(`{"success":true,"columns":`)
	res.sequence("[]", count, func(i int) { res.json = append(res.json, names[i]...) })
	res.raw(`,"columnTypes":`)
	res.sequence("[]", count, func(i int) { res.json = append(res.json, typeNames[i]...) })
	res.raw(`,"rows":[`)
	return count
}

// writeRow adds a row, clipped if need be, or sets cutBy. At least left rows
// remain, counting this one.
func (res *Result) writeRow(cells []Cell, row, left int) {
	if res.caps.Rows > 0 && len(res.rows) == res.caps.Rows {
		res.cutBy = english.Plural(res.caps.Rows, "row", "")
		return
	}
	mark := rowMark{offset: len(res.json), room: res.room}
	if len(res.rows) > 0 {
		res.raw(",")
	}
	start := len(res.json)
	res.limit = min(start+max(res.room, 0)*utf8.UTFMax, maxBytes)
	res.sequence("[]", len(cells), func(i int) { cells[i](&res.Output, row) })

	if res.caps.Chars > 0 && len(res.json) <= maxBytes {
		size := utf8.RuneCount(res.json[mark.offset:])
		fits := !res.full() && size <= res.room
		// A first row should also leave room for the warning about the next.
		if !fits || (len(res.rows) == 0 && left > 1 && size > res.room-warningRoom) {
			if clipped := res.clipRow(cells, row, left); clipped != nil {
				res.json, res.firstClipped = append(res.json[:start], clipped...), min(res.firstClipped, len(res.rows))
				size = utf8.RuneCount(res.json[mark.offset:])
			} else if !fits {
				res.json, res.cutBy = res.json[:mark.offset], res.charCap()
				return
			}
		}
		res.room -= size
	}
	res.rows = append(res.rows, mark)
}

func (res *Result) hasClippedRow() bool { return res.firstClipped < len(res.rows) }

func (res *Result) charCap() string { return fmt.Sprintf("%d characters", res.caps.Chars) }

// omissions says what was left out, and how to get it.
func (res *Result) omissions() []string {
	var said []string
	switch {
	case res.cutBy != "" && len(res.rows) == 0:
		said = append(said, "No row fits the cap of "+res.cutBy+". Select fewer columns.")
	case res.cutBy != "" && res.page != nil:
		said = append(said, "More rows exist: call fetch_rows with this result_id, and nextOffset as its offset.")
	case res.fitted > 0:
		said = append(said, fmt.Sprintf("More rows exist: without max_rows you get only the first %d of over %d. %s",
			len(res.rows), res.fitted, res.caps.Rest))
	case res.cutBy != "":
		said = append(said, "More rows exist: the result stops at the cap of "+res.cutBy+". "+
			cmp.Or(res.caps.Rest, "Ask for less."))
	}
	if res.hidden > 0 {
		said = append(said, fmt.Sprintf("The last %d columns are left out; select them by name.", res.hidden))
	}
	switch {
	case !res.clippedLabels && !res.hasClippedRow():
	case res.page != nil:
		said = append(said, "Long values end in "+clipMark+"; export has them whole.")
	case res.caps.Brief:
		// The cap also counts the rest of the result, and the escapes in the value.
		said = append(said, fmt.Sprintf("Long values end in %s; read on with substr(), %d characters a call.", clipMark,
			res.caps.Chars/2))
	default:
		said = append(said, "Long values end in "+clipMark+"; read on with substr().")
	}
	return said
}

func roomFor(omissions []string) int {
	if omissions == nil {
		return 0
	}
	return len(`,"truncated":true,"warning":""`) + len(strings.Join(omissions, " "))
}

// Finish closes the object and returns it.
func (res *Result) Finish() []byte {
	findings := res.fitFindings()
	res.makeRoomForOmissions()
	res.shorten()
	res.makeRoomForOmissions()
	omissions := res.omissions()
	res.raw(`],"rowCount":` + strconv.Itoa(len(res.rows)) + res.page.members(len(res.rows)))
	if omissions != nil {
		res.raw(`,"truncated":true`)
	}
	if warnings := slices.Concat(res.warnings, omissions); len(warnings) > 0 {
		res.raw(`,"warning":`)
		res.json = appendQuoted(res.json, []byte(strings.Join(warnings, " ")))
	}
	res.raw(res.warnedBefore + "}")
	return findings.AddTo(res.json)
}

// makeRoomForOmissions drops the last rows until there is room to say what was left out.
func (res *Result) makeRoomForOmissions() {
	for len(res.rows) > 0 && res.room < roomFor(res.omissions()) {
		last := res.rows[len(res.rows)-1]
		res.json, res.room, res.rows = res.json[:last.offset], last.room, res.rows[:len(res.rows)-1]
		res.cutBy = res.charCap()
	}
}

// fitFindings reserves room for the findings. The checks that have none count as skipped.
func (res *Result) fitFindings() op.Findings {
	findings, room := res.Findings, res.room-roomFor(res.omissions())
	if findings.IsEmpty() {
		return findings
	}
	if res.cutBy == res.charCap() && len(res.rows) > 1 {
		room = res.rows[len(res.rows)/2].room - roomFor(res.omissions())
	}
	for utf8.RuneCount(findings.Members()) > room {
		last := len(findings.Checks) - 1
		if last < 0 {
			return op.Findings{}
		}
		dropped := op.Findings{Skipped: []op.CheckKind{findings.Checks[last].Kind}}
		findings.Checks = findings.Checks[:last]
		findings = findings.With(dropped)
	}
	res.Reserve(utf8.RuneCount(findings.Members()))
	return findings
}

// Spare is how many characters can be added to the result at no loss: those that are free,
// or if it is incomplete anyway, those of its later rows too.
func (res *Result) Spare() int {
	if half := (len(res.rows) + 1) / 2; res.cutBy != "" && half < len(res.rows) {
		return res.rows[half].room - warningRoom
	}
	return res.room - warningRoom
}
