package encode

import (
	"bytes"
	"slices"
	"sort"
	"unicode/utf8"
)

const (
	clipMark = "…[clipped]"
	// minClip is the shortest that a clipped cell gets. No number is that long.
	minClip = 48
	// fairShare is the least that a clipped row is given, however many follow.
	fairShare = 500
)

// clipRow returns a row that does not fit with its longest cells cut short, or
// nil if it is an ordinary row that simply comes too late. The room is shared
// with the rows that follow, which are likely to be as long.
func (res *Result) clipRow(cells []Cell, row, left int) []byte {
	room := res.room - warningRoom - len(cells) - 2
	if res.page != nil { // the row can have a page to itself
		left = 1
		if len(res.rows) > 0 {
			return nil
		}
	}
	if res.caps.Rows > 0 {
		left = min(left, res.caps.Rows-len(res.rows))
	}
	values := valuesOf(cells, row, min(res.caps.Chars*utf8.UTFMax, maxBytes/len(cells)))
	isLong := func(value []byte) bool { return utf8.RuneCount(value) > res.caps.Chars/4 }
	overlong := len(res.rows) == 0 || slices.ContainsFunc(values, isLong)
	share := min(max(room/left, fairShare), room)
	if !overlong || !clipToFit(values, share) || totalChars(values) > room {
		return nil
	}
	return joinRow(values)
}

// valuesOf returns the JSON of each value of a row, which is left unfinished past limit bytes.
func valuesOf(cells []Cell, row, limit int) [][]byte {
	values := make([][]byte, len(cells))
	for i, encode := range cells {
		out := Output{limit: limit}
		encode(&out, row)
		values[i] = out.json
	}
	return values
}

func joinRow(values [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]"))
}

func totalChars(values [][]byte) int {
	total := 0
	for _, value := range values {
		total += utf8.RuneCount(value)
	}
	return total
}

// clipToFit cuts the longest JSON values to one length, the greatest at which
// all fit in room, and reports whether it cut any.
func clipToFit(values [][]byte, room int) (clipped bool) {
	if totalChars(values) <= room {
		return false
	}
	sizes := make([]int, len(values))
	for i, value := range values {
		sizes[i] = utf8.RuneCount(value)
	}
	length := max(minClip, sort.Search(max(room, 0), func(length int) bool {
		total := 0
		for _, size := range sizes {
			total += min(size, length+1)
		}
		return total > room
	}))
	for i, size := range sizes {
		if size > length {
			values[i], clipped = clip(values[i], length), true
		}
	}
	return clipped
}

// clip cuts a JSON value to length characters. A list or object becomes a
// string that holds the start of its JSON.
func clip(value []byte, length int) []byte {
	if value[0] != '"' {
		value = appendQuoted(nil, value)
	}
	end := 1
	for left := length - utf8.RuneCountInString(clipMark) - 2; end < len(value)-1; {
		size, chars := firstUnit(value[end:])
		if chars > left {
			break
		}
		end, left = end+size, left-chars
	}
	return slices.Concat(value[:end], []byte(clipMark+`"`))
}

// firstUnit measures the rune or the escape that JSON text starts with.
func firstUnit(text []byte) (size, chars int) {
	switch {
	case text[0] != '\\':
		_, size = utf8.DecodeRune(text)
		return size, 1
	case text[1] == 'u':
		return 6, 6
	}
	return 2, 2
}
