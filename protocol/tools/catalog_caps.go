package tools

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"sort"
	"unicode/utf8"
)

// cut is the part of a result that says what the caps left out.
type cut struct {
	Truncated bool   `json:"truncated,omitempty"`
	Warning   string `json:"warning,omitempty"`
}

// fit renders as many of a list's entries as the caps allow.
func fit[Entry any](s Settings, entries []Entry, clipped bool, rest string, render func([]Entry, cut) any) json.RawMessage {
	first := func(n int) json.RawMessage {
		c := cut{Truncated: clipped || n < len(entries)}
		if n < len(entries) {
			c.Warning = fmt.Sprintf("Only the first %d of %d are listed. %s", n, len(entries), rest)
		} else if clipped {
			c.Warning = "Long texts end in …[clipped]. " + rest
		}
		return marshal(render(append([]Entry{}, entries[:n]...), c))
	}
	n := min(len(entries), cmp.Or(s.MaxRows, len(entries)))
	if whole := first(n); s.MaxChars == 0 || utf8.RuneCount(whole) <= s.MaxChars {
		return whole
	}
	return first(sort.Search(n, func(n int) bool { return utf8.RuneCount(first(n+1)) > s.MaxChars }))
}

// clip keeps one long text from crowding out the entries after it.
func (s Settings) clip(text *string) (clipped bool) {
	limit := max(s.MaxChars/10, 100)
	if text == nil || s.MaxChars == 0 || utf8.RuneCountInString(*text) <= limit {
		return false
	}
	*text = string([]rune(*text)[:limit]) + "…[clipped]"
	return true
}
