package encode

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// This file serves [op.Caps.Brief]. A result that lacks some rows answers no question about them all.
// What it still shows, the look of the data, a few rows show as well as a thousand.

const (
	// A preview has at most mostPreviewed rows. Past leastPreviewed they stop at previewChars.
	leastPreviewed, mostPreviewed, previewChars = 3, 20, 2000
	// previewedValue is the longest value that a preview never clips.
	previewedValue = 200
)

// shorten makes a preview of a result whose rows the caps have cut or clipped.
func (res *Result) shorten() {
	if !res.caps.Brief || len(res.rows) == 0 || (res.cutBy == "" && !res.hasClippedRow()) {
		return
	}
	rows := res.writtenRows()
	if res.cutBy == "" { // each row is there, and stays
		res.rewriteRows(res.clipLongValues(rows, fairShare))
		return
	}
	fitted := len(rows)
	rows = res.clipLongValues(rows[:min(fitted, mostPreviewed)], previewedValue)
	for len(rows) > leastPreviewed && totalChars(rows) > previewChars {
		rows = rows[:len(rows)-1]
	}
	if len(rows) < fitted {
		res.fitted = fitted
	}
	res.rewriteRows(rows)
}

// writtenRows returns a copy of the JSON of each row.
func (res *Result) writtenRows() [][]byte {
	rows, end := make([][]byte, len(res.rows)), len(res.json)
	for i, mark := range slices.Backward(res.rows) {
		rows[i], end = bytes.Clone(bytes.TrimPrefix(res.json[mark.offset:end], []byte(","))), mark.offset
	}
	return rows
}

// rewriteRows replaces the rows with as many or fewer.
func (res *Result) rewriteRows(rows [][]byte) {
	res.json, res.room, res.rows = res.json[:res.rows[0].offset], res.rows[0].room, res.rows[:len(rows)]
	for i, row := range rows {
		res.rows[i] = rowMark{offset: len(res.json), room: res.room}
		if i > 0 {
			res.raw(",")
		}
		res.json = append(res.json, row...)
		res.room -= utf8.RuneCount(res.json[res.rows[i].offset:])
	}
}

// clipLongValues shares previewChars among the values of over least characters. A page
// keeps them whole, since no later page has them again.
func (res *Result) clipLongValues(rows [][]byte, least int) [][]byte {
	if res.page != nil {
		return rows
	}
	values, long := make([][][]byte, len(rows)), 0
	for i, row := range rows {
		for _, value := range gjson.ParseBytes(row).Array() {
			values[i] = append(values[i], []byte(value.Raw))
			if utf8.RuneCountInString(value.Raw) > least {
				long++
			}
		}
	}
	length := max(least, previewChars/max(long, 1))
	for i := range rows {
		for j, value := range values[i] {
			if utf8.RuneCount(value) > length {
				values[i][j] = clip(value, length)
				res.firstClipped = min(res.firstClipped, i)
			}
		}
		rows[i] = joinRow(values[i])
	}
	return rows
}
