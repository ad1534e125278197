package history

import (
	"bytes"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
)

// sifter is the part of a filter that the index knows nothing of. It looks at
// the bytes of a line first, since to parse one takes fifty times as long.
type sifter struct {
	task.HistoryFilter
	words []string
	// marks are all in the folded line of an entry that matches.
	marks [][]byte

	loaded        *openSegment
	lines, folded []byte
}

func newSifter(filter task.HistoryFilter) *sifter {
	s := &sifter{HistoryFilter: filter, words: strings.Fields(strings.ToLower(filter.Search))}
	var marks []string
	for _, word := range s.words {
		// JSON or another case may spell these characters in other bytes.
		marks = append(marks, strings.FieldsFunc(word,
			func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' })...)
	}
	if filter.BranchID != "" {
		marks = append(marks, string(filter.BranchID))
	}
	if filter.Status != "" {
		marks = append(marks, `"status":"`+string(filter.Status))
	}
	if filter.Outcome != "" {
		marks = append(marks, `"outcome":"`+string(filter.Outcome))
	}
	for _, mark := range marks {
		s.marks = append(s.marks, fold(nil, []byte(mark)))
	}
	return s
}

// fold makes the two cases of each ASCII letter alike, and some other pairs of bytes with them.
func fold(into, text []byte) []byte {
	into = append(into[:0], text...)
	rest := into
	for ; len(rest) >= 8; rest = rest[8:] {
		order.PutUint64(rest, order.Uint64(rest)|0x2020202020202020)
	}
	for i := range rest {
		rest[i] |= 0x20
	}
	return into
}

// mayMatch rules out a row of the cursor's present segment, if it can without parsing its line.
func (s *sifter) mayMatch(c *cursor, r *row) bool {
	if !s.Until.IsZero() && r.seconds() > s.Until.Unix() {
		return false
	}
	if len(s.marks) == 0 {
		return true
	}
	if g := c.open[len(c.open)-1]; g != s.loaded {
		size := int(system.SizeOf(g.segment.calls()))
		s.lines = slices.Grow(s.lines[:0], size)[:size]
		n, _ := g.calls.ReadAt(s.lines, 0) // a line that is not here is left to the cursor
		s.loaded, s.lines = g, s.lines[:n]
	}
	line, _, whole := bytes.Cut(s.lines[min(r.offset(), int64(len(s.lines))):], []byte("\n"))
	s.folded = fold(s.folded, line)
	return !whole || !slices.ContainsFunc(s.marks, func(mark []byte) bool { return !bytes.Contains(s.folded, mark) })
}

func (s *sifter) matches(e *task.Entry) bool {
	if e.BranchID != s.BranchID || (s.Status != "" && e.Status != s.Status) ||
		(s.Outcome != "" && e.Outcome != s.Outcome) ||
		(!s.Until.IsZero() && e.Time.After(s.Until)) {
		return false
	}
	if len(s.words) == 0 {
		return true
	}
	text := strings.ToLower(strings.Join([]string{e.SQL, string(e.Params), e.Tool, e.Error}, "\n"))
	return !slices.ContainsFunc(s.words, func(word string) bool {
		isID := len(word) >= shortClientID && strings.HasPrefix(string(e.ID), word)
		return !isID && !strings.Contains(text, word)
	})
}
